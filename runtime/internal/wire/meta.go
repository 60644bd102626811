package wire

import "github.com/nitrogen/nitrogen/runtime/internal/scan"

// MetaText returns a string in the request's _meta, or "". It builds no tree, so
// it may be used on a request that is refused.
func (r *Request) MetaText(key string) string {
	reader := scan.New(r.meta)
	if reader.Peek() != '{' {
		return ""
	}
	for reader.Enter(); reader.More(); {
		name := scan.Unquote(reader.Token())
		value := reader.Value(new(scan.Size))
		if string(name) == key && scan.IsString(value) {
			return string(scan.Unquote(value))
		}
	}
	return ""
}
