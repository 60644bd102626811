package generator

import (
	"bytes"
	"errors"
	"go/token"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/emit"
	"github.com/nitrogen/nitrogen/generator/internal/load"
)

// file is a generated file as it is and as it should be. Nil is absent.
type file struct {
	load.Output
	want []byte
}

func (f file) diff(dir string) []byte {
	name := filepath.ToSlash(diag.Relative(dir, f.Path))
	return diff.Diff(name, f.Content, name+" (generated now)", f.want)
}

// staleFiles builds every generated file in memory and returns those that differ.
func (j *job) staleFiles() (stale []file, err error) {
	consider := func(dir string, want []byte) error {
		existing, err := load.ReadOutput(dir)
		switch {
		case err != nil:
			return err
		case existing.Foreign && want != nil:
			j.problems.Errorf(token.Position{Filename: existing.Path, Line: 1, Column: 1},
				"nitrogen did not write this file and will not replace it; rename it")
		case !existing.Foreign && (existing.Exists != (want != nil) || !bytes.Equal(existing.Content, want)):
			stale = append(stale, file{existing, want})
		}
		return nil
	}
	for _, pkg := range j.packages {
		var want []byte
		switch {
		case !pkg.Empty():
			if want, err = emit.File(pkg); err != nil {
				return nil, err
			}
		case pkg.Excluded:
			continue // the file belongs to a build with other tags
		}
		if !j.program.Editable(pkg.Path) && want != nil {
			j.problems.Errorf(token.Position{}, "package %s is a dependency; generate it in its own module", pkg.Path)
		} else if err := consider(pkg.Dir, want); err != nil {
			return nil, err
		}
	}
	for _, dir := range load.Orphans(j.Dir, j.Patterns) {
		if err := consider(dir, nil); err != nil {
			return nil, err
		}
	}
	return stale, nil
}

// replace writes every file beside its place before it moves any, so that a
// full disk or a read-only directory leaves all of them as they were.
func replace(files []file) error {
	staged := map[string]string{}
	defer func() {
		for _, name := range staged {
			_ = os.Remove(name) // it is gone already unless something failed
		}
	}()
	for _, f := range files {
		temp, err := os.CreateTemp(filepath.Dir(f.Path), ".nitrogen-*")
		if err != nil {
			return err
		}
		staged[f.Path] = temp.Name()
		_, err = temp.Write(f.want)
		if err := errors.Join(err, temp.Chmod(0o644), temp.Close()); err != nil {
			return err
		}
	}
	var errs []error
	for _, f := range files {
		if f.want == nil {
			errs = append(errs, os.Remove(f.Path))
		} else {
			errs = append(errs, os.Rename(staged[f.Path], f.Path))
		}
	}
	return errors.Join(errs...)
}
