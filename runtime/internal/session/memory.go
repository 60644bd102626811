package session

// Labels belong to a conversation, which outlives sessions. So each is also remembered apart from its session,
// under whatever tells that conversation from others. All of a caller's conversations share a fixed number of records.

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/seal"
	"github.com/nitrogen/nitrogen/runtime/internal/storage"
	"github.com/nitrogen/nitrogen/runtime/kv"
)

// maxPerRecord bounds the conversations in each of a caller's 256 records.
const maxPerRecord = 32

// Trail is something under which labels are remembered: a conversation's id, a session header, or the lack of both.
type Trail struct {
	// Ref is a digest in hexadecimal, whose first byte names its record.
	Ref  string
	Kind TrailKind
	// Reads says that the request has the trail's labels, and Writes that it leaves its own there.
	Reads, Writes bool
}

// TrailKind is what a trail is named by. Only the labels of an id are certain.
type TrailKind string

// The kinds of trail.
const (
	ByID     TrailKind = "id"
	ByHeader TrailKind = "header"
	Unnamed  TrailKind = "unnamed"
)

// NewTrail returns one that a request both reads and writes.
func NewTrail(kind TrailKind, name string) Trail {
	digest := sha256.Sum256([]byte(seal.Digest("trail", string(kind), name)))
	return Trail{Ref: hex.EncodeToString(digest[:10]), Kind: kind, Reads: true, Writes: true}
}

func memoryKey(principal, ref string) kv.Key {
	return kv.Key{Kind: "labels", Owner: principal, ID: ref[:2]}
}

// memoryRecord is one of a caller's records, as it is stored. A later release must be able to read it.
type memoryRecord struct {
	Trails map[string]rememberedTrail `json:"trails,omitempty"`
	// Overflow has the labels of trails for which there was no room. Every trail of the record inherits them.
	Overflow expiries `json:"overflow,omitempty"`
}

type rememberedTrail struct {
	Kind   TrailKind `json:"kind"`
	Labels expiries  `json:"labels"`
}

// expiries has the time at which each label is forgotten.
type expiries map[string]policy.Instant

// labels returns those that have not been forgotten.
func (e expiries) labels() (labels policy.Set[string]) {
	for label, at := range e {
		if at > Now() {
			labels = append(labels, label)
		}
	}
	slices.Sort(labels)
	return labels
}

// due returns those of some labels that it lacks, or whose time is worth a write to extend.
func (e expiries) due(labels []string, memory time.Duration) (due []string) {
	for _, label := range labels {
		left := time.Duration(max(e[label]-Now(), 0)) * time.Millisecond
		if left < memory && storage.NeedsTouch(left, memory) {
			due = append(due, label)
		}
	}
	return due
}

func (e expiries) last() (last policy.Instant) {
	for _, at := range e {
		last = max(last, at)
	}
	return last
}

// decodeMemory returns a record without the labels that have been forgotten.
func decodeMemory(item kv.Item) (memoryRecord, error) {
	r, err := storage.Decode[memoryRecord](item)
	now := Now()
	isOver := func(_ string, at policy.Instant) bool { return at <= now }
	maps.DeleteFunc(r.Overflow, isOver)
	for ref, trail := range r.Trails {
		maps.DeleteFunc(trail.Labels, isOver)
		if len(trail.Labels) == 0 {
			delete(r.Trails, ref)
		}
	}
	return r, err
}

// add remembers labels for a time, and reports whether that is worth a write.
func (r *memoryRecord) add(trail Trail, labels []string, memory time.Duration) (isNews bool) {
	if r.Trails == nil {
		r.Trails = map[string]rememberedTrail{}
	}
	if r.Trails[trail.Ref].Labels == nil {
		r.makeRoom()
		r.Trails[trail.Ref] = rememberedTrail{trail.Kind, expiries{}}
	}
	known := r.Trails[trail.Ref].Labels
	due := known.due(labels, memory)
	for _, label := range due {
		known[label] = Now() + policy.Instant(memory.Milliseconds())
	}
	return len(due) > 0
}

