package runtime_test

// What real hosts do that a plain reading of the protocol would not expect.

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// callInOwnSession opens a protocol session for one call, and deletes it.
func callInOwnSession(t *testing.T, host mt.Raw, tool string, args mt.Args) mt.Response {
	t.Helper()
	session := host.Initialize()
	response := session.Call(tool, args)
	session.Do(http.MethodDelete, "").Want(t, http.StatusOK)
	session.Post("tools/list", nil).Want(t, http.StatusNotFound)
	return response
}

func TestHostThatOpensASessionForEachCall(t *testing.T) {
	t.Run("header", func(t *testing.T) {
		bubble(t, func(t *testing.T, r *rig) {
			host := r.start().raw(mt.Legacy).With(sessionHeader, "s")
			callInOwnSession(t, host, "unlock", nil)
			callInOwnSession(t, host, "secret", nil).Want(t, http.StatusOK, "done")
			host.Do(http.MethodDelete, "").Want(t, http.StatusOK)
			callInOwnSession(t, host, "secret", nil).Want(t, http.StatusOK, "not enabled")
		})
	})
	t.Run("caller", func(t *testing.T) {
		bubble(t, func(t *testing.T, r *rig) {
			host := r.start(r.withKeys(), runtime.WithSessionPerCaller()).raw(mt.Legacy).With("X-API-Key", keyOf("ann"))
			callInOwnSession(t, host, "unlock", nil)
			callInOwnSession(t, host, "secret", nil).Want(t, http.StatusOK, "done")
		})
	})
	t.Run("handle", func(t *testing.T) {
		bubble(t, func(t *testing.T, r *rig) {
			host := r.start(runtime.WithSessionHandles(), runtime.WithDisclosure(runtime.Static)).raw(mt.Legacy)
			handle := handleIn(callInOwnSession(t, host, "unlock", nil).Body)
			callInOwnSession(t, host, "secret", handle).Want(t, http.StatusOK, "done")
			callInOwnSession(t, host, "secret", nil).Want(t, http.StatusOK, "not enabled")

			handle = handleIn(r.pipeIn(callLine(1, "unlock", nil)))
			mt.Contains(t, r.pipeIn(callLine(1, "secret", handle)), "done")
		})
	})
}

func changesIn(heard *mt.Log) int {
	synctest.Wait()
	return strings.Count(heard.String(), listChanged)
}

// waitFor is a script that reports how it ended: with its context's error, or nil after a time.
func waitFor(d time.Duration, ended chan<- error) mt.Script {
	return func(ctx execution) error {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
		ended <- ctx.Err()
		return ctx.Err()
	}
}

func TestLostConnectionCancelsOnlyInTheLaterEra(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.start(runtime.WithMaskedErrors())
		for _, raw := range r.rawSessions() {
			ended := make(chan error, 1)
			// The response begins with its first comment.
			stream := raw.Open("tools/call", mt.Args{"name": "act", "arguments": r.Run(waitFor(time.Hour, ended))})
			mt.Must(t, stream.Close())
			mt.Equal(t, "cancelled at "+raw.Version, <-ended != nil, raw.Version == mt.Modern)
		}
		synctest.Wait()
		mt.Contains(t, r.log.String(), "reason=cancelled")
		mt.Equal(t, "errors in the log", strings.Count(r.log.String(), "level=ERROR"), 0)
	})
}

func TestCancellationReachesAnotherReplica(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		here := r.start(runtime.WithMaskedErrors()).raw(mt.Legacy).Initialize()
		there := here
		there.Web = r.replica().start().web
		ended := make(chan error, 1)
		here.Open("tools/call", mt.Args{"name": "act", "arguments": r.Run(waitFor(time.Hour, ended))})
		cancel := func(from mt.Raw, id int) {
			from.Do(http.MethodPost, mt.Message(mt.Legacy, nil, "notifications/cancelled", mt.Args{"requestId": id})).Want(t, http.StatusAccepted)
			synctest.Wait()
		}
		stranger := there
		stranger.Headers = nil
		cancel(stranger.Initialize(), 1)
		cancel(there, 2)
		mt.Equal(t, "calls ended by another's cancellation", len(ended), 0)
		cancel(there, 1)
		mt.Equal(t, "calls ended", len(ended), 1)
		mt.Equal(t, "the handler's error", <-ended, context.Canceled)
		mt.Contains(t, r.log.String(), "reason=cancelled")
		mt.Equal(t, "errors in the log", strings.Count(r.log.String(), "level=ERROR"), 0)
	})
}

func TestSilentCallSendsComments(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		for _, raw := range r.start().rawSessions() {
			response := raw.Call("act", r.Run(waitFor(65*time.Second, make(chan error, 1))))
			mt.Equal(t, "type", response.Header.Get("Content-Type"), "text/event-stream")
			mt.Equal(t, "two comments and then the reply", strings.HasPrefix(response.Body, ":\n\n:\n\nevent: message\n"), true)
			mt.Contains(t, response.Body, "done")

			response = raw.With("Accept", "*/*").Call("act", r.Run(waitFor(65*time.Second, make(chan error, 1))))
			mt.Equal(t, "type for a client that names no stream", response.Header.Get("Content-Type"), "application/json")
		}
	})
}

