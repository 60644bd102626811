package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nitrogen/nitrogen/generator/internal/check"
	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/model"
	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

func refs(names ...string) (all []model.Ref) {
	for _, name := range names {
		all = append(all, model.Ref{Name: name})
	}
	return all
}

// The vault is out of reach, but only a walk through 2^40 sets of keys shows it.
func TestTooHardAQuestionIsNotProved(t *testing.T) {
	c := &model.Controller{}
	w := &model.Workflow{Ref: model.Ref{Name: "w"}, States: refs("new", "left", "right")}
	add := func(tool model.Tool) {
		tool.Controller = c
		c.Tools = append(c.Tools, &tool)
	}
	add(model.Tool{Name: "right", Workflow: w, From: refs("new"), To: refs("right"), Disables: refs("@keys")})
	for i := range 40 {
		key := fmt.Sprint("key", i)
		add(model.Tool{Name: "get_" + key, Workflow: w, From: refs("new"), Enables: refs(key)})
		add(model.Tool{Name: key, Hidden: true, Groups: refs("@keys"), Workflow: w, From: refs("right"), Enables: refs("vault")})
	}
	add(model.Tool{Name: "vault", Hidden: true, After: refs("nothing")})
	pkgs := []*model.Package{{Controllers: []*model.Controller{c}}}

	var problems diag.List
	mt.Equal(t, "proofs", len(check.Reach(pkgs, []*model.Server{{Packages: pkgs}}, &problems)), 0)
	var report strings.Builder
	mt.Must(t, problems.Print(&report, "/"))
	mt.Contains(t, report.String(), "cannot prove that vault comes only after nothing: the search passed its bound")
}
