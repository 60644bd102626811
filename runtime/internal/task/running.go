package task

// Each caller has a list of its running tasks. That bounds their number and the size of
// their results, and lets a repeated call join the task that it has already begun.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/nitrogen/nitrogen/runtime/internal/intent"
	"github.com/nitrogen/nitrogen/runtime/internal/limit"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
	"github.com/nitrogen/nitrogen/runtime/internal/session"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
	"github.com/nitrogen/nitrogen/runtime/kv"
)

// Call is a call that is to run as a task.
type Call struct {
	*intent.Intent
	Session session.Name
	// Needs is what its tool has asked of its credentials.
	Needs policy.Requirement
	// Conversation tells a call that has no session from other people's, or is empty.
	Conversation string
	// State is the session's, as the call has found it, and Records is all that it has read.
	State   *policy.State
	Records storage.Records
}

// place tells the call's session from others, from an earlier one of its name, and from itself before a reset.
func (c Call) place() string {
	if !c.Session.Shared() {
		return seal.Digest("conversation", c.Conversation)
	}
	return seal.Digest(c.Session.Key.Session, c.State.Session.ID, strconv.FormatUint(c.State.Session.ResetAt, 10))
}

// joins reports whether the entry's task is running the same call, in the same session. A handler may
// read anything of its request, such as a header, so a call that has no session joins nothing.
func (c Call) joins(e entry) bool {
	return c.Session.Shared() && e.Place == c.place() && e.Call == c.digest("call")
}

func (c Call) reader() string { return c.Session.Readers()[0] }

func (c Call) origin() Origin {
	return Origin{Caller: c.Caller, Client: c.Client, Session: c.Session.Key.Session}
}

// ListKey addresses the running tasks of a session's caller, or else of the
// guest's session. Guests with no session share a list.
func ListKey(name session.Name) kv.Key {
	return kv.Key{Kind: "running", Owner: session.StoreOwner(name.LimitOwner())}
}

func (c Call) digest(purpose string) string {
	f := c.Fingerprint.OfTask()
	return seal.Digest(purpose, c.place(), f.Call, f.Values, f.States)
}

// entryOf returns the entry by which a repeat of the call finds a task.
func (c Call) entryOf(id string) (entry, error) {
	sealed, err := seal.Encrypt([]byte(c.digest("key")), "id", id)
	return entry{Ref: Ref(id), Call: c.digest("call"), Place: c.place(), ID: sealed}, err
}

// running is the stored list.
type running struct {
	Tasks []entry `json:"tasks"`
	// Kept counts the bytes of the results that are kept.
	Kept limit.Count `json:"kept,omitempty"`
	// Uncollected are tasks whose callers stopped waiting without an id. A repeat joins one even if it has ended.
	Uncollected []entry `json:"uncollected,omitempty"`
}

// checkRoom refuses a call whose caller can begin no more tasks.
func (r *running) checkRoom(t *policy.Tool) error {
	r.Kept = r.Kept.Within(Keep, session.Now())
	switch {
	case len(r.Tasks) >= maxPerCaller:
		return policy.NotRun(policy.TooManyTasks, t, fmt.Sprintf(
			"you have %d tasks running, which is the limit; wait for one, or cancel it", maxPerCaller))
	case r.Kept.Sum() >= quotaBytes:
		return policy.NotRun(policy.TooManyTasks, t, fmt.Sprintf(
			"the results of your tasks take %d MiB, which is the limit; each is kept for an hour, so try again later", quotaBytes>>20))
	}
	return nil
}

type entry struct {
	Ref   string `json:"ref"`
	Call  string `json:"call"`
	Place string `json:"place"`
	// ID is sealed, so that only the same call opens it.
	ID string `json:"id"`
	// Until is when an uncollected task is no longer offered.
	Until policy.Instant `json:"until,omitempty"`
}

// idOf returns the id of the task that runs the call, or "".
func (r *running) idOf(call Call) (string, error) {
	i := slices.IndexFunc(r.Tasks, call.joins)
	if i < 0 {
		return "", nil
	}
	return r.Tasks[i].idFor(call)
}

func (e entry) idFor(call Call) (string, error) {
	return seal.Decrypt[string]([]byte(call.digest("key")), "id", e.ID)
}

