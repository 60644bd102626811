package runtime

import (
	"context"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// Complete implements [wire.Service].
func (r *request) Complete(ctx context.Context, kind policy.Kind, name string, asked Completion) ([]string, *wire.Failure) {
	t := r.view.Catalog.Declaring(name)
	if kind == policy.KindPrompt {
		t = r.view.Catalog.Find(kind, name)
	}
	if refusal := r.refuseUnlessVisible(ctx, kind, name, t); refusal != nil {
		return nil, refusal
	}
	i := slices.IndexFunc(t.Arguments, func(a wiring.Argument) bool { return a.Name == asked.Argument })
	switch {
	case i < 0:
		return nil, wire.InvalidParams(t.String() + " has no argument '" + wire.Clip(asked.Argument) + "'.")
	case t.Arguments[i].Values != nil:
		return slices.DeleteFunc(slices.Clone(t.Arguments[i].Values), func(value string) bool {
			return !strings.HasPrefix(strings.ToLower(value), strings.ToLower(asked.Prefix))
		}), nil
	case t.Complete == nil:
		return nil, nil
	}

	reporter := &wire.Reporter{Request: r.message, Meta: func() *mcp.Meta { return nil }, LogLevel: r.profile().LogLevel}
	defer reporter.Close()
	var values []string
	err := r.sender.consult(ctx, r.view, t.Name, reporter, func(ctx context.Context) (err error) {
		values, err = t.Complete(ctx, asked)
		return err
	})
	if err != nil {
		return nil, r.failed(ctx, t, err).AsFailure(false).Failure
	}
	return values, nil
}
