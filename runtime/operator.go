package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
	"github.com/nitrogen/nitrogen/runtime/internal/terms"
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
	keys := []Key{caller.headerKey(name), caller.handleKey(handleOf(name)), caller.handleKey(name)}
	if name == "" {
		keys = []Key{caller.ownKey()}
	}
	loaded, err := s.sessions.load(ctx, Read{Keys: keys})
	for i, records := range loaded.Records {
		if records.Session != nil {
			return keys[i].ref(), nil
		}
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
	// Labels are those that taints= and [ExecutionContext.Taint] have stored.
	Labels []string
}

// InspectSession returns what a session holds, without extending its life.
func (s *Server) InspectSession(ctx context.Context, ref SessionRef) (info SessionInfo, _ error) {
	_, found, err := s.readSession(ctx, ref)
	if err != nil {
		return info, err
	}
	catalog, state := s.catalog.Load(), found.session
	for _, t := range catalog.All() {
		if state.SwitchedOn(t) {
			info.SwitchedOn = append(info.SwitchedOn, t.Name)
		}
		if state.Revoked(t) || found.everyone.Caller.Revoked.Covers(t) {
			info.Revoked = append(info.Revoked, t.Name)
		}
	}
	info.Roles = slices.Clone(state.Session.Roles)
	info.Labels = slices.Clone(state.Session.Labels)
	info.States = catalog.States(state)
	info.Gated = len(catalog.Gates()) > 0 && !state.Session.GateOpen
	info.Values = slices.Sorted(maps.Keys(state.Session.Values))
	return info, nil
}

// Barrier is one thing that hides a tool.
type Barrier struct {
	// Reason, Names and Because are as in the [AuditEvent] of a refusal.
	Reason  string
	Names   []string
	Because string
}

// WhyHidden returns all that hides a tool from a session, or nothing if it is visible. No session
// stores credentials, so pass the caller with the roles and scopes that it has, or nil for a guest.
func (s *Server) WhyHidden(ctx context.Context, ref SessionRef, caller *Caller, tool ToolName) (barriers []Barrier, _ error) {
	key, found, err := s.readSession(ctx, ref)
	if err != nil {
		return nil, err
	}
	v := view{server: s, caller: caller, session: sessionName{kind: byID, key: key}, catalog: s.catalog.Load()}
	v.facts.Everyone = found.everyone.Caller.Revoked
	v.at(ctx, found.session).facts.Obstacles(v.catalog.Named(tool), func(o policy.Obstacle) bool {
		barriers = append(barriers, Barrier{Reason: string(o.Reason), Names: slices.Clone(o.Names), Because: o.Because})
		return true
	})
	return barriers, nil
}

// ClearLabels takes labels from a session, and tells its clients. The model may still have
// what it read, so do it only when the conversation has been cleared too.
func (s *Server) ClearLabels(ctx context.Context, ref SessionRef, labels ...string) error {
	if len(labels) == 0 {
		return errors.New("name at least one label")
	}
	key, found, err := s.readSession(ctx, ref)
	if err != nil {
		return err
	}
	change := policy.Change{Kind: policy.ClearLabels, Names: labels}
	_, err = s.sessions.update(ctx, key, found.session, terms.Terms{}, func(current *policy.State) (*policy.State, []notify.Event, error) {
		if lacking := (policy.Set[string]{}).With(labels...).Without(current.Session.Labels...); len(lacking) > 0 {
			return nil, nil, fmt.Errorf("the session does not carry the label %q", lacking[0])
		}
		return current.Advance([]policy.Change{change}, nil), []notify.Event{{Key: notify.Key(key), Changed: policy.AllLists}}, nil
	})
	if err == nil {
		e := changeEvent("", change, true)
		e.Session = ref
		s.audit(ctx, e)
	}
	return err
}

// readSession reads a session that must exist, without extending its life.
func (s *Server) readSession(ctx context.Context, ref SessionRef) (Key, snapshot, error) {
	key, err := ref.target()
	if err != nil {
		return key, snapshot{}, err
	}
	found, err := s.sessions.read(ctx, query{session: key})
	if err == nil && !found.session.Exists() {
		err = ErrNoSuchSession
	}
	return key, found, err
}

