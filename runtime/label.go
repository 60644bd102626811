package runtime

// Text can reach the model although no handler has run: an error of before=, a completion, another
// session's task. Its labels are stored first, and if they cannot be, the text is not sent.

import (
	"context"
	"errors"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
)

// label gives the request's session labels, ahead of text that comes from the tool t.
func (c *call) label(ctx context.Context, t *policy.Tool, labels []string) error {
	view := c.request.view
	if len(labels) == 0 {
		return nil
	}
	if err := view.Begin(ctx); err != nil {
		return err
	}
	l := session.NewWriter(view, t)
	err := l.Taint(ctx, labels)
	if errors.Is(err, ErrNoSuchSession) {
		return policy.NotRun(policy.UnknownSession, t, "its session has ended")
	}
	c.noteLabels(ctx, l)
	return err
}

// noteLabels takes in what a writer other than the handler's has stored, for the reply and the
// notifications. The call's view stays as it is, since only checkSession may move that.
func (c *call) noteLabels(ctx context.Context, l *session.Writer) {
	if l.Labels() == nil {
		return
	}
	c.labels = c.labels.With(l.Labels()...)
	done, _ := l.Commit(ctx, nil, c.listChanges, false) // with no changes, it stores nothing
	c.listChanges = done.ListChanges
	c.notes.NoteChanges(l.View.Catalog, c.request.sender.host, *l.Baseline(), done.After.Facts)
}

// speaking returns the context of a method whose words may be sent. Such a method cannot
// change the session, but it can label it.
func (c *call) speaking(ctx context.Context) *ExecutionContext {
	l := session.NewWriter(c.request.view, c.tool)
	l.ReadOnly, l.MaySend, l.Task = true, true, c.request.task()
	return &ExecutionContext{ctx: ctx, sender: &c.request.sender, writer: l, fields: &c.fields}
}

// endSpeaking follows the run of a method from [call.speaking]. If it returns
// an error, that must take the place of the method's words.
func (c *call) endSpeaking(ctx context.Context, method *ExecutionContext) error {
	_, fault := method.writer.Pending.Close()
	c.noteLabels(ctx, method.writer)
	if method.writer.Withholds() {
		return Errorf("%s was not run: the session could not be labelled.", c.tool)
	}
	return fault
}

// labelsOfWords returns the labels that go with what the call says to someone else: its arguments and its description.
func (c *call) labelsOfWords() policy.Set[string] {
	view := &c.request.view
	labels := view.Catalog.LabelsOf(view.Facts).With(c.labels...)
	if c.intent.Description != "" {
		labels = labels.With(c.tool.Taints...)
	}
	return labels
}

// labelReader gives labels to the session of the tool call that ctx belongs to, if there is one, ahead of
// text that comes from another session. A when= or waive= method gets none, since it sends nothing.
func labelReader(ctx context.Context, labels []string) error {
	e := FromContext(ctx)
	if e == nil || len(labels) == 0 || !e.writer.MayTaint() {
		return nil
	}
	return e.Taint(labels...)
}
