package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/internal/span"
	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// invocation is what a client asks to have run.
type invocation struct {
	kind kind
	// name is as the client spelt it: a tool's, a prompt's, or a resource's URI.
	name      string
	arguments json.RawMessage
	// handle is the session handle that came with it, if one did.
	handle string
	// wrapped says that it came through call_tool.
	wrapped bool
	// mistake, if set, says why call_tool or the handle cannot be used.
	mistake string
	meta    *mcp.Meta
	client  profile
	mcp.MultiRoundTripParams
}

// call is one round of an invocation, in which its handler runs at most once.
type call struct {
	invocation
	server  *Server
	request *request
	tool    *tool
	// readOnly marks the run of a when= or complete= method.
	readOnly bool
	// overdue is closed when a handler that was given up on returns after all.
	overdue chan struct{}
	// origin are the facts before the call changed anything.
	origin facts
	// intercepted says that the call has opened the gate.
	intercepted bool

	mu sync.Mutex
	// changes wait for the commit, in the order made.
	changes []change
	// faulted is the handler's first misuse of its session.
	faulted  error
	returned bool
	// seen is the latest state that the call read or wrote.
	seen *state
	// dropped says why the call's grants cannot be stored, once that is known.
	dropped string
	// changed are the lists that a write changed, and of which no one has been told.
	changed lists
	// quiet keeps that so, for a later round of the same request to tell.
	quiet    bool
	notes    notes
	dialogue dialogue
	progress *float64
}

// serve takes an invocation from the rule to the reply. Every way to reach a
// tool, a prompt or a resource goes through it.
func (s *Server) serve(ctx context.Context, r request, in invocation) outcome {
	var untold lists
	for {
		round := r // a handler that outlives its round keeps its own copy
		c := &call{invocation: in, server: s, request: &round, seen: r.state, origin: r.facts, changed: untold}
		o := c.perform(ctx)
		s.refund(ctx, &round)
		untold = c.takeChanged()
		if o.asks() && !r.modern {
			// This client does not repeat the request with its answers, so we do.
			var again bool
			if o, again = c.collectAnswers(ctx, &r, &in, o); again {
				continue
			}
		}
		s.announce(ctx, &r, untold)
		return c.finish(o)
	}
}

// perform runs one round.
func (c *call) perform(ctx context.Context) outcome {
	o, ok := c.admit(ctx)
	if ok {
		o = c.run(ctx)
	}
	if o.asks() {
		return c.seal(ctx, o)
	}
	return o
}

// admit applies the rule and the rate.
func (c *call) admit(ctx context.Context) (_ outcome, ok bool) {
	r := c.request
	// Opened first, so that a refusal still brings the notes of the earlier rounds.
	badState := c.unseal(ctx)
	switch c.tool = r.catalog.find(&c.invocation); {
	case c.mistake != "":
		return c.decline(ctx, "malformed call", c.mistake), false
	case r.catalog.disclosure == Inline && c.kind == kindTool && c.name == listTools && !c.handleLost():
		return success(r.listVisible()), false
	case !c.handleLost() && r.barrier(c.tool) == barrierGate:
		if err := c.intercept(ctx); err != nil {
			return c.storeFailed(ctx, err), false
		}
	}
	if o, ok := c.applyRule(ctx); !ok {
		return o, false
	}
	t := c.tool
	if c.intercepted && t.Destructive == wiring.Yes {
		return c.decline(ctx, "briefing first", fmt.Sprintf("%s is destructive, so it was not run. Read the briefing above, and repeat the call if it still applies.", t)), false
	}
	if err := c.checkHeaders(); err != nil {
		return c.reject(ctx, "header mismatch", newFailure(http.StatusBadRequest, mcp.HEADER_MISMATCH, err.Error())), false
	}
	if badState != nil {
		return c.reject(ctx, "bad request state", badState), false
	} else if c.RequestState != "" {
		return outcome{}, true // the first round paid for the others
	}
	wait, err := c.server.pay(ctx, r, t)
	if err != nil {
		return c.storeFailed(ctx, err), false
	} else if wait > 0 {
		return c.decline(ctx, "rate limit", fmt.Sprintf("%s has reached its rate limit of %d per %s, so it was not run. Try again in %s.",
			t, t.Rate.Calls, span.Text(t.Rate.Per), span.Text((wait+time.Second-1).Truncate(time.Second)))), false
	}
	return outcome{}, true
}

