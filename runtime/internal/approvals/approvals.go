// Package approvals keeps the requests that wait for a second person. All open requests
// are in one record, the docket, so that making, deciding and using one are each atomic.
// What a request is about is in a record of its own, sealed.
package approvals

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/identity"
	"github.com/nitrogen/nitrogen/runtime/internal/notify"
	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/records"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
	"github.com/nitrogen/nitrogen/runtime/internal/sessions"
)

const (
	// MaxPerCaller bounds a caller's requests that have neither been used nor lapsed.
	MaxPerCaller = 10
	// MaxOpen bounds those of all callers.
	MaxOpen = 1000
	// DefaultWithin is how long a request lasts if its tool does not say.
	DefaultWithin = time.Hour
	// recheckInterval is how often a caller that waits looks, although no event has come.
	recheckInterval = 2 * time.Second
)

// The errors that are for a caller or an approver to read.
var (
	ErrTooMany = fmt.Errorf("you have %d requests for approval open, which is the limit", MaxPerCaller)
	ErrNoRoom  = fmt.Errorf("the server has %d requests for approval open, which is its limit", MaxOpen)
	ErrGone    = errors.New("there is no such request: it has lapsed, has been decided or used, or is not yours to decide")
)

var docketKey = records.Key{Caller: "approvals", Session: "docket"}

func detailsKey(id string) records.Key {
	return records.Key{Caller: seal.Digest("approval", id), Session: "request"}
}

func tenantDigest(p identity.Identity) string {
	if p.Tenant == "" {
		return ""
	}
	return seal.Digest("tenant", p.Tenant)
}

// Details are what a request is about.
type Details struct {
	Tool   policy.Name
	Asker  identity.Identity
	Client string
	// Arguments are spelt in one way for all calls that mean the same, and Summary is for a person to read.
	Arguments json.RawMessage
	Summary   string
}

// Status is how far a request has come.
type Status string

// The statuses.
const (
	Waiting  Status = "waiting"
	Approved Status = "approved"
	Denied   Status = "denied"
)

// Request is an entry of the docket. A later release must be able to read it.
type Request struct {
	ID      string    `json:"id"`
	Role    string    `json:"role"`
	Expires time.Time `json:"expires"`
	Status  Status    `json:"status"`
	// Confirmed says that the asker's person has said yes to the call.
	Confirmed bool `json:"confirmed,omitempty"`
	// Made is when it was. Posted says that approvers and hooks have been told of it.
	Made   time.Time `json:"made"`
	Posted bool      `json:"posted,omitempty"`
	// By and Call are digests of the asker and of the call, and Decider is a sealed identity.
	By      string `json:"by"`
	Call    string `json:"call"`
	Decider string `json:"decider,omitempty"`
	// Tenant is a digest of the asker's, if it has one.
	Tenant string `json:"tenant,omitempty"`
}

type docket struct {
	Requests []Request `json:"requests"`
}

func (d *docket) dropLapsed() {
	now := time.Now()
	d.Requests = slices.DeleteFunc(d.Requests, func(r Request) bool { return !now.Before(r.Expires) })
}

func (d *docket) find(matches func(Request) bool) *Request {
	if i := slices.IndexFunc(d.Requests, matches); i >= 0 {
		return &d.Requests[i]
	}
	return nil
}

func (d *docket) withID(id string) *Request {
	return d.find(func(r Request) bool { return r.ID == id })
}

// forCall returns the request of the same call as wanted, or nil and whether there is room for one.
func (d *docket) forCall(wanted Request) (*Request, error) {
	if found := d.find(func(r Request) bool { return r.Call == wanted.Call }); found != nil {
		return found, nil
	}
	own := 0
	for _, r := range d.Requests {
		if r.By == wanted.By && r.Status != Denied {
			own++
		}
	}
	switch {
	case own >= MaxPerCaller:
		return nil, ErrTooMany
	case len(d.Requests) >= MaxOpen:
		return nil, ErrNoRoom
	}
	return nil, nil
}