// editList changes the list of a call's caller. known is the list as it was last seen, and is brought up to date.
func (m *Manager) editList(ctx context.Context, call Call, known *storage.Records, priority kv.Priority, edit func(*running) error) (r running, err error) {
	key := ListKey(call.Session)
	*known, err = m.Store.Update(ctx, known.Select(key), func(current storage.Records) (_ kv.Txn, err error) {
		r, err = storage.Decode[running](current.Item(key))
		if err == nil {
			err = edit(&r)
		}
		if err != nil {
			return kv.Txn{}, err
		}
		lifetime := r.Kept.Lifetime(Keep, session.Now())
		r.Uncollected = slices.DeleteFunc(r.Uncollected, func(e entry) bool { return e.Until <= session.Now() })
		if len(r.Tasks)+len(r.Uncollected) > 0 {
			lifetime = MaxDuration + Keep
		}
		write, err := storage.Put(key, r, lifetime)
		return kv.Txn{Writes: []kv.Write{write}, Priority: priority, Guest: session.IsGuests(call.Session.LimitOwner())}, err
	})
	return r, err
}

// Find returns the id of the task that is running the same call, or "". It refuses the call
// if there is neither such a task nor room for one.
func (m *Manager) Find(ctx context.Context, call Call) (string, error) {
	found, err := m.Store.Reuse(ctx, call.Records, ListKey(call.Session))
	if err != nil {
		return "", err
	}
	r, err := storage.Decode[running](found.Items[0])
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(r.Uncollected, call.collects); i >= 0 {
		return r.Uncollected[i].idFor(call)
	}
	dead, err := m.deadInTheWay(ctx, call, r)
	if len(dead) > 0 {
		r, err = m.editList(ctx, call, &found, kv.Essential, func(r *running) error {
			r.Tasks = slices.DeleteFunc(r.Tasks, func(e entry) bool { return slices.Contains(dead, e.Ref) })
			return nil
		})
	}
	if err != nil {
		return "", err
	}
	id, err := r.idOf(call)
	if err == nil && id == "" {
		err = r.checkRoom(call.Tool)
	}
	return id, err
}

// deadInTheWay returns the refs of the entries that a replica which has died has left behind.
// It looks only into those that the call would join, or that leave it no room.
func (m *Manager) deadInTheWay(ctx context.Context, call Call, r running) ([]string, error) {
	var refs []string
	var claims []kv.Key
	for _, e := range r.Tasks {
		if m.job(e.Ref) == nil && (call.joins(e) || len(r.Tasks) >= maxPerCaller) {
			refs, claims = append(refs, e.Ref), append(claims, claimKey(e.Ref))
		}
	}
	found, err := m.Store.Get(ctx, claims...)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(refs, func(ref string) bool { return m.isAlive(ref, found) }), nil
}

// errJoined leaves a list as it is, since it has the call already.
var errJoined = errors.New("the same call has begun a task")

// list puts the job on its caller's list. If the same call has got there first, it returns that one's id instead.
// known has the list as the call has read it.
func (j *Job) list(ctx context.Context, known storage.Records) (other string, _ error) {
	added, err := j.call.entryOf(j.ID)
	if err != nil {
		return "", err
	}
	listed, err := j.manager.editList(ctx, j.call, &known, kv.Normal, func(r *running) (err error) {
		other, err = r.idOf(j.call)
		if other != "" {
			return errJoined
		}
		err = cmp.Or(err, r.checkRoom(j.call.Tool))
		r.Tasks = append(r.Tasks, added)
		return err
	})
	if other != "" {
		return other, nil
	}
	if len(listed.Tasks) == 1 {
		j.listed = known
	}
	return "", err
}

// Relist has repeats find the job as another call. That is what it becomes if its session changes between two rounds.
func (j *Job) Relist(ctx context.Context, call Call) error {
	relisted, err := call.entryOf(j.ID)
	if err != nil {
		return err
	}
	_, err = j.manager.editList(ctx, call, &j.listed, kv.Normal, func(r *running) error {
		if i := slices.IndexFunc(r.Tasks, j.isAt); i >= 0 {
			r.Tasks[i] = relisted
		}
		return nil
	})
	return err
}

func (j *Job) isAt(e entry) bool { return e.Ref == j.Ref }

// unlist takes the job off its caller's list, and counts the bytes of its result. It reports whether those may be kept.
func (j *Job) unlist(resultBytes int) (fits bool, _ error) {
	const recordBytes = 512 // the rest of a record
	_, err := j.manager.editList(j.ctx, j.call, &j.listed, kv.Essential, func(r *running) error {
		now := session.Now()
		r.Kept = r.Kept.Within(Keep, now)
		fits = resultBytes <= smallBytes || r.Kept.Sum()+int64(resultBytes) <= 2*quotaBytes
		if fits && slices.ContainsFunc(r.Tasks, j.isAt) {
			r.Kept.Add(int64(recordBytes+resultBytes), now, Keep)
		}
		r.Tasks = slices.DeleteFunc(r.Tasks, j.isAt)
		return nil
	})
	return fits || err != nil, err
}
