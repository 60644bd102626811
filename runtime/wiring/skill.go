package wiring

import "encoding/json"

// SkillFile is one file of a skill. The skill's handler reads it, given {"uri": URI}.
type SkillFile struct {
	URI string
	// Definition is its entry in resources/list.
	Definition json.RawMessage
	// Entry, for a SKILL.md, is its skill's entry in skills/list.
	Entry json.RawMessage
}
