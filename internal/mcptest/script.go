package mcptest

import (
	"bytes"
	"log/slog"
	"slices"
	"sync"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// Controller is a controller that a test describes itself.
type Controller wiring.Controller

// NitrogenController implements [runtime.Controller].
func (c Controller) NitrogenController() wiring.Controller { return wiring.Controller(c) }

// Script is the body of a handler.
type Script func(*runtime.ExecutionContext) error

// Scripts lets a test choose, call by call, what a handler does.
type Scripts struct {
	mu      sync.Mutex
	scripts []Script
}

// Run returns the arguments that make a scripted tool run the script. Without
// them it does nothing.
func (s *Scripts) Run(script Script) Args {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts = append(s.scripts, script)
	return Args{"script": len(s.scripts)}
}

// Do is Run for a script that succeeds.
func (s *Scripts) Do(script func(*runtime.ExecutionContext)) Args {
	return s.Run(func(ctx *runtime.ExecutionContext) error {
		script(ctx)
		return nil
	})
}

// Controller returns the tools with scripted handlers, unless they have their own.
func (s *Scripts) Controller(tools ...wiring.Tool) Controller {
	tools = slices.Clone(tools)
	for i := range tools {
		if tools[i].Handler.Run == nil {
			tools[i].Input = `{"type":"object","properties":{"script":{"type":"integer"}},"additionalProperties":false}`
			tools[i].Handler = wiring.Call(s.handle)
		}
	}
	return Controller{Tools: tools}
}

func (s *Scripts) handle(ctx *runtime.ExecutionContext, in struct{ Script int }) (string, error) {
	if in.Script == 0 {
		return "done", nil
	}
	s.mu.Lock()
	script := s.scripts[in.Script-1]
	s.mu.Unlock()
	return "done", script(ctx)
}

// Log records what a server logs.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

// Logger returns a logger that writes every level to l.
func (l *Log) Logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
