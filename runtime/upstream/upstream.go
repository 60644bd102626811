// Package upstream puts tools that were not written for Nitrogen behind its
// visibility rule: those of another MCP server ([Connect]), and hand-written
// mcp-go tools ([Mount]).
package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"os/exec"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

const (
	// connectTimeout bounds the handshake, and each listing of the tools.
	connectTimeout = 30 * time.Second
	// The pause before another attempt doubles from minPause to maxPause.
	minPause = 100 * time.Millisecond
	maxPause = 10 * time.Second
	// pollInterval is how often the tools are listed though no change was announced.
	pollInterval = 30 * time.Second
	// busyTimeout is how long running calls keep a link whose listings fail.
	busyTimeout = 15 * time.Minute
)

// Config describes an upstream server. It has a Command or a URL.
type Config struct {
	// Prefix and an underscore start each tool's name: "github" gives github_merge.
	// All the tools, present and future, are in the group "@" + Prefix.
	Prefix string

	// Command is a program that serves stdio, and its arguments. Of this process's
	// environment it gets only PATH, HOME and the like; Env adds "KEY=value" pairs.
	Command, Env []string

	// URL is a Streamable HTTP endpoint. Headers go with every request to it;
	// no header of a caller's ever does. The default HTTPClient is net/http's.
	URL        string
	Headers    map[string]string
	HTTPClient *http.Client

	// Policy holds for all the tools. Tools adds to it for some, by the upstream's
	// own names. With OnlyListed, the others are left out.
	Policy     Policy
	Tools      map[string]Policy
	OnlyListed bool

	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

func (c *Config) check() error {
	errs := []error{c.Policy.check()}
	for _, policy := range c.Tools {
		errs = append(errs, policy.check(), policy.checkWaiver(c.Policy))
		if policy.Approval != "" && c.Policy.Approval != "" && policy.Approval != c.Policy.Approval {
			errs = append(errs, errors.New("a tool's Approval names another role than that of all the tools; a call can need only one"))
		}
	}
	errs = append(errs, c.Policy.checkWaiver(slices.Collect(maps.Values(c.Tools))...))
	if slices.ContainsFunc(c.policies(), func(p Policy) bool { return p.For != 0 }) {
		errs = append(errs, errors.New("another server's tools move no switches and grant no roles, so For has no effect"))
	}
	if !legalName.MatchString(c.Prefix) {
		errs = append(errs, errors.New("the prefix must be ASCII letters, digits, _ and -"))
	}
	switch u, err := url.Parse(c.URL); {
	case (len(c.Command) > 0) == (c.URL != ""):
		errs = append(errs, errors.New("give either a Command or a URL"))
	case len(c.Command) > 0:
		_, err := exec.LookPath(c.Command[0])
		errs = append(errs, err)
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		errs = append(errs, errors.New("the URL is not of the form https://example.com/mcp"))
	}
	return errors.Join(errs...)
}

func (c *Config) policies() []Policy {
	return slices.AppendSeq([]Policy{c.Policy}, maps.Values(c.Tools))
}

// Upstream is a [runtime.Controller] whose tools are another server's. All
// sessions share its one connection, and so whatever state that server keeps.
type Upstream struct {
	config Config
	log    *slog.Logger
	// known are the names that may be used while the upstream is down.
	known []runtime.ToolName
	// stale asks for the tools to be listed again.
	stale   chan struct{}
	stop    context.CancelFunc
	stopped chan struct{}
	relays  sync.Map

	mu sync.Mutex
	// link is nil while the upstream is down.
	link        *link
	definitions []json.RawMessage
	tools       []wiring.Tool
	watchers    map[*func()]struct{}
}

// Connect returns when the first attempt to reach the server has ended, or ctx
// has. An error is a mistake in config: a server that is down is logged and tried
// again until [Upstream.Close], and its tools appear when it answers.
func Connect(ctx context.Context, config Config) (*Upstream, error) {
	if err := config.check(); err != nil {
		return nil, fmt.Errorf("upstream %q: %w", config.Prefix, err)
	}
	config.Tools = maps.Clone(config.Tools)
	config.Policy.Groups = append([]runtime.ToolName{runtime.ToolName(config.Prefix)}, config.Policy.Groups...)
	u := &Upstream{
		config: config, log: cmp.Or(config.Logger, slog.Default()).With("upstream", config.Prefix), known: config.Policy.groups(),
		stale: make(chan struct{}, 1), stopped: make(chan struct{}), watchers: map[*func()]struct{}{},
	}
	for name, policy := range config.Tools {
		u.known = append(append(u.known, u.prefixed(name)), policy.groups()...)
	}
	life, stop := context.WithCancel(context.Background())
	tried := make(chan struct{})
	u.stop = stop
	go u.keep(life, sync.OnceFunc(func() { close(tried) }))
	select {
	case <-tried:
	case <-ctx.Done():
	}
	return u, nil
}

// Close ends the connection, and the command if there is one.
func (u *Upstream) Close() {
	u.stop()
	<-u.stopped
}

// NitrogenController implements [runtime.Controller].
func (u *Upstream) NitrogenController() wiring.Controller {
	u.mu.Lock()
	defer u.mu.Unlock()
	c := wiring.Controller{Tools: u.tools, Watch: u.watch, Knows: func(name runtime.ToolName) bool { return slices.Contains(u.known, name) }}
	for _, p := range u.config.policies() {
		c.Gives = append(c.Gives, p.Taints...)
		c.Heeds = append(c.Heeds, p.heeds()...)
	}
	return c
}

func (u *Upstream) prefixed(name string) runtime.ToolName {
	return runtime.ToolName(u.config.Prefix + "_" + name)
}

func (u *Upstream) watch(changed func()) (stop func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.watchers[&changed] = struct{}{}
	return func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		delete(u.watchers, &changed)
	}
}

