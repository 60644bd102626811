package policy

import "sync"

// Filter holds what a server's tool filters say in one request. Each tool is asked about
// once, with no lock held. The nil filter keeps every tool.
type Filter struct {
	keep  func(*Tool) bool
	known sync.Map
}

// NewFilter returns a filter whose answers come from keep.
func NewFilter(keep func(*Tool) bool) *Filter { return &Filter{keep: keep} }

// Keeps reports whether the request may see the tool, as far as the filters go.
func (f *Filter) Keeps(t *Tool) bool {
	if f == nil {
		return true
	}
	kept, isKnown := f.known.Load(t)
	if !isKnown {
		kept, _ = f.known.LoadOrStore(t, f.keep(t))
	}
	return kept.(bool)
}
