package runtime

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/nitrogen/nitrogen/runtime/internal/transport"
)

// Option configures a [Server].
type Option func(*config) error

type config struct {
	controllers      []Controller
	narrowed         bool
	defaultVisible   []ToolName
	store            Store
	sharesStore      bool
	stateDir         string
	ttl              time.Duration
	sessionHeader    string
	sessionPerCaller bool
	withoutSessions  bool
	withoutIDs       bool
	absent           []ToolName
	filters          []func(context.Context, ToolInfo) bool
	edits            []func(ToolInfo, *ToolEdit)
	maxResultBytes   int
	handles          bool
	disclosure       Disclosure
	ignoredArguments []string
	middleware       []Middleware
	maskErrors       bool
	redact           func(error) string
	taskWait         time.Duration
	approvalHooks    []func(context.Context, Approval) error
	labels           []string
	consentPage      ConsentPage
	withoutLocalPage bool
	labelMemory      time.Duration
	scopeChallenges  bool
	impliedScopes    map[string][]string
	mcpOptions       []server.ServerOption
	authenticators   []Authenticator
	guests           bool
	auditHooks       []AuditHook
	origins          transport.Origins
	log              *slog.Logger
}

// setting returns an option that cannot fail.
func setting(set func(*config)) Option {
	return func(c *config) error {
		set(c)
		return nil
	}
}

// WithControllers adds the tools of each controller.
func WithControllers(controllers ...Controller) Option {
	return setting(func(c *config) { c.controllers = append(c.controllers, controllers...) })
}

// WithDefaultVisibleTools starts every tool but those named switched off. It
// only narrows: naming a hidden tool, or a group that has one, is an error.
func WithDefaultVisibleTools(names ...ToolName) Option {
	return func(c *config) error {
		c.narrowed = true
		c.defaultVisible = append(c.defaultVisible, names...)
		return nil
	}
}

// WithSessionTTL sets how long a session lasts after its last request. The
// default is 24 hours. An open stream is not a request.
func WithSessionTTL(ttl time.Duration) Option {
	return func(c *config) error {
		if ttl < time.Millisecond {
			return fmt.Errorf("WithSessionTTL: %v is less than a millisecond", ttl)
		}
		c.ttl = ttl
		return nil
	}
}

var headerName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// WithSessionHeader lets an HTTP header name the session, in both protocol
// eras. Without a verified caller the value is a secret: whoever sends it has
// the session.
func WithSessionHeader(name string) Option {
	return func(c *config) error {
		if !headerName.MatchString(name) || strings.HasPrefix(strings.ToLower(name), "mcp-") {
			return fmt.Errorf("WithSessionHeader: %q is not a header name outside MCP's own; try X-Session-Id", name)
		}
		c.sessionHeader = http.CanonicalHeaderKey(name)
		return nil
	}
}

// WithSessionPerCaller gives each verified identity and client one session, in
// both protocol eras. All of that caller's conversations then share its state.
func WithSessionPerCaller() Option {
	return setting(func(c *config) { c.sessionPerCaller = true })
}

// WithSessionHandles gives every tool an optional "session" argument. The first
// call that changes state returns a handle, with which any later request of
// either era reaches that state. It needs a fixed list, so [Auto] disclosure is then [Inline].
func WithSessionHandles() Option {
	return setting(func(c *config) { c.handles = true })
}

// WithDisclosure chooses how a model learns which tools it may call. The default is [Auto].
func WithDisclosure(disclosure Disclosure) Option {
	return setting(func(c *config) { c.disclosure = disclosure })
}

// WithIgnoredArguments drops arguments that a host adds to every call, such as
// "toolCallId", before the call is checked. A tool that declares one still gets it.
func WithIgnoredArguments(names ...string) Option {
	return setting(func(c *config) { c.ignoredArguments = append(c.ignoredArguments, names...) })
}

// WithMiddleware adds middleware. The first is the outermost.
func WithMiddleware(middleware ...Middleware) Option {
	return func(c *config) error {
		if slices.ContainsFunc(middleware, func(m Middleware) bool { return m == nil }) {
			return errors.New("WithMiddleware: a middleware is nil")
		}
		c.middleware = append(c.middleware, middleware...)
		return nil
	}
}

// WithMaskedErrors logs a handler's error instead of sending its text, unless it
// comes from [Errorf].
func WithMaskedErrors() Option {
	return setting(func(c *config) { c.maskErrors = true })
}

// WithRedactedErrors is [WithMaskedErrors], and logs what redact makes of each error
// in its place. It also covers panics, and the errors of when= and waive= methods.
func WithRedactedErrors(redact func(error) string) Option {
	return func(c *config) error {
		if redact == nil {
			return errors.New("WithRedactedErrors: the function is nil")
		}
		c.maskErrors, c.redact = true, redact
		return nil
	}
}

// WithLabels declares labels that [ExecutionContext.Taint] gives where the generator does
// not see them, such as computed ones. [NewServer] refuses a guard on a label that nothing gives.
func WithLabels(labels ...string) Option {
	return setting(func(c *config) { c.labels = append(c.labels, labels...) })
}

// WithLabelMemory sets how long a label is remembered for its conversation, so that it holds after a
// reconnect, a restart or a resume. The default is 30 days. Zero is for servers whose hosts do none of these.
func WithLabelMemory(memory time.Duration) Option {
	return func(c *config) error {
		if memory < 0 || memory > 0 && memory < time.Millisecond {
			return fmt.Errorf("WithLabelMemory: %v is neither zero nor at least a millisecond", memory)
		}
		c.labelMemory = memory
		return nil
	}
}

