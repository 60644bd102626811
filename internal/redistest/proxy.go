package redistest

import (
	"bytes"
	"net"
	"sync/atomic"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

// Proxy stands between a client and Redis, to count round trips and to lose data.
type Proxy struct {
	Addr string
	// Trips counts the times that a client sent something after a reply, or first.
	// A connection that has subscribed is not counted.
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
	subscribed := false
	go relay(far, near, func(sent []byte) bool {
		subscribed = subscribed || bytes.Contains(sent, []byte("subscribe"))
		if !awaiting.Swap(true) && !subscribed {
			p.Trips.Add(1)
		}
		return true
	})
	relay(near, far, func([]byte) bool {
		awaiting.Store(false)
		return !p.Mute.Load()
	})
}

func relay(to, from net.Conn, pass func([]byte) bool) {
	defer func() { _ = to.Close() }()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if err == nil && pass(buffer[:n]) {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
