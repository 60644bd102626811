package mcptest

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/nitrogen/nitrogen/runtime"
)

// URL is the endpoint of a server on a [Network].
const URL = "http://localhost/mcp"

// Network is a listener made of pipes. Unlike a socket it works inside a
// synctest bubble, where a test can wait for quiet and move the clock.
type Network struct {
	accepted chan net.Conn
	closed   chan struct{}
	once     sync.Once
}

// NewNetwork returns a listener and a client that reaches it at any address.
func NewNetwork(t testing.TB) (*Network, *http.Client) {
	n := &Network{accepted: make(chan net.Conn), closed: make(chan struct{})}
	over := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return n.Dial() }}
	t.Cleanup(over.CloseIdleConnections)
	return n, &http.Client{Transport: over}
}

// Web returns a client for servers on loopback.
func Web(t testing.TB) *http.Client {
	over := &http.Transport{}
	t.Cleanup(over.CloseIdleConnections)
	return &http.Client{Transport: over}
}

// Serve runs a new server on a loopback port until the test ends, and returns
// its endpoint.
func Serve(t testing.TB, options ...runtime.Option) (*runtime.Server, string) {
	t.Helper()
	server := NewServer(t, options...)
	return server, Listen(t, server)
}

// Listen is [Serve] for a server that exists.
func Listen(t testing.TB, server *runtime.Server) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx, listener) }()
	t.Cleanup(func() {
		stop()
		Must(t, <-served)
	})
	return "http://" + listener.Addr().String() + "/mcp"
}

// Local returns a new server, and a client of the initialize era on a pipe to it.
// That client has a call's notifications before its reply.
func Local(t testing.TB, options ...runtime.Option) (*runtime.Server, *Client) {
	t.Helper()
	server := NewServer(t, options...)
	return server, Pipe(t, server.ServeStream, Legacy)
}

// NewServer returns a server whose log is dropped unless an option says otherwise.
func NewServer(t testing.TB, options ...runtime.Option) *runtime.Server {
	t.Helper()
	server, err := runtime.NewServer("test", "1", append([]runtime.Option{runtime.WithLogger(slog.New(slog.DiscardHandler))}, options...)...)
	Must(t, err)
	return server
}

// Dial opens a connection.
func (n *Network) Dial() (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case n.accepted <- far:
		return near, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

// Accept implements [net.Listener].
func (n *Network) Accept() (net.Conn, error) {
	select {
	case conn := <-n.accepted:
		return conn, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

// Close implements [net.Listener].
func (n *Network) Close() error {
	n.once.Do(func() { close(n.closed) })
	return nil
}

// Addr implements [net.Listener].
func (*Network) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 80} }
