package runtime

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
)

// profile is what a client has said of itself. In the initialize era it says so
// once, and any replica may need it; later it says so with each request.
type profile struct {
	Forms    bool `json:"forms,omitempty"`
	URLs     bool `json:"urls,omitempty"`
	Sampling bool `json:"sampling,omitempty"`
	Roots    bool `json:"roots,omitempty"`
	// LogLevel is the least that it wants to hear. Empty means nothing.
	LogLevel mcp.LoggingLevel `json:"logLevel,omitempty"`
	// Subscriptions are URIs. The slice is shared, so it is replaced, never changed.
	Subscriptions []string `json:"subscriptions,omitempty"`
}

func newProfile(can *mcp.ClientCapabilities, level mcp.LoggingLevel) profile {
	p := profile{Sampling: can.Sampling != nil, Roots: can.Roots != nil, LogLevel: level}
	if modes := can.Elicitation; modes != nil {
		// A client that names no mode has forms.
		p.Forms, p.URLs = modes.Form != nil || modes.URL == nil, modes.URL != nil
	}
	return p
}

// profile returns that of a client of the initialize era.
func (r *request) profile() profile {
	switch {
	case r.local != nil:
		return *r.local.Load()
	case r.protocolKey.Session != "":
		return r.protocolState.session.Client
	}
	return profile{}
}

// remember edits the profile of a client of the initialize era, and tells its
// streams. The first time, over HTTP, it creates the protocol session.
func (s *Server) remember(ctx context.Context, r *request, edit func(*profile) *failure) *failure {
	for r.local != nil {
		old := r.local.Load()
		next := *old
		if f := edit(&next); f != nil || r.local.CompareAndSwap(old, &next) {
			return f
		}
	}
	if r.protocolKey.Session == "" {
		return newFailure(http.StatusOK, mcp.INVALID_REQUEST, failMissingSession.message)
	}
	_, err := s.update(ctx, r.protocolKey, cmp.Or(r.protocolState, noState), func(current *state) (*state, events, error) {
		next, told := current.clone(), events{{Key: r.protocolKey, Reread: true}}
		if r.protocolState == nil {
			next.session, told = newSessionRecord(), nil
		} else if !current.exists() {
			return nil, nil, failUnknownSession
		}
		if f := edit(&next.session.Client); f != nil {
			return nil, nil, f
		}
		return next, told, nil
	})
	if f, ok := errors.AsType[*failure](err); ok || err == nil {
		return f
	}
	return s.storeFailure(err)
}
