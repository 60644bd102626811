package runtime

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
)

// commit stores a finished call's changes, sends the one notification if the
// visible set changed, and adds to the result whatever could not be done.
func (c *call) commit(ctx context.Context, result *mcp.CallToolResult, succeeded bool) *mcp.CallToolResult {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.returned = true
	name := c.tool.Name

	changes := slices.Concat(c.tool.declared, c.changes)
	if !succeeded || c.faulted != nil {
		changes = removals(c.changes)
	}
	if c.faulted != nil {
		result = withNotice(result, fmt.Sprintf("Tool '%s' ran, but failed and granted nothing: %v.", name, c.faulted))
	}
	if len(changes) == 0 && !c.visibleChanged {
		return result
	}

	peer := c.request.peer
	if peer != nil && !peer.connected() {
		peer, c.request.peer = nil, nil // its other streams get the notification instead
	}
	err := c.write(ctx, changes, true)
	if c.visibleChanged && peer != nil {
		peer.notify(ctx)
	}
	switch {
	case err != nil:
		c.server.log.Error("session not updated after a call", "tool", name, "error", err)
		return withNotice(result, fmt.Sprintf("Tool '%s' ran, but the session was not updated: the session store failed.", name))
	case c.dropped != "" && slices.ContainsFunc(changes, change.grants):
		c.server.log.Warn("grants dropped", "tool", name, "reason", c.dropped)
		return withNotice(result, fmt.Sprintf("Tool '%s' ran, but its grants were dropped: %s.", name, c.dropped))
	}
	return result
}

// write applies changes to the session in one atomic update, leaving out the
// grants if the call has been overtaken. The call's last write also tells the
// session's streams if this or an earlier write changed the visible set.
func (c *call) write(ctx context.Context, changes []change, last bool) error {
	r, catalog := c.request, c.server.catalog
	var (
		dropped string
		changed bool
	)
	stored, err := c.server.update(ctx, r.key, c.seen, func(current *state) (*state, *event, error) {
		dropped, changed = c.dropped, c.visibleChanged
		if why := current.overtaken(c.seen, c.tool); why != "" {
			dropped = cmp.Or(dropped, why+" while it was running")
		}
		base := current
		if !current.exists() {
			if !r.named() {
				return current, nil, nil
			}
			// The name lives on, so removals go to the session that follows.
			base = current.clone()
			base.session = newSessionRecord()
		}
		next := base.advance(changes, catalog.tools)
		if !next.valuesFit() {
			dropped = cmp.Or(dropped, errValuesTooLarge.Error())
		}
		if dropped != "" {
			next = base.advance(removals(changes), catalog.tools)
		}
		changed = changed || catalog.differ(facts{current}, facts{next})
		if !last || !changed {
			return next, nil, nil
		}
		e := &event{Key: r.key, SessionID: next.session.ID}
		if r.peer != nil {
			e.Told = r.client()
		}
		return next, e, nil
	})
	if err == nil {
		c.seen, c.dropped, c.visibleChanged = stored, dropped, changed
	}
	return err
}
