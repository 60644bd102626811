package runtime

// A call whose question is on a page. The question holds the call's state, so the call goes on as a repeat of itself would.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/internal/inert"
	"github.com/nitrogen/nitrogen/runtime/internal/elicit"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/question"
	"github.com/nitrogen/nitrogen/runtime/internal/schema"
	"github.com/nitrogen/nitrogen/runtime/internal/wire"
	"github.com/nitrogen/nitrogen/runtime/kv"
)

// askedOnPage is the outcome of a round that has posted its question, and is to wait for the answer.
var askedOnPage = new(outcome)

// followPages takes a call through any questions that it has on pages. It returns its last round, and how that ended.
func (c *call) followPages(ctx context.Context, o *outcome) (*call, *outcome) {
	for o == askedOnPage {
		if refusal := c.checkSession(ctx, readAgain); refusal != nil {
			return c, refusal
		}
		in := c.in
		in.MultiRoundTripParams = mcp.MultiRoundTripParams{}
		next := c.request.newCall(in, c.listChanges)
		next.notes = c.notes
		c, o = next, next.perform(ctx)
	}
	return c, o
}

// postQuestion ends a round by putting its confirmation on a page. soFar is the call's state.
func (c *call) postQuestion(ctx context.Context, asked *elicit.Confirmation, questions mcp.InputRequests, soFar elicit.State) *outcome {
	r := c.request
	if local := r.sender.local; local != nil && local.pages.check() == nil {
		local.pages.isUsed.Store(true)
	}
	list, via := r.postedQuestions()
	details, err := c.detailsOf(asked, questions, soFar)
	if err := cmp.Or(err, r.server.hub.Watch(ctx)); err != nil {
		return c.refuseIf(ctx, err)
	}
	id, isNew, err := list.Post(ctx, question.Question{Tool: c.tool.Name, For: c.intent.Fingerprint.Undescribed(), Task: r.taskRef()}, details)
	switch {
	case errors.Is(err, question.ErrTooLarge):
		return c.refuseIf(ctx, policy.NotRun(policy.TooLongToShow, c.tool, err))
	case errors.Is(err, question.ErrTooMany), errors.Is(err, kv.ErrFull):
		return c.refuseIf(ctx, policy.NotRun(policy.CannotAsk, c.tool, "the user must confirm it, and too many questions already wait on their page; ask them to answer those"))
	case err != nil:
		return c.refuseIf(ctx, err)
	case !isNew:
		return askedOnPage
	case via == viaConsentPage:
		return c.giveLink(ctx, r.server.linkTo(id))
	}
	if err := r.sender.local.pages.open(ctx, id); err != nil {
		_, _ = list.Take(ctx, id) // if it stays, it expires
		return c.refuseUnshown(ctx, err)
	}
	return askedOnPage
}

func (c *call) detailsOf(asked *elicit.Confirmation, questions mcp.InputRequests, soFar elicit.State) (details question.Details, err error) {
	r := c.request
	details = question.Details{
		Confirmation: *asked, Again: c.changed, Session: r.view.Facts.State.Session.ID,
		Client: cmp.Or(r.sender.host.Title, r.sender.Owner.Client, wire.Clip(r.profile().Name)),
	}
	if asked.Message == "" {
		details.Description = c.intent.Description
		details.Arguments, details.Order = json.RawMessage(schema.Spell(c.intent.Shown())), c.tool.InputSchema.Properties()
	}
	details.State, err = soFar.Asking(questions)
	return details, err
}

func (c *call) refuseUnshown(ctx context.Context, cause error) *outcome {
	return c.refuseIf(ctx, policy.NotRun(policy.CannotAsk, c.tool, fmt.Sprintf(
		"the user must confirm it, this client cannot ask them, and no page could be opened, because %v (the user can name another browser in $BROWSER)", cause)))
}