// WithTaskWait sets how long a call waits for its task, if its client lacks the tasks
// extension, and how long one waits for approval or for an answer on a page. The default is 25 seconds.
func WithTaskWait(wait time.Duration) Option {
	return func(c *config) error {
		if wait < 0 {
			return fmt.Errorf("WithTaskWait: %v is negative", wait)
		}
		c.taskWait = wait
		return nil
	}
}

// WithApprovalHook has hook told of each new request for approval, so that it can post it to chat
// or mail. It runs on the request's goroutine, with a context that ends after 10 seconds. Its
// error is logged, and the request stands.
func WithApprovalHook(hook func(context.Context, Approval) error) Option {
	return func(c *config) error {
		if hook == nil {
			return errors.New("WithApprovalHook: the hook is nil")
		}
		c.approvalHooks = append(c.approvalHooks, hook)
		return nil
	}
}

// WithInstructions sets what the server tells every client about its use.
func WithInstructions(text string) Option {
	return setting(func(c *config) { c.mcpOptions = append(c.mcpOptions, server.WithInstructions(text)) })
}

// WithMCPOptions passes options to the mcp-go server underneath: a title, icons,
// extensions, hooks, tracing, logging. Any that would act on tools, prompts,
// resources or lists is an error from [NewServer].
//
// With hooks, tracing or logging, every message goes through mcp-go's server, which
// is slower. docs/server.md says what hooks see and what they can change.
func WithMCPOptions(options ...server.ServerOption) Option {
	return setting(func(c *config) { c.mcpOptions = append(c.mcpOptions, options...) })
}

// WithAuthenticator makes HTTP requests prove who they come from. Of several
// authenticators, the first that verifies the request wins.
func WithAuthenticator(authenticators ...Authenticator) Option {
	return func(c *config) error {
		if len(authenticators) == 0 || slices.Contains(authenticators, nil) {
			return errors.New("WithAuthenticator: an authenticator is missing")
		}
		c.authenticators = append(c.authenticators, authenticators...)
		return nil
	}
}

// WithGuests also serves requests that have no credentials at all. Bad
// credentials still get 401.
func WithGuests() Option {
	return setting(func(c *config) { c.guests = true })
}

// WithAudit sends audit events to the hooks instead of the log. To have both,
// pass [LogAudit] as one of them.
func WithAudit(hooks ...AuditHook) Option {
	return func(c *config) error {
		if len(hooks) == 0 || slices.ContainsFunc(hooks, func(hook AuditHook) bool { return hook == nil }) {
			return errors.New("WithAudit: a hook is missing")
		}
		c.auditHooks = append(c.auditHooks, hooks...)
		return nil
	}
}

// WithoutSessions serves requests that name no session even though the tools
// look as if they need one. Such a request sees the starting tools, and a call
// that tries to change its session fails.
func WithoutSessions() Option {
	return setting(func(c *config) { c.withoutSessions = true })
}

// WithoutSessionIDs mints no Mcp-Session-Id, so that a server whose tools need no session
// runs on replicas with no shared store. A client of the initialize era then cannot be asked
// or notified over HTTP, and cannot cancel a call.
func WithoutSessionIDs() Option {
	return setting(func(c *config) { c.withoutIDs = true })
}

// WithAbsentTools lets enables=, disables= and handlers name tools and groups whose
// controller is left out. Switching them then does nothing. Any other unknown name is still an error.
func WithAbsentTools(names ...ToolName) Option {
	return setting(func(c *config) { c.absent = append(c.absent, names...) })
}

// WithMaxResultBytes withholds a result whose content is larger, and tells the model to ask
// for less. The call's changes are still stored. By default there is no limit.
func WithMaxResultBytes(limit int) Option {
	return func(c *config) error {
		if limit < 1 {
			return fmt.Errorf("WithMaxResultBytes: %d is not a size", limit)
		}
		c.maxResultBytes = limit
		return nil
	}
}

// WithAllowedOrigins lets pages from the given origins, such as
// "https://app.example.com", use the server from a browser.
func WithAllowedOrigins(origins ...string) Option {
	return func(c *config) error {
		for _, origin := range origins {
			u, err := url.Parse(origin)
			if err != nil || u.Host == "" || strings.Contains(u.Host, "*") || strings.Trim(u.Path, "/") != "" {
				return fmt.Errorf("WithAllowedOrigins: %q is not of the form https://app.example.com", origin)
			}
			c.origins.Pages = append(c.origins.Pages, strings.ToLower(u.Scheme+"://"+u.Host))
		}
		return nil
	}
}

// WithAllowedHosts lists the host names under which clients reach the server;
// any other Host, loopback aside, then gets 403. A server behind a proxy on the
// same machine needs it.
func WithAllowedHosts(hosts ...string) Option {
	return func(c *config) error {
		for _, host := range hosts {
			if host == "" || strings.ContainsAny(host, "/*") {
				return fmt.Errorf("WithAllowedHosts: %q is not of the form mcp.example.com", host)
			}
			c.origins.Hosts = append(c.origins.Hosts, transport.Hostname(host))
		}
		return nil
	}
}

// WithLogger sets the logger. The default is [slog.Default].
func WithLogger(log *slog.Logger) Option {
	return func(c *config) error {
		if log == nil {
			return errors.New("WithLogger: the logger is nil")
		}
		c.log = log
		return nil
	}
}
