package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
)

// SessionRef names a session to an operator. It comes from an [AuditEvent],
// [ExecutionContext.Session] or [Server.FindSession]. It is a hash, with which
// no client can use the session, so it is safe to log.
type SessionRef string

// Target is whom an operator acts on: a [SessionRef], an [Identity] with all its
// present and future sessions, or [Everyone].
type Target interface {
	target() (Key, error)
}

// Everyone is every session and caller, on every server that shares the store.
const Everyone everyone = true

type everyone bool

// AllTools stands for every tool, future ones too, in a revocation or its lifting.
const AllTools ToolName = "*"

// ErrNoSuchSession is the error for a session that has ended or never began.
var ErrNoSuchSession = errors.New("there is no such session")

// everyoneKey holds the server-wide revocations, as if they were one caller's.
var everyoneKey = Key{Caller: "everyone"}

func (everyone) target() (Key, error) { return everyoneKey, nil }

func (id Identity) target() (Key, error) {
	if id.Subject == "" {
		return Key{}, errors.New("the identity has no subject")
	}
	return id.key(), nil
}

var refPattern = regexp.MustCompile(`^([\w-]{32})(?:\.([\w-]{32}))?$`)

func (ref SessionRef) target() (Key, error) {
	parts := refPattern.FindStringSubmatch(string(ref))
	if parts == nil {
		return Key{}, errors.New("that is not a SessionRef; FindSession gives the one for a session id")
	}
	return Key{Session: parts[1], Caller: parts[2]}, nil
}

func (k Key) ref() SessionRef {
	if k.Session == "" || k.Caller == "" {
		return SessionRef(k.Session)
	}
	return SessionRef(k.Session + "." + k.Caller)
}

// FindSession returns the session that a client reaches with a session id, a
// handle or a header value or, if name is empty, its session under [WithSessionPerCaller].
// The caller, nil for a guest, needs its Identity and its Client.
func (s *Server) FindSession(ctx context.Context, caller *Caller, name string) (SessionRef, error) {
	keys := []Key{caller.sessionKey(byHeader, name), caller.idKey(name), caller.handleKey(name), caller.sessionKey(byCaller, name)}
	loaded, err := s.load(ctx, Read{Keys: keys})
	if i := slices.IndexFunc(loaded.Records, func(r Records) bool { return r.Session != nil }); i >= 0 {
		return keys[i].ref(), nil
	}
	return "", cmp.Or(err, ErrNoSuchSession)
}

// SessionInfo is what a session holds. What it sees also depends on the
// credentials of each request and on when= methods.
type SessionInfo struct {
	// SwitchedOn lists the tools whose switch is on, and Revoked those that are
	// revoked for the session, for its caller or for everyone.
	SwitchedOn, Revoked []ToolName
	// Roles are those that handlers granted.
	Roles []string
	// States has the current state of each workflow.
	States []State
	// Gated says that the server has a gate and the session has not opened it.
	Gated bool
	// Values has the names of the session's values.
	Values []string
}

// InspectSession returns what a session holds, without extending its life.
func (s *Server) InspectSession(ctx context.Context, ref SessionRef) (info SessionInfo, _ error) {
	key, err := ref.target()
	if err != nil {
		return info, err
	}
	r := &request{key: key, catalog: s.catalog.Load()}
	if err := s.read(ctx, r, 0); err != nil {
		return info, err
	} else if !r.exists() {
		return info, ErrNoSuchSession
	}
	for _, t := range r.catalog.tools {
		if r.switchedOn(t) {
			info.SwitchedOn = append(info.SwitchedOn, t.Name)
		}
		if r.revoked(t) || r.everyone.covers(t) {
			info.Revoked = append(info.Revoked, t.Name)
		}
		info.Gated = t.gated && !r.session.GateOpen
	}
	for _, name := range slices.Sorted(maps.Keys(r.catalog.workflows)) {
		info.States = append(info.States, r.stateOf(r.catalog.workflows[name]))
	}
	info.Roles, info.Values = slices.Sorted(maps.Keys(r.session.Roles)), slices.Sorted(maps.Keys(r.session.Values))
	return info, nil
}

