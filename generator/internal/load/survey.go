package load

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// Linkage is the packages of one program that have directives or can reach the
// runtime. No other package can change a session.
type Linkage struct {
	// Main is empty for the packages with directives that no main package imports.
	Main string
	// Own are the user's packages, and Foreign the dependencies.
	Own, Foreign []*packages.Package
}

// With returns the linkage with the packages of another added.
func (l Linkage) With(other Linkage) Linkage {
	add := func(to, from []*packages.Package) []*packages.Package {
		return append(slices.DeleteFunc(slices.Clone(from), func(pkg *packages.Package) bool { return slices.Contains(to, pkg) }), to...)
	}
	return Linkage{l.Main, add(l.Own, other.Own), add(l.Foreign, other.Foreign)}
}

// IsRuntime reports whether a package is the runtime or one of its optional parts.
func IsRuntime(path string) bool {
	return path == RuntimePath || strings.HasPrefix(path, RuntimePath+"/")
}

// Survey returns the paths of the packages that match the patterns, and the
// programs of the workspace that they are part of.
func Survey(ctx context.Context, dir string, tags, patterns []string) (given []string, programs []Linkage, _ error) {
	config := listing(ctx, dir, tags)
	config.Mode = packages.NeedName
	matched, err := packages.Load(&config, patterns...)
	if err != nil {
		return nil, nil, err
	}
	for _, pkg := range matched {
		given = append(given, pkg.PkgPath)
	}
	config = listing(ctx, dir, tags)
	config.Mode |= packages.NeedDeps
	workspace, err := packages.Load(&config, append([]string{"work"}, patterns...)...)
	if err != nil {
		return nil, nil, err
	}
	slices.SortFunc(workspace, func(a, b *packages.Package) int { return cmp.Compare(a.ID, b.ID) })

	s := newSurvey(workspace)
	consider := func(l Linkage) {
		hasTools := slices.ContainsFunc(l.Own, func(pkg *packages.Package) bool { return s.declares[pkg] })
		if hasTools && slices.ContainsFunc(l.Own, func(pkg *packages.Package) bool { return slices.Contains(given, pkg.PkgPath) }) {
			programs = append(programs, l)
		}
	}
	linked := map[*packages.Package]bool{}
	for _, pkg := range workspace {
		if pkg.Name == "main" {
			l := s.link(pkg.PkgPath, pkg)
			for _, own := range l.Own {
				linked[own] = true
			}
			consider(l)
		}
	}
	unlinked := slices.DeleteFunc(workspace, func(pkg *packages.Package) bool { return linked[pkg] || !s.declares[pkg] })
	if slices.ContainsFunc(unlinked, func(pkg *packages.Package) bool { return slices.Contains(given, pkg.PkgPath) }) || len(programs) == 0 {
		consider(s.link("", unlinked...))
	}
	return given, programs, nil
}

var directiveLine = regexp.MustCompile(`(?m)^\s*//mcp:(tool|workflow|prompt|resource)\b`)

type survey struct {
	// declares marks the packages with directives, and touches those and their
	// importers, and the importers of the runtime.
	declares, touches map[*packages.Package]bool
}

func newSurvey(workspace []*packages.Package) survey {
	s := survey{map[*packages.Package]bool{}, map[*packages.Package]bool{}}
	for pkg := range packages.Postorder(workspace) {
		s.declares[pkg] = hasOutput(pkg) || editable(pkg) && slices.ContainsFunc(pkg.GoFiles, func(name string) bool {
			source, err := os.ReadFile(name)
			return err != nil || directiveLine.Match(source)
		})
		s.touches[pkg] = s.declares[pkg] || IsRuntime(pkg.PkgPath)
		for _, imported := range pkg.Imports {
			s.touches[pkg] = s.touches[pkg] || s.touches[imported]
		}
	}
	return s
}

func (s survey) link(main string, from ...*packages.Package) Linkage {
	l := Linkage{Main: main}
	for pkg := range packages.Postorder(from) {
		switch {
		case !s.touches[pkg] || IsRuntime(pkg.PkgPath):
		case editable(pkg):
			l.Own = append(l.Own, pkg)
		default:
			l.Foreign = append(l.Foreign, pkg)
		}
	}
	return l
}
