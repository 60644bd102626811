// Package redistest runs real Redis servers for tests, on loopback.
package redistest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

// Server is a redis-server process that keeps every write that it acknowledges.
type Server struct {
	Addr string
	// Client is connected to it.
	Client *redis.Client

	t       testing.TB
	dir     string
	args    []string
	process *exec.Cmd
}

// Start starts a server with extra arguments. Without redis-server the test is
// skipped or, in CI, fails.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal("redis-server is not installed")
		}
		fmt.Fprintf(os.Stderr, "WARNING: %s IS SKIPPED: redis-server is not installed\n", t.Name())
		t.SkipNow()
	}
	s := &Server{t: t, dir: t.TempDir(), args: args}
	// Another process may take a free port before Redis does.
	for attempt := 0; s.process == nil; attempt++ {
		s.Addr = "127.0.0.1:" + freePort(t)
		if err := s.launch(); err != nil && attempt == 4 {
			t.Fatal(err)
		}
	}
	s.Client = redis.NewClient(&redis.Options{Addr: s.Addr})
	t.Cleanup(func() {
		mt.Must(t, s.Client.Close())
		s.Kill()
	})
	return s
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	mt.Must(t, err)
	defer func() { mt.Must(t, listener.Close()) }()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// URL returns the server's redis:// URL.
func (s *Server) URL() string { return "redis://" + s.Addr }

func (s *Server) launch() error {
	_, port, _ := net.SplitHostPort(s.Addr)
	config := filepath.Join(s.dir, "redis.conf") // Sentinel wants a file to write to
	mt.Must(s.t, os.WriteFile(config, nil, 0o600))
	args := append([]string{config}, s.args...)
	process := exec.Command("redis-server", append(args, "--bind", "127.0.0.1", "--port", port, "--cluster-port", freePort(s.t),
		"--dir", s.dir, "--save", "", "--appendonly", "yes")...)
	output, err := process.StdoutPipe()
	mt.Must(s.t, err)
	mt.Must(s.t, process.Start())
	var log strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		log.WriteString(lines.Text() + "\n")
		if strings.Contains(lines.Text(), "Ready to accept connections") || strings.Contains(lines.Text(), "Sentinel ID is") {
			s.process = process
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return nil
		}
	}
	return fmt.Errorf("redis-server did not start: %w\n%s", process.Wait(), log.String())
}

// Kill ends the process at once.
func (s *Server) Kill() {
	if s.process != nil {
		mt.Must(s.t, s.process.Process.Kill())
		_ = s.process.Wait() // it reports the kill
		s.process = nil
	}
}

// Restart starts a killed server again, with its data and its port.
func (s *Server) Restart() { mt.Must(s.t, s.launch()) }

// Cluster starts three primaries that share the slots, and returns their addresses.
func Cluster(t testing.TB) (addrs []string) {
	t.Helper()
	const size, slots = 3, 16384
	var nodes []*Server
	for i := range size {
		node := Start(t, "--cluster-enabled", "yes")
		mt.Must(t, node.Client.ClusterAddSlotsRange(t.Context(), i*slots/size, (i+1)*slots/size-1).Err())
		bus, err := node.Client.ConfigGet(t.Context(), "cluster-port").Result()
		mt.Must(t, err)
		host, port, _ := net.SplitHostPort(node.Addr)
		for _, other := range nodes {
			mt.Must(t, other.Client.Do(t.Context(), "cluster", "meet", host, port, bus["cluster-port"]).Err())
		}
		nodes, addrs = append(nodes, node), append(addrs, node.Addr)
	}
	for _, node := range nodes {
		mt.Eventually(t, "the cluster to form", func() bool {
			return strings.Contains(node.Client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		})
	}
	return addrs
}
