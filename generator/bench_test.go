package generator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nitrogen/nitrogen/generator"
	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

// workflowsSource has workflows of 20 tools each, behind a login. Every tool has an assertion.
func workflowsSource(workflows int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `package main

import %q

func main() {}

type Auth struct{}

//mcp:tool enables=@all disables=login
func (Auth) Login(*runtime.ExecutionContext) error { return nil }

//mcp:tool hidden groups=all
func (Auth) Logout(ctx *runtime.ExecutionContext) error {
	ctx.ResetSession()
	return nil
}

//mcp:tool hidden
//mcp:assert after=login
func (Auth) Status(*runtime.ExecutionContext) error { return nil }
`, mt.Module+"/runtime")
	for w := range workflows {
		fmt.Fprintf(&text, "\n//mcp:controller hidden groups=all\n//mcp:workflow w%d states=s0", w)
		for s := range 20 {
			fmt.Fprintf(&text, ",s%d", s+1)
		}
		fmt.Fprintf(&text, ",failed\ntype W%d struct{}\n", w)
		for s := range 20 {
			after := fmt.Sprintf("w%d_step%d", w, s/2)
			if s == 0 {
				after = "login"
			}
			fmt.Fprintf(&text, `
//mcp:tool name=w%[1]d_step%[2]d from=s%[2]d to=s%[3]d,failed
//mcp:assert after=%[4]s
func (W%[1]d) Step%[2]d(ctx *runtime.ExecutionContext, in struct{ Good bool }) error {
	if !in.Good {
		ctx.Transition(W%[1]dFailed)
	}
	ctx.EnableTools(ToolStatus)
	return nil
}
`, w, s, s+1, after)
		}
	}
	return text.String()
}

func BenchmarkAnalysis1000Tools(b *testing.B) { benchmarkAnalysis(b, workflowsSource(50), 0) }

// Each workflow taints at one step. Every step heeds another label, and is destructive, so each gets a warning.
func BenchmarkAnalysis1000GuardedTools(b *testing.B) {
	guarded := strings.NewReplacer(
		"//mcp:controller hidden", "//mcp:controller unless=private hidden",
		"to=s5,failed", "to=s5,failed taints=untrusted",
		"//mcp:tool name=", "//mcp:tool destructive name=",
		"disables=login", "disables=login for=1h",
		"//mcp:tool hidden\n", "//mcp:tool hidden taints=private confirm=untrusted\n",
	)
	benchmarkAnalysis(b, guarded.Replace(workflowsSource(50)), 1000)
}

// The analysis costs the difference between generate and check.
func benchmarkAnalysis(b *testing.B, source string, wantWarnings int) {
	files := mt.AppModule(b)
	files["main.go"] = source
	var proofs, warnings strings.Builder
	config := generator.Config{Dir: mt.WriteFiles(b, b.TempDir(), files), Stdout: &proofs, Stderr: &warnings}
	b.Run("generate", func(b *testing.B) {
		for b.Loop() {
			mt.Must(b, generator.Generate(b.Context(), config))
		}
	})
	b.Run("check", func(b *testing.B) {
		for b.Loop() {
			proofs.Reset()
			warnings.Reset()
			mt.Must(b, generator.Check(b.Context(), config))
			mt.Equal(b, "proofs", strings.Count(proofs.String(), "proved"), 1001)
			mt.Equal(b, "warnings", strings.Count(warnings.String(), "warning: the destructive tool"), wantWarnings)
		}
	})
}
