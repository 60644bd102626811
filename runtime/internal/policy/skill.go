package policy

// A skill is one resource with many files. They have one switch and one name between them,
// so no change can hide a skill and leave a file of it in view.

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// linkSkill makes the URI of each of a skill's files lead to the skill.
func (c *Catalog) linkSkill(t *Tool) error {
	for _, file := range t.SkillFiles {
		if other := c.byURI[file.URI]; other != nil && other != t {
			return fmt.Errorf("%q has the same URI, %s", other.Name, file.URI)
		}
		put(&c.byURI, file.URI, t)
		listed := wiring.Tool{Name: t.Name, URI: file.URI}
		t.files = append(t.files, &Tool{Tool: listed, Kind: KindResource, Listing: Listing{Definition: file.Definition, Skill: file.Entry}})
	}
	return nil
}

// HasSkills reports whether the server has any skill.
func (c *Catalog) HasSkills() bool {
	return slices.ContainsFunc(c.byKind[KindResource], func(t *Tool) bool { return t.files != nil })
}

// SkillAt returns the skill whose folder is, or would hold, a URI. It returns nil if there is none.
func (c *Catalog) SkillAt(uri string) *Tool {
	for _, t := range c.byKind[KindResource] {
		if t.files != nil && strings.HasPrefix(uri+"/", strings.TrimSuffix(t.URI, "SKILL.md")) {
			return t
		}
	}
	return nil
}

// withFiles returns the resources with each skill's files in place of the skill.
func withFiles(resources []*Tool) []*Tool {
	listed := make([]*Tool, 0, len(resources))
	for _, t := range resources {
		if t.files == nil {
			listed = append(listed, t)
		}
		listed = append(listed, t.files...)
	}
	return listed
}

// fileArguments tells a skill's handler which file to read. Other resources get nil.
func (t *Tool) fileArguments(uri string) json.RawMessage {
	if t.files == nil {
		return nil
	}
	arguments, _ := json.Marshal(map[string]string{"uri": uri}) // strings always encode
	return arguments
}
