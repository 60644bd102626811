package policy

import (
	"encoding/json"
	"slices"
)

// Set is a sorted list of names. A set is never changed, so states can share one.
type Set[T ~string] []T

// Has reports whether the name is in the set.
func (s Set[T]) Has(name T) bool {
	_, found := slices.BinarySearch(s, name)
	return found
}

// HasAll reports whether each of the names is in the set.
func (s Set[T]) HasAll(names []T) bool {
	return !slices.ContainsFunc(names, func(name T) bool { return !s.Has(name) })
}

// With returns the set with the names added.
func (s Set[T]) With(names ...T) Set[T] {
	if s.HasAll(names) {
		return s
	}
	added := slices.DeleteFunc(slices.Clone(names), s.Has)
	slices.Sort(added)
	merged := make(Set[T], 0, len(s)+len(added))
	rest := s
	for _, name := range slices.Compact(added) {
		at, _ := slices.BinarySearch(rest, name)
		merged = append(merged, rest[:at]...)
		merged = append(merged, name)
		rest = rest[at:]
	}
	return append(merged, rest...)
}

// Without returns the set less the names.
func (s Set[T]) Without(names ...T) Set[T] {
	if !slices.ContainsFunc(names, s.Has) {
		return s
	}
	return slices.DeleteFunc(slices.Clone(s), Set[T]{}.With(names...).Has)
}

// Covers reports whether the set has the tool, one of its aliases or groups, or [AllTools].
func (s Set[T]) Covers(t *Tool) bool {
	if len(s) == 0 {
		return false
	}
	has := func(name Name) bool { return s.Has(T(name)) }
	return has(t.Name) || has(AllTools) || slices.ContainsFunc(t.Groups, has) || slices.ContainsFunc(t.Aliases, has)
}

// UnmarshalJSON takes the names in any order: a lookup in an unsorted set could
// miss a revocation.
func (s *Set[T]) UnmarshalJSON(data []byte) error {
	var names []T
	if err := json.Unmarshal(data, &names); err != nil {
		return err
	}
	slices.Sort(names)
	*s = slices.Compact(names)
	return nil
}

// put sets a key in a map that may still be nil.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
