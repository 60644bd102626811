// Package generator turns //mcp: directives into nitrogen_gen.go. It is the
// nitrogen command without its flags and exit codes.
//
// A run goes load, parse, check, emit, and writes only if no step found an error.
package generator

import (
	"cmp"
	"context"
	"errors"
	"go/token"
	"io"
	"path/filepath"
	"sync"

	"github.com/nitrogen/nitrogen/generator/internal/check"
	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/load"
	"github.com/nitrogen/nitrogen/generator/internal/model"
	"github.com/nitrogen/nitrogen/generator/internal/parse"
)

// Config says which packages to work on and where to report.
type Config struct {
	// Dir is where patterns start from. The default is the current directory.
	Dir string
	// Patterns name packages as for the go command. The default is ".".
	Patterns []string
	// Tags are extra build tags.
	Tags []string
	// Stdout gets results and Stderr gets diagnostics. Nil discards.
	Stdout, Stderr io.Writer
}

// ErrReported is the error of a run that wrote its problems to [Config.Stderr].
var ErrReported = errors.New("problems were reported")

// Generate brings the generated file of each package up to date. It leaves an
// unchanged file alone, and on any error writes nothing.
func Generate(ctx context.Context, cfg Config) error {
	return run(ctx, cfg, func(j *job) error {
		stale, err := j.staleFiles()
		if err != nil || j.problems.Failed() {
			return err
		}
		return replace(stale)
	})
}

// Check writes nothing. It fails on any mistake that Generate would report, and
// with a diff on generated code that is stale.
func Check(ctx context.Context, cfg Config) error {
	return run(ctx, cfg, func(j *job) error {
		stale, err := j.staleFiles()
		if err != nil || j.problems.Failed() {
			return err
		}
		for _, f := range stale {
			j.problems.Errorf(token.Position{Filename: f.Path, Line: 1, Column: 1}, "generated code is stale; run go generate")
			if _, err := j.Stdout.Write(f.diff(j.Dir)); err != nil {
				return err
			}
		}
		return nil
	})
}

// job is one run over packages that have been parsed without error.
type job struct {
	Config
	problems diag.List
	program  *load.Program
	packages []*model.Package
}

func run(ctx context.Context, cfg Config, work func(*job) error) (err error) {
	j := &job{Config: cfg}
	j.Stdout, j.Stderr = cmp.Or(j.Stdout, io.Discard), cmp.Or(j.Stderr, io.Discard)
	if len(j.Patterns) == 0 {
		j.Patterns = []string{"."}
	}
	if j.Dir, err = filepath.Abs(j.Dir); err != nil {
		return err
	}
	if err = j.read(ctx); err == nil && !j.problems.Failed() {
		err = work(j)
	}
	if err = errors.Join(err, j.problems.Print(j.Stderr, j.Dir)); err == nil && j.problems.Failed() {
		return ErrReported
	}
	return err
}

func (j *job) read(ctx context.Context) (err error) {
	if j.program, err = load.Load(ctx, j.Dir, j.Tags, j.Patterns, &j.problems); err != nil || j.problems.Failed() {
		return err
	}
	for _, root := range j.program.Roots {
		pkg := parse.Package(j.program, root, &j.problems)
		check.Clashes(pkg, &j.problems)
		j.packages = append(j.packages, pkg)
	}
	check.Names(j.packages, sync.OnceValue(j.others), &j.problems)
	return nil
}

// others returns what the rest of the workspace declares.
func (j *job) others() (declared []*model.Package) {
	others, err := j.program.Others()
	if err != nil {
		j.problems.Errorf(token.Position{}, "listing the other packages of the module: %v", err)
	}
	for _, pkg := range others {
		declared = append(declared, parse.Declarations(j.program.Fset, j.program.ParseMarked(pkg.GoFiles)))
	}
	return declared
}