// giveLink ends a round with the link to its question. The person cannot answer before they have that, so the call does not wait.
func (c *call) giveLink(ctx context.Context, link string) *outcome {
	r := c.request
	invitation := mcp.InputRequests{elicit.LinkKey: mcp.NewElicitationInputRequest(mcp.ElicitationParams{
		Mode: mcp.ElicitationModeURL, URL: link, Message: "Open this page to allow or deny " + inert.Text(c.tool.ListedName()) + ".",
	})}
	switch {
	case c.round.CanAsk(invitation) == nil:
		o := &outcome{Outcome: wire.Questions(invitation, "")}
		state := elicit.State{Link: true, Unpaid: true, For: c.intent.Fingerprint}
		return cmp.Or(c.refuseIf(ctx, c.elicitation().Suspend(ctx, state, o.Result, c.notes)), o)
	case r.job != nil:
		return cmp.Or(c.refuseIf(ctx, r.job.ShowLink(link)), askedOnPage)
	}
	return c.stillOnPage(link)
}

// stillOnPage returns the outcome of a call whose question has yet to be answered. link is empty for the local page.
func (c *call) stillOnPage(link string) *outcome {
	text := fmt.Sprintf("%s was not run yet: it waits for the user to allow or deny it, on a page that has opened in their browser. "+
		"Ask them to answer there, and then repeat the call with the same arguments.", c.tool)
	if link != "" {
		text = fmt.Sprintf("%s was not run yet: the user must allow it on a page, where they sign in. "+
			"Show them this link, and then repeat the call with the same arguments: %s", c.tool, link)
	}
	return &outcome{Outcome: wire.ToolError(text).WithLink(link), reason: policy.AwaitingYes}
}

// openQuestions returns the request's questions whose calls can still go on.
func (r *request) openQuestions(ctx context.Context) ([]question.Question, error) {
	list, via := r.postedQuestions()
	if via == "" {
		return nil, nil
	}
	all, err := list.Read(ctx, r.view.Records)
	return slices.DeleteFunc(all, func(q question.Question) bool { return !q.IsOpen() || q.Task != r.taskRef() }), err
}

// questionAmong returns the one that is for the call, or nil.
func (c *call) questionAmong(open []question.Question) *question.Question {
	now := c.intent.Fingerprint.Undescribed()
	for i, q := range open {
		if q.For == now {
			return &open[i]
		}
		if q.For.Call == now.Call {
			c.changed = now.ChangeFrom(q.For)
		}
	}
	return nil
}

// awaitPage waits for the answer to the call's question. With that and the question's state, the call starts over.
func (c *call) awaitPage(ctx context.Context, q question.Question) *outcome {
	r := c.request
	list, via := r.postedQuestions()
	if verdict := c.round.Earlier().LinkRefusal(); verdict != "" {
		_, _ = list.Take(ctx, q.ID) // if it stays, it expires
		return c.refuseUnagreed(ctx, verdict)
	}
	if via == viaLocalPage {
		r.sender.local.pages.openAgain(ctx, q)
	}
	wait := r.waitLeft()
	if r.job != nil {
		wait = time.Until(q.Expires)
	}
	q, err := list.Await(ctx, q, wait)
	switch {
	case err != nil:
		return c.refuseIf(ctx, err)
	case q.IsOpen() && (q.IsWaiting() || ctx.Err() != nil) && via == viaLocalPage:
		return c.refuse(ctx, c.stillOnPage(""))
	case q.IsOpen() && (q.IsWaiting() || ctx.Err() != nil):
		return c.refuse(ctx, c.stillOnPage(r.server.linkTo(q.ID)))
	}
	details, err := list.Details(ctx, q)
	if err == nil {
		q, err = list.Take(ctx, q.ID)
	}
	if err == nil && r.job != nil {
		err = r.job.ShowLink("")
	}
	switch {
	case errors.Is(err, question.ErrNotWaiting):
		return c.refuseIf(ctx, policy.NotRun(policy.Unanswered, c.tool, "its question has expired, or another call has taken the answer"))
	case err != nil:
		return c.refuseIf(ctx, err)
	case q.Status == question.Unshown:
		return c.refuseUnshown(ctx, errors.New("the browser failed"))
	}
	// What the person has said of one session's conversation holds for no other.
	isNew := q.IsNew && details.Session == r.view.Facts.State.Session.ID
	*c.round.Earlier() = details.State.AnsweredOnPage(details.Key, q.Status == question.Allowed, isNew, via)
	c.changed = ""
	return startOver
}

// waitLeft returns how much longer the request may wait for people. The time runs from the first wait.
func (r *request) waitLeft() time.Duration {
	if r.waitEnds.IsZero() {
		r.waitEnds = time.Now().Add(r.server.config.taskWait)
	}
	return time.Until(r.waitEnds)
}
