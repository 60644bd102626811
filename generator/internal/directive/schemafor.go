package directive

import "regexp"

var schemaFor = regexp.MustCompile(`^for\s*=\s*([^\s{]*)\s*(.*)$`)

// IsSchemaFor reports whether d, which may be nil, is an //mcp:schema for= line.
func (d *Directive) IsSchemaFor() bool {
	return d != nil && d.Name == "schema" && schemaFor.MatchString(d.Argument.Text)
}

// SchemaFor splits an //mcp:schema for= line into the name of the type and what it states.
func (d *Directive) SchemaFor() (subject, text string) {
	match := schemaFor.FindStringSubmatch(d.Argument.Text)
	return match[1], match[2]
}