// run validates, takes the claim, checks again, runs the handler and commits.
func (c *call) run(ctx context.Context) outcome {
	s, r, t := c.server, c.request, c.tool
	input, err := c.bind()
	if err != nil {
		return c.decline(ctx, reasonInvalid, err.Error())
	}
	if len(t.declared)+len(t.onError) > 0 && !r.hasSession() {
		return c.decline(ctx, "no session", fmt.Sprintf("%s was not run: %v.", t, errNoSession))
	}
	if t.Exclusive && r.hasSession() && !r.fresh {
		claimed, release, err := s.claim(ctx, r.key)
		if errors.Is(err, errBusy) {
			return c.decline(ctx, "session busy", "The session is busy with another call, so this one was not run. Try again when that has finished.")
		} else if err != nil {
			return c.storeFailed(ctx, err)
		}
		defer c.afterHandler(release)
		ctx = claimed
		if f := s.reread(ctx, r); f != nil {
			return outcome{failure: f}
		}
	}
	if err := c.begin(ctx); err != nil {
		return c.storeFailed(ctx, err)
	}
	if o, ok := c.applyRule(ctx); !ok {
		return o
	}
	if f := c.spendState(ctx); f != nil {
		return c.reject(ctx, "bad request state", f)
	}

	if !c.intercepted {
		c.origin = r.facts
	}
	if !t.readOnly() {
		// The handler may change what the conditions read, so they are asked first.
		for _, conditional := range r.catalog.conditional {
			r.visible(conditional)
		}
	}
	start := time.Now()
	o := c.commit(ctx, c.outcome(c.invoke(ctx, input)))
	e := r.event(AuditCall, t.Name, o.reason)
	e.Duration = time.Since(start)
	s.audit(ctx, e)
	return o
}

// begin makes a named session exist before the handler runs, so that the commit
// can tell if it has ended.
func (c *call) begin(ctx context.Context) error {
	r := c.request
	if r.named && !r.fresh && !r.exists() {
		begun, err := c.server.begin(ctx, r.key, r.state)
		if err != nil {
			return err
		}
		r.facts = c.server.factsAt(ctx, r, begun)
	}
	c.seen = r.state
	return nil
}

func (c *call) applyRule(ctx context.Context) (_ outcome, ok bool) {
	r := c.request
	switch why := r.barrier(c.tool); {
	case c.handleLost():
		return c.decline(ctx, "unknown session", handleUnknown), false
	case why == barrierNone:
		return outcome{}, true
	case r.catalog.disclosure == Static && c.kind == kindTool && c.tool != nil && r.catalog.listed(r.facts, c.tool):
		return c.decline(ctx, string(why), r.tooEarly(c.tool, why)), false
	default:
		return c.reject(ctx, string(why), r.refusal(c.invocation)), false
	}
}

// checkHeaders holds the Mcp-Param-* headers to the arguments. mcp-go would do
// it before the rule, and so give a hidden tool away.
func (c *call) checkHeaders() error {
	header := c.request.header
	if len(c.tool.headers) == 0 || header == nil || !c.request.modern || c.wrapped {
		return nil
	}
	params, err := json.Marshal(map[string]json.RawMessage{"arguments": c.arguments})
	if err != nil {
		return err
	}
	return mcp.ValidateParamHeadersWithBindings(func(name string) (string, bool) {
		return header.Get(name), header.Values(name) != nil
	}, c.tool.headers, params)
}

// reject answers with a protocol error, and decline with a tool error, a call
// whose handler does not run.
func (c *call) reject(ctx context.Context, reason string, f *failure) outcome {
	name := ToolName(clip(kinds[c.kind].prefix + c.name))
	if c.tool != nil {
		name = c.tool.Name
	} else if c.kind == kindResource {
		name = wiring.ResourcePrefix // a URI holds arguments
	}
	c.server.audit(ctx, c.request.event(AuditRefusal, name, reason))
	reasons.Tell(ctx, string(name), reason)
	return outcome{failure: f, reason: reason}
}

func (c *call) decline(ctx context.Context, reason, text string) outcome {
	o := c.reject(ctx, reason, nil)
	o.result = toolError(text)
	return o
}

func (c *call) storeFailed(ctx context.Context, err error) outcome {
	return c.reject(ctx, "store failed", c.server.storeFailure(err))
}
