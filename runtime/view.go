package runtime

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/condition"
	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// consultTimeout is the deadline of a when= or a complete= method's context.
const consultTimeout = 3 * time.Second

// view is a session as one caller finds it at one moment. It holds nothing of the
// request's connection, so it may outlive the request.
type view struct {
	server *Server
	// caller is nil for a guest.
	caller  *Caller
	session sessionName
	// header is nil on a byte stream. client is nil for an operator's view.
	header  http.Header
	client  wire.Introducer
	catalog *policy.Catalog
	facts   policy.Facts
	// everyoneRecord is facts.Everyone as it is stored.
	everyoneRecord []byte
	// unsettled says that the session has debts.
	unsettled bool
	// answers is facts.Answers. It is nil if no tool has a when= method.
	answers *condition.Answers
}

// at returns the view of another state, in which the when= methods are yet to be asked.
func (v view) at(ctx context.Context, state *policy.State) view {
	v.facts.State, v.facts.EveryLabel = state, v.canShedSession()
	if v.caller != nil {
		v.facts.Roles, v.facts.Scopes = v.caller.Roles, v.caller.Scopes
	}
	if v.facts.Filter == nil && v.client != nil && len(v.server.config.filters) > 0 {
		v.facts.Filter = v.newFilter(ctx)
	}
	if len(v.catalog.Conditional()) > 0 {
		v.answers = v.newAnswers(ctx)
		v.facts.Answers = v.answers
	}
	return v
}

// canShedSession reports whether the model could leave behind what its session holds,
// since it names the session itself or there is none.
func (v *view) canShedSession() bool { return v.server.config.handles || !v.session.exists() }

func now() policy.Instant { return policy.Instant(time.Now().UnixMilli()) }

// asOfNow returns the state without what has lapsed.
func asOfNow(catalog *policy.Catalog, state *policy.State) *policy.State {
	if state.NextLapse() == 0 {
		return state // without the cost of reading the clock
	}
	return catalog.AsOf(state, now())
}

// begin returns the state with a new session in it.
func (v *view) begin(state *policy.State) *policy.State { return v.catalog.Begin(state, rand.Text()) }

// newAnswers runs when= methods as they are needed. Whatever goes wrong in one hides its tools.
func (v view) newAnswers(ctx context.Context) *condition.Answers {
	v.answers, v.facts.Answers = nil, nil // or each view would keep all the earlier ones alive
	return condition.NewAnswers(func(c *policy.Condition) (answer policy.Answer) {
		// A client that leaves must not make every condition fail.
		err := v.consult(context.WithoutCancel(ctx), ToolName(c.Name), nil, func(ctx context.Context) (err error) {
			answer.Holds, err = c.Check(ctx)
			return err
		})
		if given, isReason := errors.AsType[because](err); isReason {
			return policy.Answer{Because: string(given)}
		}
		if err != nil {
			v.server.log.Error("condition failed, so its tools are hidden", "when", c.Name, "error", v.server.redacted(err))
			return policy.Answer{}
		}
		return answer
	})
}

// consult runs a method that may read the session but not change it. reporter may be nil.
func (v view) consult(ctx context.Context, name ToolName, reporter *wire.Reporter, method func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, consultTimeout)
	defer cancel()
	l := &ledger{view: v, tool: policy.Named(name), readOnly: true}
	err := v.server.contain(l.tool, func() error { return method(&ExecutionContext{ctx: ctx, ledger: l, reporter: reporter}) })
	_, fault := l.pending.Close()
	return errors.Join(err, fault)
}

// audit sends an event about the view's caller and session.
func (v *view) audit(ctx context.Context, e AuditEvent) {
	e.Session = v.session.key.ref()
	if v.caller != nil {
		e.Caller, e.Client = v.caller.Identity, v.caller.Client
	}
	v.server.audit(ctx, e)
}

// changeEvents returns what tells the session's streams of lists that have changed,
// but for the streams of the client with the label told.
func (v *view) changeEvents(changed policy.Lists, told string, state *policy.State) []notify.Event {
	if changed == 0 || v.session.key == (Key{}) {
		return nil
	}
	return []notify.Event{{Key: notify.Key(v.session.key), Changed: changed, Told: told, SessionID: state.Session.ID}}
}

// publish tells the session's streams of a change that no write has told them of.
func (v *view) publish(ctx context.Context, changed policy.Lists, told string) {
	if err := v.server.sessions.publish(ctx, v.changeEvents(changed, told, v.facts.State)...); err != nil {
		v.server.log.Error("streams not told of a change", "error", err)
	}
}
