package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// sizes holds a file with the output of nitrogen explain to the reply that a
// replay of "> tools/list" has just printed.
func sizes(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: sizes FILE TOOL")
	}
	_, reply, _ := strings.Cut(ts.ReadFile("stdout"), "\n")
	var list struct{ Tools json.RawMessage }
	ts.Check(json.Unmarshal([]byte(reply), &list))
	var entries []json.RawMessage
	ts.Check(json.Unmarshal(list.Tools, &entries))

	var own string
	for _, entry := range entries {
		var tool definition
		ts.Check(json.Unmarshal(entry, &tool))
		if tool.Name == args[1] {
			own = fmt.Sprintf("its definition is %d bytes: %d of input schema, %d of output schema", len(entry), len(tool.InputSchema), len(tool.OutputSchema))
		}
	}
	want := fmt.Sprintf("Size:\n  %s\n  the starting list is %d bytes, for %d tools\n", own, len(list.Tools), len(entries))
	if explained := ts.ReadFile(args[0]); !strings.Contains(explained, want) {
		ts.Fatalf("want\n%s\nin\n%s", want, explained)
	}
}