// EndSession ends a session and tells its clients. It works on one whose record
// cannot be read.
func (s *Server) EndSession(ctx context.Context, ref SessionRef) error {
	key, err := ref.target()
	if err != nil {
		return err
	}
	ended, err := s.sessions.end(ctx, key, "")
	if !ended {
		return cmp.Or(err, ErrNoSuchSession)
	}
	s.audit(ctx, AuditEvent{Kind: AuditRemoval, Session: ref, Reason: "end session"})
	return nil
}

// Refresh tells the target's clients to list again. Call it when data that a
// when= method reads has changed outside their own calls.
func (s *Server) Refresh(ctx context.Context, target Target) error {
	key, err := s.keyOf(ctx, target)
	if err != nil {
		return err
	}
	return s.sessions.publish(ctx, notify.Event{Key: notify.Key(key), Changed: policy.AllLists})
}

// ResourceUpdated tells those of the target's clients that have subscribed to a
// URI, and can still see its resource, to read it again.
func (s *Server) ResourceUpdated(ctx context.Context, target Target, uri string) error {
	key, err := s.keyOf(ctx, target)
	if err != nil {
		return err
	}
	resource, _ := s.catalog.Load().Resolve(uri)
	if resource == nil {
		return fmt.Errorf("this server has no resource %q", uri)
	}
	return s.sessions.publish(ctx, notify.Event{Key: notify.Key(key), Updated: seal.Digest(uri)})
}

// RevokeTools takes tools from the target until [Server.RestoreTools] gives them
// back, and tells the clients that could see them. If the store fails, the error says
// so; the server then enforces the revocation itself until it can be stored.
func (s *Server) RevokeTools(ctx context.Context, target Target, names ...ToolName) error {
	return s.moveRevocation(ctx, target, policy.Revoke, policy.RevokeForCaller, names)
}

// RestoreTools lifts the target's own revocations of the tools; [AllTools] lifts
// all of them, and a lockdown. It switches nothing on.
func (s *Server) RestoreTools(ctx context.Context, target Target, names ...ToolName) error {
	return s.moveRevocation(ctx, target, policy.Restore, policy.RestoreForCaller, names)
}

func (s *Server) moveRevocation(ctx context.Context, target Target, forSession, forCaller policy.ChangeKind, names []ToolName) error {
	catalog := s.catalog.Load()
	key, errTarget := s.keyOf(ctx, target)
	kind := forSession
	if key.Session == "" {
		kind = forCaller
	}
	change, errNames := catalog.NewChange(kind, names)
	if len(names) == 0 {
		errNames = errors.New("name at least one tool, or AllTools")
	}
	if err := errors.Join(errTarget, errNames); err != nil {
		return err
	}
	err := s.storeRevocation(ctx, key, change)
	if err != nil && (change.Grants() || errors.Is(err, ErrNoSuchSession) || errors.Is(err, policy.ErrUnreadable)) {
		return err
	}
	stored := err == nil || s.sessions.owe(ctx, key, false, []policy.Change{change})
	e := changeEvent("", change, stored)
	e.Session = key.ref()
	e.Caller, _ = target.(Identity)
	s.audit(ctx, e)
	if !stored {
		return fmt.Errorf("the revocation is not stored yet; this server enforces it, and stores it when it can: %w", err)
	}
	return nil
}

// storeRevocation stores a revocation or its lifting.
func (s *Server) storeRevocation(ctx context.Context, key Key, change policy.Change) error {
	catalog := s.catalog.Load()
	revoked := (*policy.State).RevokedForSession
	if key.Session == "" {
		revoked = (*policy.State).RevokedForCaller
	}
	// A revocation that is stored late would undo a lifting that came after it.
	if err := s.sessions.settle(ctx, key); err != nil {
		return err
	}
	found, err := s.sessions.readStored(ctx, query{session: key})
	if err != nil {
		return err
	}
	offered := terms.Terms{Restricts: change.Revokes()}
	_, err = s.sessions.update(ctx, key, found.session, offered, func(current *policy.State) (*policy.State, []notify.Event, error) {
		if key.Session != "" && !current.Exists() {
			return nil, nil, ErrNoSuchSession
		}
		next := current.Advance([]policy.Change{change}, nil)
		for _, name := range change.Tools {
			t := catalog.Named(name)
			if t != nil && change.Grants() && revoked(next, t) {
				return nil, nil, fmt.Errorf("%s is revoked through a group or AllTools; restore that", name)
			}
		}
		return next, []notify.Event{{Key: notify.Key(key), Flipped: catalog.Flipped(current, next, revoked)}}, nil
	})
	return err
}