// Desk is one replica's way to all requests.
type Desk struct {
	Config
	docket  records.Table[docket]
	details records.Table[string]
}

// Config is what a [Desk] needs of its server.
type Config struct {
	Keeper *sessions.Keeper
	Hub    *notify.Hub
	// Stopped ends when the server has shut down.
	Stopped context.Context
	// Post announces a new request. Its context has a deadline.
	Post func(context.Context, *policy.Tool, Open)
}

// NewDesk returns a desk. It costs nothing until it is used.
func NewDesk(config Config) *Desk {
	d := &Desk{Config: config}
	d.docket.Store, d.details.Store = config.Keeper, config.Keeper
	d.docket.Announce = true
	return d
}

// tellApprovers has those who hold a role list their tools again.
func (d *Desk) tellApprovers(ctx context.Context, role string) {
	if d.Stopped.Err() != nil {
		return
	}
	if err := d.Keeper.Publish(ctx, notify.Event{Key: notify.Everyone, Changed: policy.AllLists, Role: role}); err != nil {
		d.Keeper.Log.Error("approvers not told of a change", "role", role, "error", err)
	}
}

func (d *Desk) read(ctx context.Context) (docket, error) {
	all, err := d.docket.Get(ctx, docketKey)
	all.dropLapsed()
	return all, err
}

func (d *Desk) update(ctx context.Context, edit func(*docket) error) error {
	_, err := d.docket.Update(ctx, docketKey, func(all *docket) (lifetime time.Duration, _ error) {
		all.dropLapsed()
		err := edit(all)
		for _, r := range all.Requests {
			lifetime = max(lifetime, time.Until(r.Expires))
		}
		return lifetime, err
	})
	return err
}

func newRequest(about Details, role string) Request {
	asker := about.Asker.Digest()
	call := seal.Digest(asker, about.Client, string(about.Tool), role, string(about.Arguments))
	return Request{Role: role, Status: Waiting, By: asker, Call: call, Tenant: tenantDigest(about.Asker)}
}

// Find returns the open request of a call, or nil. Its error says if there is no room for one either.
func (d *Desk) Find(ctx context.Context, about Details, role string) (*Request, error) {
	all, err := d.read(ctx)
	if err != nil {
		return nil, err
	}
	return all.forCall(newRequest(about, role))
}

// ask stores a request, unless the same call has just made one.
func (d *Desk) ask(ctx context.Context, about Details, role string, within time.Duration, confirmed bool) (_ Request, isNew bool, _ error) {
	made := newRequest(about, role)
	made.ID, made.Made, made.Confirmed = rand.Text(), time.Now(), confirmed
	made.Expires = made.Made.Add(within)
	sealed, err := sealWith(ctx, d, made.ID, about)
	if err != nil {
		return Request{}, false, err
	}
	_, err = d.details.Update(ctx, detailsKey(made.ID), func(stored *string) (time.Duration, error) {
		*stored = sealed
		return within + time.Minute, nil // which outlasts the request on a replica whose clock is behind
	})
	if err != nil {
		return Request{}, false, err
	}
	var open Request
	err = d.update(ctx, func(all *docket) error {
		open = made
		earlier, err := all.forCall(made)
		if earlier != nil {
			open = *earlier
		} else {
			all.Requests = append(all.Requests, made)
		}
		return err
	})
	return open, open.ID == made.ID, err
}

func sealWith[T any](ctx context.Context, d *Desk, id string, value T) (string, error) {
	secret, err := d.Keeper.Secret(ctx)
	if err != nil {
		return "", err
	}
	return seal.Close(secret, id, value)
}

// Await waits for a decision, until the wait is over or ctx ends, and returns the request as it is then.
func (d *Desk) Await(ctx context.Context, id string, wait time.Duration) (found Request, err error) {
	d.Hub.Until(ctx, docketKey, wait, recheckInterval, func() bool {
		var all docket
		all, err = d.read(ctx)
		if r := all.withID(id); r != nil {
			found = *r
		} else if err == nil {
			err = ErrGone
		}
		return err != nil || found.Status != Waiting
	})
	return found, err
}

