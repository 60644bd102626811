package main

import (
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/runtime"
)

// inToolsets reports whether a tool is in one of the named groups. An empty list names them all.
func inToolsets(tool runtime.ToolInfo, list string) bool {
	if list == "" {
		return true
	}
	for name := range strings.SplitSeq(list, ",") {
		group := runtime.ToolName("@" + strings.TrimSpace(name))
		if slices.Contains(tool.Groups, group) {
			return true
		}
	}
	return false
}
