package task

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/elicit"
	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
	"github.com/nitrogen/nitrogen/runtime/internal/transport"
	"github.com/nitrogen/nitrogen/runtime/kv"
)

const (
	// progressInterval is the least time between two writes of a task's progress.
	progressInterval = 500 * time.Millisecond
	// maxMessage bounds a progress message, in characters.
	maxMessage = 1000
)

// The causes with which a job's context ends.
var (
	errCancelled = fmt.Errorf("%w: its task was cancelled", transport.ErrCancelled)
	errRevoked   = fmt.Errorf("%w: its tool was revoked", transport.ErrCancelled)
	errCutOff    = fmt.Errorf("%w: the server is shutting down", transport.ErrCancelled)
	errGivenUp   = errors.New("the task has been recorded as failed")
	errTooLong   = errors.New("the task has run for too long")
)

// Job is a task that this replica runs.
type Job struct {
	ID, Ref string
	// Local marks the task of a client that ends with the process.
	Local bool
	// These say that the handler has revoked its own tool for its session or its caller, which does not stop it.
	revokedForSession, revokedForCaller atomic.Bool

	manager *Manager
	call    Call
	ctx     context.Context
	cancel  context.CancelCauseFunc
	// held is nil if no other process has the store.
	held *storage.Claim
	// listed is the caller's list of running tasks, as the job last saw it. A job that begins beside others does not keep it:
	// they will have changed it before it is needed, and a copy for each would grow as the square of their number.
	listed storage.Records
	// over says that the task's end is recorded, or is being recorded, without its handler's word.
	over atomic.Bool
	// progressed has a value while there is progress to store, and done is closed when the job has left its manager.
	progressed, done chan struct{}
	// stopClock ends the time limit, and finishing says that the job is recording its own end.
	stopClock func()
	finishing atomic.Bool
	// asked counts the rounds that have asked.
	asked int

	mu       sync.Mutex
	progress *Progress
	labels   policy.Set[string]
	// known is the record as the job last saw it.
	known stored
}

// Start records a task, and returns the job, which must be finished. If the same call has
// just begun one, it returns that one's id instead. The job's context derives from ctx.
func (m *Manager) Start(ctx context.Context, call Call, local bool) (_ *Job, other string, _ error) {
	j := &Job{
		ID: newID(call.Session.Key.Caller == ""), Local: local, manager: m, call: call, progressed: make(chan struct{}, 1), done: make(chan struct{}),
	}
	j.Ref, j.labels = Ref(j.ID), j.labels.With(call.Tool.Taints...)
	j.call.Records = storage.Records{} // the job reads for itself
	if err := j.create(ctx); err != nil {
		return nil, "", err
	}
	err := m.add(j)
	if err == nil {
		other, err = j.list(ctx, call.Records)
	}
	if err != nil || other != "" {
		// If the record stays, it counts as the task of a replica that has died, and nobody has its id.
		_ = m.Store.Write(ctx, kv.Txn{Writes: []kv.Write{{Key: recordKey(j.Ref)}}, Priority: kv.Essential})
		j.leave(false)
		return nil, other, err
	}
	return j, "", nil
}

// create stores the job's record, with the claim that makes it count as alive on other replicas.
func (j *Job) create(ctx context.Context) error {
	origin, err := seal.Encrypt([]byte(j.ID), "origin", j.call.origin())
	if err != nil {
		return err
	}
	now, store := time.Now(), j.manager.Store
	r := record{
		Tool: j.call.Tool.Name, Reader: j.call.reader(), Status: Working, Created: now, Updated: now,
		Labels: j.labels, Needs: j.call.Needs, SealedOrigin: origin,
	}
	txn, err := r.put(j.Ref)
	txn.Events = nil // nobody waits yet
	if j.manager.Shared {
		j.held = store.NewClaim(claimKey(j.Ref))
		txn.Writes = append(txn.Writes, j.held.Put())
	}
	created, err := store.Update(ctx, storage.Absent(keysOf(j.Ref)...), func(storage.Records) (kv.Txn, error) { return txn, err })
	if errors.Is(err, kv.ErrFull) {
		return policy.NotRun(policy.TooManyTasks, j.call.Tool, "the server has no room for more tasks; try again later")
	}
	if err != nil {
		return err
	}
	if j.held != nil {
		ctx = j.held.Hold(ctx, created.Item(claimKey(j.Ref)))
	}
	j.known = stored{j.Ref, created}
	ctx, j.stopClock = context.WithTimeoutCause(ctx, MaxDuration, errTooLong)
	j.ctx, j.cancel = context.WithCancelCause(ctx)
	return nil
}