// Take removes a request that has been decided, so that its decision counts once.
func (d *Desk) Take(ctx context.Context, id string) (taken Request, _ error) {
	err := d.update(ctx, func(all *docket) error {
		r := all.withID(id)
		if r == nil || r.Status == Waiting {
			return ErrGone
		}
		taken = *r
		all.Requests = slices.DeleteFunc(all.Requests, func(r Request) bool { return r.ID == id })
		return nil
	})
	if err == nil && !time.Now().Before(taken.Expires) {
		err = ErrGone // it lapsed while the store was answering
	}
	return taken, err
}

// PutBack undoes [Desk.Take] for a call that did not run after all.
func (d *Desk) PutBack(ctx context.Context, taken Request) error {
	return d.update(ctx, func(all *docket) error {
		// It goes first, ahead of any request that the same call has made meanwhile.
		all.Requests = slices.Insert(all.Requests, 0, taken)
		return nil
	})
}

// Decider returns who decided a request.
func (d *Desk) Decider(ctx context.Context, r Request) (identity.Identity, error) {
	secret, err := d.Keeper.Secret(ctx)
	if err != nil {
		return identity.Identity{}, err
	}
	return seal.Open[identity.Identity](secret, r.ID, r.Decider)
}

// Approver is a verified identity, with the roles of its credentials.
type Approver struct {
	identity.Identity
	Roles []string
}

func (a Approver) mayDecide(r Request) bool {
	// Each tenant gives out roles for itself.
	isForeign := r.Tenant != "" && a.Tenant != "" && r.Tenant != tenantDigest(a.Identity)
	return !isForeign && r.Status == Waiting && slices.Contains(a.Roles, r.Role) && r.By != a.Digest()
}

// Open is a request with its details.
type Open struct {
	Request
	Details
}

// Waiting returns the requests that an approver may decide, oldest first.
func (d *Desk) Waiting(ctx context.Context, approver Approver) ([]Open, error) {
	all, err := d.read(ctx)
	if err != nil {
		return nil, err
	}
	return d.describe(ctx, slices.DeleteFunc(all.Requests, func(r Request) bool { return !approver.mayDecide(r) })...)
}

func (d *Desk) describe(ctx context.Context, requests ...Request) (described []Open, _ error) {
	if len(requests) == 0 {
		return nil, nil
	}
	var keys []records.Key
	for _, r := range requests {
		keys = append(keys, detailsKey(r.ID))
	}
	sealed, errRead := d.details.GetAll(ctx, keys...)
	secret, errSecret := d.Keeper.Secret(ctx)
	if err := errors.Join(errRead, errSecret); err != nil {
		return nil, err
	}
	for i, r := range requests {
		// A request whose details the store has lost cannot be shown, and so is left to lapse.
		if details, err := seal.Open[Details](secret, r.ID, sealed[i]); err == nil {
			described = append(described, Open{r, details})
		}
	}
	return described, nil
}

// Decide approves or denies a request that waits. If it returns the request with an error, the decision may have been stored.
func (d *Desk) Decide(ctx context.Context, approver Approver, id string, status Status) (Open, error) {
	waiting, err := d.Waiting(ctx, approver)
	if err != nil {
		return Open{}, err
	}
	i := slices.IndexFunc(waiting, func(o Open) bool { return o.ID == id })
	if i < 0 {
		return Open{}, ErrGone
	}
	decider, err := sealWith(ctx, d, id, approver.Identity)
	if err != nil {
		return Open{}, err
	}
	err = d.update(ctx, func(all *docket) error {
		r := all.withID(id)
		if r == nil || !approver.mayDecide(*r) {
			return ErrGone
		}
		r.Status, r.Decider = status, decider
		return nil
	})
	if errors.Is(err, ErrGone) {
		return Open{}, err
	}
	d.tellApprovers(ctx, waiting[i].Role)
	return waiting[i], err
}