// EndSession ends a session and tells its clients. It works on one whose record
// cannot be read.
func (s *Server) EndSession(ctx context.Context, ref SessionRef) error {
	key, err := ref.target()
	if err != nil {
		return err
	}
	if ended, err := s.end(ctx, key, ""); !ended {
		return cmp.Or(err, ErrNoSuchSession)
	}
	s.audit(ctx, AuditEvent{Kind: AuditRemoval, Session: ref, Reason: "end session"})
	return nil
}

// Refresh tells the target's clients to list again. Call it when data that a
// when= method reads has changed outside their own calls.
func (s *Server) Refresh(ctx context.Context, target Target) error {
	key, err := target.target()
	if err != nil {
		return err
	}
	return s.publish(ctx, event{Key: key, Changed: allLists})
}

// RevokeTools takes tools from the target until [Server.RestoreTools] gives them
// back, and tells the clients that could see them.
func (s *Server) RevokeTools(ctx context.Context, target Target, names ...ToolName) error {
	return s.moveRevocation(ctx, target, changeRevoke, changeRevokeCaller, names)
}

// RestoreTools lifts the target's own revocations of the tools; [AllTools] lifts
// all of them, and a lockdown. It switches nothing on.
func (s *Server) RestoreTools(ctx context.Context, target Target, names ...ToolName) error {
	return s.moveRevocation(ctx, target, changeRestore, changeRestoreCaller, names)
}

func (s *Server) moveRevocation(ctx context.Context, target Target, forSession, forCaller changeKind, names []ToolName) error {
	catalog := s.catalog.Load()
	key, errTarget := target.target()
	tools, err := catalog.revocable(names)
	if len(names) == 0 {
		err = errors.New("name at least one tool, or AllTools")
	}
	if err := errors.Join(errTarget, err); err != nil {
		return err
	}
	ch, revoked := change{kind: forSession, tools: tools}, func(s *state, t *tool) bool { return s.session.revokes(t) }
	if key.Session == "" {
		ch.kind, revoked = forCaller, callerRevokes
	}
	loaded, err := s.load(ctx, Read{Keys: []Key{key}})
	if err != nil {
		return err
	}
	known, err := decodeState(loaded.Records[0])
	if err != nil {
		return err
	}
	_, err = s.update(ctx, key, known, func(current *state) (*state, events, error) {
		if key.Session != "" && !current.exists() {
			return nil, nil, ErrNoSuchSession
		}
		next := current.advance([]change{ch}, catalog.tools)
		for _, name := range tools {
			if t := catalog.byName[name]; t != nil && ch.grants() && revoked(next, t) {
				return nil, nil, fmt.Errorf("%s is revoked through a group or AllTools; restore that", name)
			}
		}
		return next, events{{Key: key, Flipped: catalog.flipped(current, next, revoked)}}, nil
	})
	if err == nil {
		e := AuditEvent{Session: key.ref()}
		e.Caller, _ = target.(Identity)
		s.audit(ctx, ch.describe(e))
	}
	return err
}

func callerRevokes(s *state, t *tool) bool { return s.caller.Revoked.covers(t) }

// ReadyHandler answers 200 while the store can be reached and the server is not
// shutting down, and 503 otherwise. [Server.Serve] mounts it at /readyz.
func (s *Server) ReadyHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		ctx, done, f := s.admit(r.Context(), &s.requests)
		if f == nil {
			defer done()
			ctx, cancel := storeContext(ctx)
			defer cancel()
			if err := s.store.Ping(ctx); err != nil {
				f = s.storeFailure(err)
			}
		}
		if f != nil {
			http.Error(w, f.message, http.StatusServiceUnavailable)
		}
	})
}