// add makes a job count as alive on this replica. It does so even if it returns a refusal.
func (m *Manager) add(j *Job) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.jobs == nil {
		m.jobs = map[string]*Job{}
	}
	m.jobs[j.Ref] = j
	if len(m.jobs) > maxPerReplica {
		return policy.NotRun(policy.TooManyTasks, j.call.Tool, fmt.Sprintf(
			"the server has %d tasks running, which is its limit; try again later", maxPerReplica))
	}
	return nil
}

// leave makes the job count as dead. If its end is recorded everywhere,
// nobody will ask, and its claim is left to expire.
func (j *Job) leave(isRecorded bool) {
	m := j.manager
	m.mu.Lock()
	hasLeft := m.jobs[j.Ref] == nil
	delete(m.jobs, j.Ref)
	m.mu.Unlock()
	if hasLeft {
		return
	}
	j.stopClock()
	if j.held != nil && isRecorded {
		j.held.Abandon()
	} else if j.held != nil {
		j.held.Release()
	}
	close(j.done)
}

// Context ends when the task is to stop.
func (j *Job) Context() context.Context { return j.ctx }

// Cancel stops the task, as its client's cancellation does.
func (j *Job) Cancel() { j.cancel(errCancelled) }

// Stopped reports whether the task has been told to stop, or given up on. It is false for a nil job.
func (j *Job) Stopped() bool { return j != nil && (j.Lost() || j.ctx.Err() != nil) }

// Lost reports whether the task may have been recorded as failed. It is false for a nil job.
func (j *Job) Lost() bool { return j != nil && (j.over.Load() || j.held.Lost()) }

// Progress notes a report of the handler's. One that is no further than the last is dropped.
func (j *Job) Progress(done, total float64, message string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if sum := done + total; math.IsNaN(sum) || math.IsInf(sum, 0) || j.progress != nil && done <= j.progress.Done {
		return
	}
	j.progress = &Progress{Done: done, Total: max(total, 0), Message: fmt.Sprintf("%.*s", maxMessage, message)}
	select {
	case j.progressed <- struct{}{}:
	default:
	}
}

// Label adds labels to whatever the task says from now on.
func (j *Job) Label(labels []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.labels = j.labels.With(labels...)
}

// NoteOwnRevocation implements [session.Task].
func (j *Job) NoteOwnRevocation(kind policy.ChangeKind) {
	if kind == policy.RevokeForCaller {
		j.revokedForCaller.Store(true)
	} else {
		j.revokedForSession.Store(true)
	}
}

func (j *Job) said() (*Progress, policy.Set[string]) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.progress, j.labels
}

// store edits the task's record, and brings its progress and labels up to date.
func (j *Job) store(edit func(*record, *body)) error {
	j.mu.Lock()
	known := j.known
	j.mu.Unlock()
	_, edited, err := j.manager.update(j.ctx, &known, func(r *record) error {
		return r.editBody(j.ID, func(b *body) {
			b.Progress, r.Labels = j.said()
			edit(r, b)
		})
	})
	j.mu.Lock()
	j.known = known
	j.mu.Unlock()
	if err == nil && !edited {
		return errGivenUp
	}
	return err
}

