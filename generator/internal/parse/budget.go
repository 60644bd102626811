package parse

import (
	"go/types"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/tools/go/packages"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/load"
	"github.com/nitrogen/nitrogen/generator/internal/model"
	"github.com/nitrogen/nitrogen/generator/internal/schema"
)

var (
	budgetText = regexp.MustCompile(`^(.*\S)\s*:\s*([^:/]+?)\s*/\s*(\S+)$`)
	limitText  = regexp.MustCompile(`^[0-9]+(_[0-9]+)*$`)
	// A comma ends an item of a list, so amount:10,000/d arrives as these two.
	beforeThousands = regexp.MustCompile(`:\s*[0-9]+$`)
	afterThousands  = regexp.MustCompile(`^[0-9]+(/|$)`)
)

// budgets reads the items of a budget=.
func (p *parser) budgets(items []model.Ref, pool string) (budgets []model.Budget) {
	for i, item := range items {
		if i+1 < len(items) && beforeThousands.MatchString(item.Name) && afterThousands.MatchString(items[i+1].Name) {
			p.problems.Errorf(item.Pos, "a comma separates budgets, so it cannot stand in a limit; write 10000 or 10_000")
			break
		}
		b, ok := p.budget(item)
		if !ok {
			continue
		}
		b.Pool = pool
		if i := slices.IndexFunc(budgets, func(other model.Budget) bool { return other.Argument.Name == b.Argument.Name && other.Per == b.Per }); i >= 0 {
			p.problems.Errorf(item.Pos, "there is already the budget %s for this argument and span; keep one", budgets[i])
			continue
		}
		budgets = append(budgets, b)
	}
	return budgets
}

func (p *parser) budget(item model.Ref) (_ model.Budget, ok bool) {
	match := budgetText.FindStringSubmatch(item.Name)
	if match == nil {
		p.problems.Errorf(item.Pos, "bad budget %q; write ARGUMENT:LIMIT/SPAN with no spaces, as in amount_cents:10000/d", item.Name)
		return model.Budget{}, false
	}
	limit, err := strconv.ParseInt(strings.ReplaceAll(match[2], "_", ""), 10, 64)
	if err != nil || limit < 1 || !limitText.MatchString(match[2]) {
		p.problems.Errorf(item.Pos, "bad limit %q in a budget; write a whole number from 1 to %d", match[2], int64(math.MaxInt64))
		return model.Budget{}, false
	}
	per := period(match[3])
	if per < time.Millisecond {
		p.problems.Errorf(item.Pos, "bad span %q in a budget; write s, m, h, d or a span such as 10m or 7d", match[3])
		return model.Budget{}, false
	}
	return model.Budget{Argument: model.Ref{Name: match[1], Pos: item.Pos}, Limit: limit, Per: per}, true
}

// budgetArguments holds a controller's budgets to its tools' inputs, and leaves
// each shared one on the tools that have its argument.
func (s signatures) budgetArguments(c *model.Controller) {
	var shared []model.Budget
	if !c.Functions {
		shared = s.budgets(s.types[c.Type].annotations.one("controller").list("budget"), "")
	}
	var all []schema.Argument
	complete := true
	for _, t := range c.Tools {
		if len(t.Budgets) == 0 {
			continue
		}
		if t.Input == "" && inputType(s.loaded, t) != nil {
			complete = false // the input's errors have been reported
			continue
		}
		arguments := schema.Arguments(t.Input, inputType(s.loaded, t))
		all = append(all, arguments...)
		dropUnshared(t, arguments)
		for _, b := range t.Budgets {
			s.budgetArgument(t, b.Argument, arguments)
		}
	}
	for _, b := range shared {
		if _, found := argumentNamed(b.Argument.Name, all); complete && !found {
			s.problems.Errorf(b.Argument.Pos, "no tool of %s has the argument %q%s", c.Type, b.Argument.Name, suggestArgument(b.Argument.Name, all))
		}
	}
}

// dropUnshared removes the controller's budgets whose argument the tool lacks.
func dropUnshared(t *model.Tool, arguments []schema.Argument) {
	t.Budgets = slices.DeleteFunc(t.Budgets, func(b model.Budget) bool {
		_, found := argumentNamed(b.Argument.Name, arguments)
		return b.Pool != "" && !found
	})
}

func (s signatures) budgetArgument(t *model.Tool, name model.Ref, arguments []schema.Argument) {
	switch a, found := argumentNamed(name.Name, arguments); {
	case !found:
		s.problems.Errorf(name.Pos, "%s has no top-level argument %q%s", t.Name, name.Name, suggestArgument(name.Name, arguments))
	case !a.Integer:
		s.problems.Errorf(name.Pos, "a budget adds up integers, and the argument %q of %s is not one; count in whole units, such as cents", a.Name, t.Name)
	case a.MayBeNegative:
		s.problems.Errorf(name.Pos, `the argument %q of %s can be negative, which would refill its budget; add the tag jsonschema:"minimum=0" to %s`, a.Name, t.Name, a.GoName)
	case a.MayBeNil:
		s.problems.Warnf(name.Pos, `a call of %s that leaves out %q counts as 0 against the budget; add the tag jsonschema:"required", or a default, to %s`, t.Name, a.Name, a.GoName)
	}
}

func argumentNamed(name string, arguments []schema.Argument) (_ schema.Argument, found bool) {
	if i := slices.IndexFunc(arguments, func(a schema.Argument) bool { return a.Name == name }); i >= 0 {
		return arguments[i], true
	}
	return schema.Argument{}, false
}

// suggestArgument ends a message about a name that is a typo, or the name of the Go field.
func suggestArgument(name string, arguments []schema.Argument) string {
	var candidates []string
	for _, a := range arguments {
		if strings.EqualFold(a.GoName, name) || model.SnakeCase(a.GoName) == name {
			return diag.Suggest(a.Name, []string{a.Name})
		}
		if !slices.Contains(candidates, a.Name) {
			candidates = append(candidates, a.Name)
		}
	}
	return diag.Suggest(name, candidates)
}

// dependencyBudgets leaves the shared budgets of a dependency's tool on it only if it
// is seen to have the argument. Such a tool has no schema in the model.
func dependencyBudgets(program *load.Program, pkg *packages.Package, t *model.Tool) {
	var arguments []schema.Argument
	if input := inputType(pkg, t); input != nil {
		site := schema.Site{Program: program, Package: pkg.Types, Problems: new(diag.List)}
		site.Statements = schema.ReadStatements(program, pkg.PkgPath, site.Problems)
		arguments = schema.Arguments(site.Input(input), input)
	}
	dropUnshared(t, arguments)
}

// inputType returns the type of a tool's input, or nil.
func inputType(pkg *packages.Package, t *model.Tool) types.Type {
	if pkg == nil || pkg.Types == nil {
		return nil
	}
	method := lookupMethod(pkg.Types, t.Controller, t.Method)
	if method == nil || method.Signature().Params().Len() != 2 {
		return nil
	}
	return method.Signature().Params().At(1).Type()
}
