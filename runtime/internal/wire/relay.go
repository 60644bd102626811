package wire

import (
	"errors"
	"sync"
)

// ErrLeft is the error of a [Relay] whose client has had its reply.
var ErrLeft = errors.New("the client no longer waits")

// Relay is the [Peer] of work that may outlive its request. It passes messages on until the reply is due.
type Relay struct {
	// mu keeps a message from following the reply.
	mu   sync.RWMutex
	to   Peer
	gone chan struct{}
}

// Detached returns a copy of the request whose peer, if it has one, is the relay.
func (r *Request) Detached() (*Request, *Relay) {
	detached, relay := Read(r.data, r.Header.Clone()), &Relay{to: r.Peer, gone: make(chan struct{})}
	if r.Peer != nil {
		detached.Peer = relay
	}
	return detached, relay
}

// Leave ends the relaying. Call it once.
func (r *Relay) Leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.to = nil
	close(r.gone)
}

// Send implements [Peer].
func (r *Relay) Send(message []byte) error {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.to == nil {
		return ErrLeft
	}
	return r.to.Send(message)
}

// KeepAlive implements [Peer]. The request's own transport does that.
func (*Relay) KeepAlive() error { return nil }

// Gone implements [Peer].
func (r *Relay) Gone() <-chan struct{} { return r.gone }
