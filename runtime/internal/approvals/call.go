package approvals

// What a request is to the call that makes it.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nitrogen/nitrogen/internal/span"
	"github.com/nitrogen/nitrogen/runtime/internal/dialogue"
	"github.com/nitrogen/nitrogen/runtime/internal/identity"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/reasons"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// Describe returns the details of a call. asker is zero for a guest, who is refused.
func Describe(asker identity.Identity, client string, t *policy.Tool, sent json.RawMessage) (Details, error) {
	if asker.Subject == "" {
		return Details{}, reasons.NotRun(reasons.CannotApprove, t, "it needs a second person's approval, which only a verified caller can ask for")
	}
	about := Details{Tool: t.Name, Asker: asker, Client: client, Arguments: json.RawMessage(t.InputSchema.Normal(sent))}
	arguments, err := t.InputSchema.Effective(sent)
	if err == nil {
		about.Summary, err = dialogue.Summarise(asker.Subject, t, arguments)
	}
	if err != nil {
		return Details{}, reasons.NotRun(reasons.CannotApprove, t, err)
	}
	return about, nil
}

// postTimeout bounds the announcing of a request.
const postTimeout = 10 * time.Second

// Submit returns the id of a call's request. found is what [Desk.Find] gave; if that is nil, the request is made.
// It is announced at least once, even if the call that made it was cut short before it could do that.
func (d *Desk) Submit(ctx context.Context, t *policy.Tool, about Details, found *Request, confirmed bool) (string, error) {
	isNew := false
	if found == nil {
		made, madeHere, err := d.ask(ctx, about, t.Approval.Role, cmp.Or(t.Approval.Within, DefaultWithin), confirmed)
		if err != nil {
			return "", err
		}
		found, isNew = &made, madeHere
	}
	if isNew || !found.Posted && time.Since(found.Made) > postTimeout {
		d.post(ctx, t, Open{*found, about})
	}
	return found.ID, nil
}

func (d *Desk) post(ctx context.Context, t *policy.Tool, o Open) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), postTimeout)
	defer cancel()
	d.tellApprovers(ctx, o.Role)
	time.AfterFunc(time.Until(o.Expires), func() { d.tellApprovers(d.Stopped, o.Role) })
	d.Post(ctx, t, o)
	// If this fails, a later call announces it once more.
	_ = d.update(ctx, func(all *docket) error {
		if r := all.withID(o.ID); r != nil {
			r.Posted = true
		}
		return nil
	})
}

// Explain turns an error of the desk's into the refusal of a call, unless it is the store's.
func Explain(t *policy.Tool, err error) error {
	switch {
	case errors.Is(err, ErrGone):
		return reasons.NotRun(reasons.CannotApprove, t, "its request for approval has lapsed, or another call has used it or was denied")
	case errors.Is(err, ErrTooMany), errors.Is(err, ErrNoRoom):
		return reasons.NotRun(reasons.CannotApprove, t, err)
	}
	return err
}

// StillWaiting returns the reply to a call whose request has yet to be decided.
func (r Request) StillWaiting(t *policy.Tool) wire.Outcome {
	o := wire.ToolError(fmt.Sprintf(
		"%s was not run yet: it waits for someone else, with the role %s, to approve request %s, which lapses in %s. "+
			"Repeat the call with the same arguments to go on waiting, or once it is approved.",
		t, r.Role, r.ID, span.Text(span.RoundUp(time.Until(r.Expires)))))
	o.Result.EnsureResultMeta().SetMetaField("nitrogen/approval", r.ID)
	return o
}

// TellDenied returns the refusal of a call whose request was denied. That is told once.
func (d *Desk) TellDenied(ctx context.Context, t *policy.Tool, id string) error {
	_, _ = d.Take(ctx, id) // if it stays, the next call is denied too
	return reasons.Refuse(reasons.Denied, "%s was not run: request %s was denied. Do not ask again unless the user says so.", t, id)
}
