package upstream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// Policy is what the options of //mcp:tool would say, for tools that have none.
// The zero value shows them to everyone.
type Policy struct {
	// Hidden starts their switches off.
	Hidden bool
	// Groups may be written with or without their "@".
	Groups []runtime.ToolName
	// Roles needs one of these, and Scopes all of these.
	Roles, Scopes []string
	// Destructive has a briefing hold the call back, whatever the tool's own hints say.
	Destructive bool
	Exclusive   bool
	Timeout     time.Duration
	// Rate is the most calls of each tool in any span of Per, which defaults to a minute.
	Rate int
	Per  time.Duration

	// Taints, Unless and Confirm are written as in a directive: "untrusted", or "untrusted+private" for both.
	Taints, Unless, Confirm []string
	// AlwaysConfirm is confirm with no labels.
	AlwaysConfirm bool
	// Approval is the role of a second person who must agree, and Within how long a request lasts.
	Approval string
	Within   time.Duration
	// Waive is given the call's validated arguments. A tool's own replaces that of [Config.Policy].
	Waive func(ctx *runtime.ExecutionContext, arguments json.RawMessage) (bool, error)
	// Budgets of a policy for several tools are shared by those of them that have the argument.
	Budgets []Budget
	// For is for [Mount] and [Set] alone, since another server's tools move no switches.
	For time.Duration
}

// Budget is the most that an integer argument may add up to in any span of Per.
// A call that leaves the argument out is refused.
type Budget struct {
	Argument string
	Limit    int64
	Per      time.Duration
}

func (p Policy) groups() (groups []runtime.ToolName) {
	for _, group := range p.Groups {
		groups = append(groups, "@"+runtime.ToolName(strings.TrimPrefix(string(group), "@")))
	}
	return groups
}

func (p Policy) check() error {
	if p.Timeout < 0 || p.Rate < 0 || p.Per < 0 || p.Per > 0 && p.Per < time.Millisecond {
		return errors.New("a timeout or a rate is out of range")
	}
	if err := p.checkGuards(); err != nil {
		return err
	}
	for _, group := range p.groups() {
		if !legalName.MatchString(string(group[1:])) {
			return fmt.Errorf("illegal group name %q", group)
		}
	}
	return nil
}

// apply adds the policy to what the tool already requires. pool names the sums of a policy for several tools.
func (p Policy) apply(t *wiring.Tool, pool string) {
	p.applyGuards(t, pool)
	t.Hidden, t.Exclusive = t.Hidden || p.Hidden, t.Exclusive || p.Exclusive
	t.Groups, t.Scopes = slices.Concat(t.Groups, p.groups()), slices.Concat(t.Scopes, p.Scopes)
	t.Timeout = cmp.Or(p.Timeout, t.Timeout)
	if len(p.Roles) > 0 {
		t.Roles = append(t.Roles, p.Roles)
	}
	if p.Destructive {
		t.Destructive = wiring.Yes
	}
	if p.Rate > 0 {
		t.Rate = wiring.Rate{Calls: p.Rate, Per: cmp.Or(p.Per, time.Minute)}
	}
}
