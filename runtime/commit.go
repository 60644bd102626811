package runtime

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// commit ends a handler's run: it picks the changes that its outcome allows.
func (c *call) commit(ctx context.Context, o outcome) outcome {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.faulted != nil {
		o = o.notice("misused its session", fmt.Sprintf("%s ran, but failed and granted nothing: %v.", c.tool, c.faulted))
	}
	changes := slices.Concat(c.tool.declared, c.changes)
	if o.asks() {
		changes, c.quiet = removals(c.changes), !c.request.modern
	} else if !o.succeeded || c.faulted != nil {
		changes = slices.Concat(c.tool.onError, removals(c.changes))
	}
	return c.store(ctx, o, changes)
}

// store makes the call's last write, sends one notification for each list that
// has changed, and adds to the outcome whatever could not be done.
func (c *call) store(ctx context.Context, o outcome, changes []change) outcome {
	r, name := c.request, c.tool.Name
	defer func() { c.returned, c.quiet, r.peer = true, false, nil }()
	if len(changes) == 0 && c.seen == c.origin.state && (len(r.catalog.conditional) == 0 || c.tool.readOnly()) {
		return o
	}

	r.checkPeer()
	err := c.write(ctx, changes, true)
	if err == nil && !c.quiet {
		c.server.tellPeer(r, c.changed)
		c.changed = 0
	}
	switch {
	case err != nil && len(changes) == 0:
		c.server.log.Error("streams not told of a change", "tool", name, "error", err)
	case err != nil:
		c.server.log.Error("session not updated after a call", "tool", name, "error", err)
		return o.notice("session not updated", c.tool.String()+" ran, but the session was not updated: the session store failed.")
	case c.dropped != "" && slices.ContainsFunc(changes, change.grants):
		c.server.log.Warn("grants dropped", "tool", name, "reason", c.dropped)
		return o.notice("grants dropped", fmt.Sprintf("%s ran, but its grants were dropped: %s.", c.tool, c.dropped))
	}
	return o
}

func (c *call) takeChanged() (changed lists) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed, c.changed = c.changed, 0
	return changed
}

// write applies changes in one atomic update, leaving out the grants if the
// call has been overtaken. The call's last write also tells the session's
// streams of the lists that this or an earlier write changed.
func (c *call) write(ctx context.Context, changes []change, last bool) error {
	r, catalog := c.request, c.request.catalog
	var (
		applied []change
		dropped string
		changed lists
		after   facts
	)
	affected := catalog.affected(changes)
	stored, err := c.server.update(ctx, r.key, c.seen, func(current *state) (*state, events, error) {
		applied, dropped = changes, c.dropped
		if why := current.overtaken(c.seen, c.tool); why != "" {
			dropped = cmp.Or(dropped, why+" while it was running")
		}
		next := r.advance(current, changes, affected)
		if !next.valuesFit() {
			dropped = cmp.Or(dropped, errValuesTooLarge.Error())
		}
		if dropped != "" {
			applied = removals(changes)
			next = r.advance(current, applied, affected)
		}

		before := r.facts
		if after, before.state = before, current; last {
			after = c.server.factsAt(ctx, r, next)
		}
		after.state = next
		if changed = c.changed | catalog.differ(affected, before, after); !last || c.quiet {
			return next, c.events(current, next, 0), nil
		}
		return next, c.events(current, next, changed), nil
	})
	if err != nil {
		return err
	}
	c.seen, c.dropped, c.changed = stored, dropped, changed
	if c.noteChanges(after); len(applied) > 0 && c.server.handles && stored.exists() {
		c.notes.Handle = r.handle
	}
	for _, ch := range applied {
		c.server.audit(ctx, ch.describe(r.event("", c.tool.Name, "")))
	}
	return nil
}

// advance is state.advance, except that if a named session has ended, the
// changes go to the one that follows it.
func (r *request) advance(current *state, changes []change, affected []*tool) *state {
	if !current.exists() && r.named && len(changes) > 0 {
		current = current.clone()
		current.session = newSessionRecord()
	}
	return current.advance(changes, affected)
}

// events returns the events of a write.
func (c *call) events(current, next *state, changed lists) (all events) {
	r := c.request
	if len(next.caller.Revoked) > len(current.caller.Revoked) {
		all = append(all, event{Key: r.who.key(), Flipped: r.catalog.flipped(current, next, callerRevokes), Except: r.key})
	}
	if changed != 0 && r.key != (Key{}) {
		all = append(all, r.changeEvent(changed, next.session.ID))
	}
	return all
}