// makeRoom moves the oldest trail of a full record to its overflow.
func (r *memoryRecord) makeRoom() {
	if len(r.Trails) < maxPerRecord {
		return
	}
	oldest := slices.MinFunc(slices.Sorted(maps.Keys(r.Trails)), func(a, b string) int {
		return cmp.Compare(r.Trails[a].Labels.last(), r.Trails[b].Labels.last())
	})
	if r.Overflow == nil {
		r.Overflow = expiries{}
	}
	for label, at := range r.Trails[oldest].Labels {
		r.Overflow[label] = max(r.Overflow[label], at)
	}
	delete(r.Trails, oldest)
}

// editMemory changes some of a principal's records, atomically. edit reports whether it has changed one.
func (m *Manager) editMemory(ctx context.Context, known storage.Records, edit func(kv.Key, *memoryRecord) bool) error {
	_, err := m.Store.Update(ctx, known, func(current storage.Records) (kv.Txn, error) {
		txn := kv.Txn{Priority: kv.Essential, Guest: known.Keys[0].Owner == Guests}
		for i, key := range current.Keys {
			r, err := decodeMemory(current.Items[i])
			if err != nil {
				return txn, err
			}
			if !edit(key, &r) {
				continue
			}
			last := r.Overflow.last()
			for _, trail := range r.Trails {
				last = max(last, trail.Labels.last())
			}
			write, err := storage.Put(key, r, time.Duration(max(last-Now(), 0))*time.Millisecond)
			if err != nil {
				return txn, err
			}
			txn.Writes = append(txn.Writes, write)
		}
		return txn, nil
	})
	return err
}

// MemoryKeys returns the records of the request's trails.
func (v *View) MemoryKeys() (keys []kv.Key) {
	for _, trail := range v.Trails {
		if key := memoryKey(v.Principal(), trail.Ref); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Recall adds to the view's facts the labels of its trails. It makes no round trip if the last read has their records.
func (v *View) Recall(ctx context.Context) error {
	if len(v.Trails) == 0 {
		return nil
	}
	found, err := v.Sessions.Store.Reuse(ctx, v.Records, v.MemoryKeys()...)
	if err != nil {
		return err
	}
	var certain, inherited policy.Set[string]
	for _, trail := range v.Trails {
		r, err := v.Sessions.memories.decode(found.Item(memoryKey(v.Principal(), trail.Ref)))
		switch {
		case err != nil:
			return err
		case !trail.Reads:
			continue
		case trail.Kind == ByID:
			certain = r.Trails[trail.Ref].Labels.labels()
		default:
			inherited = inherited.With(r.Trails[trail.Ref].Labels.labels()...)
		}
		inherited = inherited.With(r.Overflow.labels()...)
	}
	v.Facts.Conversation, v.Facts.Inherited = certain, inherited
	return nil
}

// ConversationRef returns that of the request's conversation, or "" if it has no id.
func (v *View) ConversationRef() string {
	if len(v.Trails) == 0 || v.Trails[0].Kind != ByID {
		return ""
	}
	return v.Trails[0].Ref
}

// remember stores labels under the request's trails, unless they are there already.
func (v *View) remember(ctx context.Context, labels []string) error {
	// No guard can heed another label, and a handler could make up any number of those.
	labels = slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return !v.Catalog.GivenLabels().Has(label) })
	if len(labels) == 0 || v.remembers(labels) {
		return nil
	}
	return v.Sessions.editMemory(ctx, v.Records.Select(v.MemoryKeys()...), func(key kv.Key, r *memoryRecord) (isNews bool) {
		for _, trail := range v.Trails {
			if trail.Writes && memoryKey(key.Owner, trail.Ref) == key {
				isNews = r.add(trail, labels, v.Sessions.LabelMemory) || isNews
			}
		}
		return isNews
	})
}

// remembers reports whether the last read found labels under each trail that the request writes, with enough time left.
func (v *View) remembers(labels []string) bool {
	return !slices.ContainsFunc(v.Trails, func(trail Trail) bool {
		r, err := v.Sessions.memories.decode(v.Records.Item(memoryKey(v.Principal(), trail.Ref)))
		return err != nil || trail.Writes && len(r.Trails[trail.Ref].Labels.due(labels, v.Sessions.LabelMemory)) > 0
	})
}