// Watch stores the job's progress, and stops it when it is cancelled or its
// tool is revoked. It returns when the job is over.
func (j *Job) Watch() {
	own := j.call.Session.Key
	changed, stop := j.manager.Hub.Subscribe(j.Ref, notify.Everyone, notify.Key{Caller: own.Caller}, own)
	defer stop()
	ticker := time.NewTicker(recheckInterval)
	defer ticker.Stop()
	j.check() // for what came before the subscription
	progressed, rested := j.progressed, (<-chan time.Time)(nil)
	for {
		select {
		case <-j.done:
			return
		case <-j.ctx.Done():
			j.giveUpOnHandler()
			return
		case <-progressed:
			_ = j.store(func(*record, *body) {}) // the next report makes up for one that is lost
			progressed, rested = nil, time.After(progressInterval)
		case <-rested:
			progressed, rested = j.progressed, nil
		case <-changed:
			j.check()
		case <-ticker.C:
			j.check()
		}
	}
}

func (j *Job) check() {
	if j.finishing.Load() {
		return
	}
	found, errSession := j.manager.Sessions.Read(j.ctx, session.Query{Session: j.call.Session.Key, Also: keysOf(j.Ref)})
	own, err := j.manager.Store.Reuse(j.ctx, found.Records, keysOf(j.Ref)...)
	r, errRecord := stored{j.Ref, own}.record()
	switch {
	case err == nil && errRecord == nil && !r.Status.Running():
		j.over.Store(true)
		j.cancel(errGivenUp)
	case r.Cancel:
		j.cancel(errCancelled)
	case errSession == nil && j.isRevokedIn(found):
		j.cancel(errRevoked)
	}
}

func (j *Job) isRevokedIn(found session.Snapshot) bool {
	t := j.call.Tool
	return found.Session.RevokedForSession(t) && !j.revokedForSession.Load() ||
		found.Session.RevokedForCaller(t) && !j.revokedForCaller.Load() ||
		found.Everyone.Caller.Revoked.Covers(t)
}

// giveUpOnHandler waits for a job that has been told to stop. One that has not by the end of its time is failed.
func (j *Job) giveUpOnHandler() {
	deadline, _ := j.ctx.Deadline()
	timer := time.NewTimer(time.Until(deadline) + time.Minute)
	defer timer.Stop()
	select {
	case <-j.done:
	case <-timer.C:
		j.fail("did not finish: it ignores being stopped")
	}
}

// Ask has the task wait for the answers to a round's questions.
func (j *Job) Ask(questions mcp.InputRequests) (mcp.InputResponses, error) {
	if len(questions) == 0 {
		return nil, errors.New("it asks to be called again later")
	}
	// No key may be used twice in one task.
	j.asked++
	suffix := "." + strconv.Itoa(j.asked)
	open := mcp.InputRequests{}
	for key, question := range questions {
		open[key+suffix] = question
	}
	err := j.retry(func() error {
		return j.store(func(r *record, b *body) { r.Status, b.Questions, b.Answers = InputRequired, open, nil })
	})
	if err != nil {
		return nil, errors.New("its question could not be stored")
	}
	var answered mcp.InputResponses
	j.manager.Hub.Until(j.ctx, j.Ref, elicit.Timeout, recheckInterval, func() bool {
		s, err := j.manager.Get(j.ctx, j.ID, j.call.reader())
		if err == nil && s.Status == Working {
			answered = s.Answers
		}
		return answered != nil
	})
	if answered == nil || j.ctx.Err() != nil {
		return nil, errors.New("its question got no answer")
	}
	answers := mcp.InputResponses{}
	for key := range questions {
		answers[key] = answered[key+suffix]
	}
	return answers, nil
}

// ShowLink tells whoever reads the task of the consent page on which it waits or, for "", that it no longer does.
func (j *Job) ShowLink(link string) error {
	return j.retry(func() error { return j.store(func(_ *record, b *body) { b.Link = link }) })
}
