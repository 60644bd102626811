package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/budget"
	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
	"github.com/nitrogen/nitrogen/runtime/internal/terms"
)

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

// ClearLimits forgets what has been counted against the rates and budgets of an [Identity] or of a
// guest's session. For [Everyone], it forgets those that guests share. The store must be an [OperableStore].
func (s *Server) ClearLimits(ctx context.Context, target Target) error {
	store, errStore := s.operableStore()
	key, errTarget := s.keyOf(ctx, target)
	if err := errors.Join(errStore, errTarget); err != nil {
		return err
	}
	payer := Key{Caller: key.Caller}
	if key == everyoneKey {
		payer = Key{}
	} else if key.Caller == "" {
		payer = key
	}
	_, err := s.accounts.Update(ctx, budget.Key(notify.Key(payer)), func(*budget.Account) (time.Duration, error) { return 0, nil })
	for _, t := range s.catalog.Load().All() {
		if t.Rate.Calls > 0 && err == nil {
			bounded, cancel := storeContext(ctx)
			err = store.ClearRate(bounded, payer, rateName(t))
			cancel()
		}
	}
	if err == nil {
		e := AuditEvent{Kind: AuditGrant, Session: key.ref(), Reason: "clear limits"}
		e.Caller, _ = target.(Identity)
		s.audit(ctx, e)
	}
	return err
}

func (s *Server) operableStore() (OperableStore, error) {
	store, isOperable := s.config.store.(OperableStore)
	if !isOperable {
		return nil, fmt.Errorf("the store, a %T, does not implement runtime.OperableStore", s.config.store)
	}
	return store, nil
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
	if role, isRole := target.(Role); isRole && role != "" {
		return s.sessions.publish(ctx, notify.Event{Key: notify.Everyone, Changed: policy.AllLists, Role: string(role)})
	}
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
