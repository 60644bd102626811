package redistest

import (
	"net"
	"sync/atomic"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

// Proxy stands between a client and Redis, to count round trips and to lose data.
type Proxy struct {
	Addr string
	// Trips counts the times that a client sent something after a reply, or first.
	Trips atomic.Int64
	// Mute makes replies vanish, with the connections left open.
	Mute atomic.Bool
}

// NewProxy starts a proxy to the server.
func NewProxy(t testing.TB, to *Server) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	mt.Must(t, err)
	t.Cleanup(func() { mt.Must(t, listener.Close()) })
	p := &Proxy{Addr: listener.Addr().String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(near, to.Addr)
		}
	}()
	return p
}

func (p *Proxy) serve(near net.Conn, addr string) {
	defer func() { _ = near.Close() }()
	far, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	var awaiting atomic.Bool
	go relay(far, near, func() bool {
		if !awaiting.Swap(true) {
			p.Trips.Add(1)
		}
		return true
	})
	relay(near, far, func() bool {
		awaiting.Store(false)
		return !p.Mute.Load()
	})
}

func relay(to, from net.Conn, pass func() bool) {
	defer func() { _ = to.Close() }()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if err == nil && pass() {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
