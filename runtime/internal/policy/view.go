package policy

import (
	"slices"
	"strings"
)

// HasViews reports whether the server has any app view.
func (c *Catalog) HasViews() bool {
	return slices.ContainsFunc(c.byKind[KindResource], func(t *Tool) bool { return strings.HasPrefix(t.URI, "ui://") })
}
