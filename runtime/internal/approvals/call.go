package approvals

// What a request is to the call that makes it.

import (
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

// Explain turns an error of the desk's into the refusal of a call, unless it is the store's.
func Explain(t *policy.Tool, err error) error {
	switch {
	case errors.Is(err, ErrGone):
		return reasons.NotRun(reasons.CannotApprove, t, "its request for approval has lapsed, or another call has used it")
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