func TestClientThatAcceptsOnlyJSON(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.start()
		for accept, streams := range map[string]bool{
			"application/json": false, "application/json, text/event-stream;q=0": false, "*/*, text/event-stream; q=0.0": false,
			"*/*": true, "Text/Event-Stream;q=0.1,application/json": true, "": true,
		} {
			raw := r.raw(mt.Legacy).Initialize()
			heard := collect(raw.Listen())
			response := raw.With("Accept", accept).Call("unlock", r.Run(waitFor(time.Minute, make(chan error, 1))))
			response.Want(t, http.StatusOK, "done")
			mt.Equal(t, "JSON for "+accept, json.Valid([]byte(response.Body)), !streams)
			mt.Equal(t, "told on the session's stream for "+accept, changesIn(heard) == 1, !streams)
		}
	})
}

func TestEndpointWithAFinalSlash(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.start().raw(mt.Legacy)
		raw.Web.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		raw.URL += "/"
		raw.Initialize().Call("public", nil).Want(t, http.StatusOK, "done")
		raw.URL += "other"
		raw.Post("initialize", nil).Want(t, http.StatusNotFound)
	})
}

// echo is a tool that returns its arguments as its handler gets them.
func echo(name runtime.ToolName, properties string) wiring.Tool {
	return wiring.Tool{
		Name: name, Input: `{"type":"object","additionalProperties":false,` + properties + `}`,
		Handler: wiring.Call(func(_ context.Context, in map[string]any) (string, error) { return fmt.Sprint(in), nil }),
	}
}

func TestEmptyStringIsAbsentWhereItCannotBeValid(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		c := r.serve(r.Controller(
			echo("optional", `"properties":{"active":{"type":"boolean"},"count":{"type":"integer","default":3},"tags":{"type":"array"},`+
				`"kind":{"type":"string","enum":["a"]},"day":{"type":"string","format":"date"},"text":{"type":"string"},`+
				`"inner":{"type":"object","properties":{"on":{"type":"boolean"}}}}`),
			echo("required", `"properties":{"active":{"type":"boolean"}},"required":["active"]`),
		)).connect()
		blank := mt.Args{"active": "", "count": "", "tags": "", "kind": "", "day": "", "text": "", "inner": mt.Args{"on": ""}}
		mt.Equal(t, "arguments", c.Call("optional", blank).Text, "map[count:3 inner:map[] text:]")
		c.WantError("required", mt.Args{"active": ""}, "active: must be of type boolean")
	})
}

func TestIgnoredArguments(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		tools := r.Controller(echo("plain", `"properties":{"a":{}}`), echo("own", `"properties":{"action":{}}`))
		c := r.serve(tools, runtime.WithIgnoredArguments("toolCallId", "action"), runtime.WithDisclosure(runtime.Inline)).connect()
		mt.Equal(t, "plain", c.Call("plain", mt.Args{"a": 1, "toolCallId": "x", "action": "y"}).Text, "map[a:1]")
		mt.Equal(t, "declared", c.Call("own", mt.Args{"toolCallId": "x", "action": "y"}).Text, "map[action:y]")
		wrapped := mt.Args{"name": "plain", "arguments": mt.Args{"a": 1, "action": "y"}, "toolCallId": "x"}
		mt.Equal(t, "through call_tool", c.Call("call_tool", wrapped).Text, "map[a:1]")
		c.WantError("plain", mt.Args{"other": 1}, "other: is not a known argument")
		c.WantError("plain", `{"toolCallId":`+strings.Repeat("[", 70)+strings.Repeat("]", 70)+`}`, "64")
	})
}

func TestBatchAndByteOrderMark(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.start().raw(mt.Legacy).Initialize()
		line := callLine(1, "public", nil)
		batch := "[" + strings.TrimSpace(line) + "]"
		raw.Do(http.MethodPost, batch).Want(t, http.StatusBadRequest, "-32600", "Batches are not supported")
		mt.Contains(t, r.pipeIn(batch), "-32600", "Batches are not supported")
		raw.Do(http.MethodPost, "\uFEFF"+line).Want(t, http.StatusOK, "done")
		mt.Contains(t, r.pipeIn("\uFEFF"+line), "done")
		mt.Equal(t, "replies to a line with only the mark", r.pipeIn("\uFEFF\r\n"), "")
	})
}

