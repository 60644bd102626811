package runtime

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
)

// AuditEvent is one thing that happened to a call or a session. Unless your own
// code puts them in Fields or Because, it never holds arguments, results, session
// values, credentials or a handler's error text.
type AuditEvent struct {
	Kind AuditKind
	// Caller and Client are who called or, for an operator's action, whom it is
	// about. They are empty for a guest.
	Caller Identity
	Client string
	// Session is empty if there is none.
	Session SessionRef
	// Conversation is as in a [Conversation]. It is empty unless the request names one, and the server remembers labels.
	Conversation string
	// Tool is the tool that was called. It is empty for an operator's action.
	Tool ToolName
	// Reason is a call's outcome, the cause of a refusal, or the kind of a change.
	Reason string
	// Names are the tools, roles, labels, state or value that a change is about. In a
	// refusal they are the labels, the when= method or the assertion that caused it.
	Names []string
	// Duration is how long a call took, a request took to be refused, or a change under for= lasts.
	Duration time.Duration
	// Because is what a when= method gave to [Because].
	Because string
	// Consent is "confirmed" in a call to which the person said yes. Otherwise it is "waived" if a guard was.
	Consent string
	// Via is the way by which the yes came: "form", "local page" or "consent page". A decision on the last has it too.
	Via string
	// Waived names the guards that a waiver skipped: "confirm" and "approval".
	Waived []string
	// Task names a task to operators. No client can use it.
	Task string
	// Approval is the id of a request for approval, and Approver who decided or withdrew it.
	Approval string
	Approver Identity
	// Fields are those given to [ExecutionContext.Audit].
	Fields []slog.Attr
}

// AuditKind is the kind of an [AuditEvent].
type AuditKind string

// The kinds of event.
const (
	// AuditCall is a handler that ran. Its Reason is "ok" if the call succeeded.
	AuditCall AuditKind = "call"
	// AuditRefusal is a request that was turned away before any handler ran.
	AuditRefusal AuditKind = "refusal"
	// AuditGrant, AuditRemoval and AuditRevocation are changes that were stored.
	// If the store failed to say that it has one, the Reason ends in ": unconfirmed".
	AuditGrant      AuditKind = "grant"
	AuditRemoval    AuditKind = "removal"
	AuditRevocation AuditKind = "revocation"
	// AuditTask is a task that has "started", is "joined" by a repeat of its call, is told to
	// "cancel", or is "lost" with its server. Each run of its handler is an AuditCall.
	AuditTask AuditKind = "task"
	// AuditApproval is a request that is "requested", "approved", "denied", "withdrawn", "used" or
	// "given back", or is "void" since its approver has been revoked. Its Caller is who asked.
	AuditApproval AuditKind = "approval"
	// AuditUpstream is a way in which an upstream differs from its pin. Its Reason says which.
	AuditUpstream AuditKind = "upstream"
)

// AuditHook receives events on the request's goroutine, so it should be quick.
type AuditHook func(context.Context, AuditEvent)

// auditFields are what a call's methods have given to [ExecutionContext.Audit]. It is safe for concurrent use.
type auditFields struct {
	mu     sync.Mutex
	fields []slog.Attr
}

func (f *auditFields) add(fields []slog.Attr) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fields = append(f.fields, fields...)
}

func (f *auditFields) all() []slog.Attr {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.fields)
}

func (f *auditFields) set(fields []slog.Attr) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fields = slices.Clone(fields)
}

// LogAudit returns the hook that a server has by default. It logs each event
// at level Info, with the message "audit".
func LogAudit(log *slog.Logger) AuditHook {
	return func(ctx context.Context, e AuditEvent) {
		if !log.Enabled(ctx, slog.LevelInfo) {
			return
		}
		// log.LogAttrs would walk the stack, only to find this line.
		record := slog.NewRecord(time.Now(), slog.LevelInfo, "audit", 0)
		e.addTo(&record)
		_ = log.Handler().Handle(ctx, record) // a Logger drops this error too
	}
}

// addTo adds the fields that are set to a log record.
func (e *AuditEvent) addTo(record *slog.Record) {
	add := func(key, text string) {
		if text != "" {
			record.AddAttrs(slog.String(key, text))
		}
	}
	add("kind", string(e.Kind))
	add("tool", string(e.Tool))
	add("reason", e.Reason)
	add("session", string(e.Session))
	add("issuer", e.Caller.Issuer)
	add("tenant", e.Caller.Tenant)
	add("subject", e.Caller.Subject)
	add("client", e.Client)
	add("conversation", e.Conversation)
	add("because", e.Because)
	add("consent", e.Consent)
	add("via", e.Via)
	add("task", e.Task)
	add("approval", e.Approval)
	add("approver_issuer", e.Approver.Issuer)
	add("approver_tenant", e.Approver.Tenant)
	add("approver", e.Approver.Subject)
	if e.Names != nil {
		record.AddAttrs(slog.Any("names", e.Names))
	}
	if e.Waived != nil {
		record.AddAttrs(slog.Any("waived", e.Waived))
	}
	if e.Kind == AuditCall || e.Kind != AuditRefusal && e.Duration > 0 {
		record.AddAttrs(slog.Duration("duration", e.Duration))
	}
	if e.Fields != nil {
		record.AddAttrs(slog.GroupAttrs("fields", e.Fields...)) // in a group, where none can pass for ours
	}
}

func (s *Server) audit(ctx context.Context, e AuditEvent) {
	for _, hook := range s.config.auditHooks {
		func() {
			defer func() {
				if p := recover(); p != nil {
					s.log.Error("audit hook panicked", "panic", p)
				}
			}()
			hook(ctx, e)
		}()
	}
}

// obstacleEvent returns the event of a refusal by the rule.
func obstacleEvent(o policy.Obstacle) AuditEvent {
	return AuditEvent{Reason: string(o.Reason), Names: slices.Clone(o.Names), Because: o.Because}
}

// changeEvent returns the event of a change. tool is empty for an operator's.
func changeEvent(tool ToolName, change policy.Change, confirmed bool) AuditEvent {
	e := AuditEvent{Kind: AuditRemoval, Tool: tool, Reason: string(change.Kind), Names: slices.Clone(change.Names)}
	if !confirmed {
		e.Reason += ": unconfirmed"
	}
	if change.Grants() {
		e.Kind = AuditGrant
	} else if change.Revokes() {
		e.Kind = AuditRevocation
	}
	for _, name := range change.Tools {
		e.Names = append(e.Names, string(name))
	}
	return e
}