func (u *Upstream) markStale() {
	select {
	case u.stale <- struct{}{}:
	default:
	}
}

// keep connects again and again until ctx ends. The tools stay listed meanwhile.
func (u *Upstream) keep(ctx context.Context, tried func()) {
	defer close(u.stopped)
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		start := time.Now()
		err := u.follow(ctx, tried)
		if tried(); ctx.Err() != nil {
			return
		}
		if time.Since(start) > maxPause {
			pause = minPause
		}
		u.log.Error("upstream is down", "error", err, "retry_in", pause)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// follow keeps the tools up to date for as long as one connection lasts.
func (u *Upstream) follow(ctx context.Context, listed func()) error {
	l, err := u.dial(ctx)
	if err != nil {
		return err
	}
	defer l.close()
	defer u.setLink(nil)
	for answered := time.Now(); ; {
		pause := pollInterval
		switch definitions, err := l.list(); {
		case err == nil:
			answered = time.Now()
			u.setLink(l)
			u.update(definitions)
			listed()
		case l.calls.Load() == 0 || time.Since(answered) > busyTimeout:
			return cmp.Or(context.Cause(l.ctx), err)
		default:
			// It may serve one request at a time, and dropping the link would end its calls.
			u.log.Warn("upstream does not list its tools while calls are running", "error", err)
			pause = time.Second
		}
		select {
		case <-u.stale:
		case <-time.After(pause):
		case <-l.ctx.Done():
			return context.Cause(l.ctx)
		}
	}
}

func (u *Upstream) setLink(l *link) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.link == nil && l != nil {
		u.log.Info("upstream is connected")
	}
	u.link = l
}

// update takes in a listing. Only keep's goroutine calls it.
func (u *Upstream) update(definitions []json.RawMessage) {
	if reflect.DeepEqual(definitions, u.definitions) {
		return
	}
	var tools []wiring.Tool
	unmatched := maps.Clone(u.config.Tools)
	for _, definition := range definitions {
		t, err := describe(definition)
		name := string(t.Name)
		own, isListed := u.config.Tools[name]
		if delete(unmatched, name); u.config.OnlyListed && !isListed {
			continue
		} else if err != nil {
			u.log.Warn("upstream tool left out", "error", err)
			continue
		}
		u.config.Policy.apply(&t, "@"+u.config.Prefix)
		own.apply(&t, "")
		t.Name, t.Handler.Raw = u.prefixed(name), u.handler(name)
		tools = append(tools, t)
	}
	if len(unmatched) > 0 {
		u.log.Error("policies name tools that the upstream lacks", "names", slices.Sorted(maps.Keys(unmatched)))
	}
	if err := u.config.Policy.checkUsed(tools); err != nil {
		u.log.Error("a policy has no effect", "error", err)
	}
	u.mu.Lock()
	u.definitions, u.tools = definitions, tools
	watchers := slices.Collect(maps.Keys(u.watchers))
	u.mu.Unlock()
	for _, changed := range watchers {
		(*changed)()
	}
}