func TestOneOfAClientsStreamsGetsEachNotification(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.start().raw(mt.Legacy).With(sessionHeader, "s").Initialize()
		other := r.cutOff().start()
		elsewhere := raw
		elsewhere.Web = other.web
		neighbour := collect(r.raw(mt.Legacy).With(sessionHeader, "s").Initialize().Listen())
		first := collect(raw.Listen())
		change := func() { mt.Must(t, r.server.Refresh(t.Context(), runtime.Everyone)) }

		for i, second := range []mt.Raw{raw, elsewhere} {
			stream := second.Listen()
			heard := collect(stream)
			change()
			pass(2 * time.Minute)
			change()
			mt.Equal(t, "on the newer stream", changesIn(heard), 2)
			mt.Equal(t, "on the older stream", changesIn(first), i)
			mt.Must(t, stream.Close())
			synctest.Wait()
			change()
			mt.Equal(t, "on the stream that is left", changesIn(first), i+1)
		}
		mt.Equal(t, "on another client's stream", changesIn(neighbour), 6)

		// A replica that dies does not say that its stream has closed.
		stream := elsewhere.Listen()
		synctest.Wait()
		other.store.failPublish.Store(true)
		mt.Must(t, stream.Close())
		change()
		pass(50 * time.Second)
		mt.Equal(t, "after a sibling has died", changesIn(first), 3)
	})
}

func TestListenIsToldToListAgainWhenItsCredentialsExpire(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		expires := time.Now().Add(time.Minute)
		raw := r.start(runtime.WithAuthenticator(expiringAt(expires))).raw(mt.Modern).With(sessionHeader, "s")
		heard, err := io.ReadAll(raw.Listen())
		mt.Must(t, err)
		mt.Equal(t, "the stream's end", time.Now(), expires)
		mt.Equal(t, "notifications", strings.Count(string(heard), listChanged), 1)
	})
}

type expiringAt time.Time

func (e expiringAt) Authenticate(*http.Request) (*runtime.Caller, error) {
	return &runtime.Caller{Identity: runtime.Identity{Issuer: "test", Subject: "ann"}, Expires: time.Time(e)}, nil
}

func TestDeleteThatRacesTheCallWhichGivesOutTheHandle(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		host := r.start(runtime.WithSessionHandles(), runtime.WithDisclosure(runtime.Static)).raw(mt.Legacy)
		session := host.Initialize()
		var reply string
		r.store.beforeSwap.Store(new(func() { reply = session.Call("unlock", nil).Body }))
		session.Do(http.MethodDelete, "").Want(t, http.StatusOK)
		callInOwnSession(t, host, "secret", handleIn(reply)).Want(t, http.StatusOK, "done")
	})
}

// handleIn returns the arguments that name the session whose handle is in a reply.
func handleIn(reply string) mt.Args {
	return mt.Args{"session": regexp.MustCompile(`"nitrogen/session":"([^"]+)"`).FindStringSubmatch(reply)[1]}
}

// through returns a client of the server's handler, whose requests go through middleware.
func (r *rig) through(middleware func(http.ResponseWriter, *http.Request) (http.ResponseWriter, *http.Request)) *http.Client {
	return &http.Client{Transport: mt.RoundTripper(func(request *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		r.server.Handler().ServeHTTP(middleware(recorder, request))
		return recorder.Result(), nil
	})}
}

func TestDeadlineOfHTTPMiddlewareReachesTheHandler(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.start().raw(mt.Legacy).Initialize()
		limited, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		raw.Web = r.through(func(w http.ResponseWriter, request *http.Request) (http.ResponseWriter, *http.Request) {
			return w, request.WithContext(limited)
		})
		raw.Call("act", r.Run(waitFor(time.Hour, make(chan error, 1)))).Want(t, http.StatusOK, "deadline exceeded")
	})
}

// brokenWriter takes a stream's headers, and fails on its first event.
type brokenWriter struct{ http.ResponseWriter }

func (brokenWriter) Flush() {}

func (brokenWriter) Write(data []byte) (int, error) {
	if len(data) > 0 {
		return 0, errBoom
	}
	return 0, nil
}

func TestOlderStreamTellsWhatANewerOneFailedTo(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		raw := r.start().raw(mt.Legacy).Initialize()
		older := collect(raw.Listen())
		raw.Web = r.through(func(w http.ResponseWriter, request *http.Request) (http.ResponseWriter, *http.Request) {
			return brokenWriter{w}, request
		})
		ended := make(chan mt.Response, 1)
		go func() { ended <- raw.Do(http.MethodGet, "") }()
		synctest.Wait()
		mt.Equal(t, "the newer stream has ended already", len(ended), 0)
		mt.Must(t, r.server.Refresh(t.Context(), runtime.Everyone))
		<-ended
		mt.Equal(t, "on the older stream", changesIn(older), 1)
	})
}

func TestCallCancelledWhileItWaitsForTheClaim(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		c := r.start().join(mt.Modern, "s")
		finish := r.hold(c, "alone", func(execution) {})
		waiting, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		c.TryContext(waiting, "alone", nil)
		synctest.Wait()
		mt.Contains(t, r.log.String(), "kind=refusal tool=alone reason=cancelled")
		finish()
	})
}
