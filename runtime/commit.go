package runtime

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// commit stores a finished call's changes, sends the one notification if the
// visible set changed, and adds to the outcome whatever could not be done.
func (c *call) commit(ctx context.Context, o outcome) outcome {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, name := c.request, c.tool.Name
	defer func() { c.returned, c.visibleChanged, r.peer = true, false, nil }()

	changes := slices.Concat(c.tool.declared, c.changes)
	if !o.succeeded || c.faulted != nil {
		if changes = removals(c.changes); !o.result.NeedsInput() {
			changes = slices.Concat(c.tool.onError, changes)
		}
	}
	if c.faulted != nil {
		o = o.notice("misused its session", fmt.Sprintf("Tool '%s' ran, but failed and granted nothing: %v.", name, c.faulted))
	}
	if len(changes) == 0 && !c.visibleChanged && (len(r.catalog.conditional) == 0 || c.tool.readOnly()) {
		return o
	}

	if r.peer != nil && !r.peer.connected() {
		r.peer = nil // its other streams get the notification instead
	}
	err := c.write(ctx, changes, true)
	if c.visibleChanged && r.peer != nil {
		r.peer.notify(ctx)
	}
	switch {
	case err != nil && len(changes) == 0:
		c.server.log.Error("streams not told of a change", "tool", name, "error", err)
	case err != nil:
		c.server.log.Error("session not updated after a call", "tool", name, "error", err)
		return o.notice("session not updated", fmt.Sprintf("Tool '%s' ran, but the session was not updated: the session store failed.", name))
	case c.dropped != "" && slices.ContainsFunc(changes, change.grants):
		c.server.log.Warn("grants dropped", "tool", name, "reason", c.dropped)
		return o.notice("grants dropped", fmt.Sprintf("Tool '%s' ran, but its grants were dropped: %s.", name, c.dropped))
	}
	return o
}

// write applies changes in one atomic update, leaving out the grants if the
// call has been overtaken. The call's last write also tells the session's
// streams if this or an earlier write changed the visible set.
func (c *call) write(ctx context.Context, changes []change, last bool) error {
	r, catalog := c.request, c.request.catalog
	var (
		applied []change
		dropped string
		changed bool
	)
	stored, err := c.server.update(ctx, r.key, c.seen, func(current *state) (*state, events, error) {
		applied, dropped = changes, c.dropped
		if why := current.overtaken(c.seen, c.tool); why != "" {
			dropped = cmp.Or(dropped, why+" while it was running")
		}
		next := r.advance(current, changes)
		if !next.valuesFit() {
			dropped = cmp.Or(dropped, errValuesTooLarge.Error())
		}
		if dropped != "" {
			applied = removals(changes)
			next = r.advance(current, applied)
		}

		before, after := r.facts, r.facts
		if before.state, after.state = current, next; last {
			after = c.server.factsAt(ctx, r, next)
		}
		changed = c.visibleChanged || catalog.differ(before, after)
		return next, c.announce(current, next, last && changed), nil
	})
	if err != nil {
		return err
	}
	c.seen, c.dropped, c.visibleChanged = stored, dropped, changed
	for _, ch := range applied {
		c.server.audit(ctx, ch.describe(r.event("", c.tool.Name, "")))
	}
	return nil
}

// advance is state.advance, except that if a named session has ended, the
// changes go to the one that follows it.
func (r *request) advance(current *state, changes []change) *state {
	if !current.exists() && r.named && len(changes) > 0 {
		current = current.clone()
		current.session = newSessionRecord()
	}
	return current.advance(changes, r.catalog.tools)
}

// announce returns the events of a write.
func (c *call) announce(current, next *state, changed bool) (all events) {
	r := c.request
	if len(next.caller.Revoked) > len(current.caller.Revoked) {
		all = append(all, event{Key: r.who.key(), Flipped: r.catalog.flipped(current, next, callerRevokes), Except: r.key})
	}
	if changed && r.key != (Key{}) {
		e := event{Key: r.key, Changed: true, SessionID: next.session.ID}
		if r.peer != nil {
			e.Told = r.client
		}
		all = append(all, e)
	}
	return all
}
