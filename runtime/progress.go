package runtime

import (
	"cmp"

	"github.com/mark3labs/mcp-go/mcp"
)

// Progress tells the client how far the call has come, if it asked to be told. A
// total of 0 means unknown. A report that is no further than the last is dropped.
func (e *ExecutionContext) Progress(done, total float64, message string) {
	c := e.call
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.meta == nil || c.meta.ProgressToken == nil || c.progress != nil && done <= *c.progress {
		return
	}
	c.progress = &done
	params := map[string]any{"progressToken": c.meta.ProgressToken, "progress": done}
	if total > 0 {
		params["total"] = total
	}
	if message != "" {
		params["message"] = message
	}
	e.notify(notification(string(mcp.MethodNotificationProgress), params))
}

// Log sends the client a log message, if it wants those of that level. data is
// any JSON value. A client of the initialize era wants info until it says otherwise.
func (e *ExecutionContext) Log(level mcp.LoggingLevel, data any) {
	c := e.call
	c.mu.Lock()
	defer c.mu.Unlock()
	least := c.client.LogLevel
	if !c.request.modern {
		least = cmp.Or(least, mcp.LoggingLevelInfo)
	}
	if level.ShouldSendTo(least) {
		e.notify(notification(string(mcp.MethodNotificationMessage), map[string]any{"level": level, "logger": c.tool.Name, "data": data}))
	}
}

func (e *ExecutionContext) notify(message mcp.JSONRPCNotification) {
	if to := e.call.request.peer; to != nil && e.Err() == nil {
		if err := to.send(message); err != nil {
			e.call.server.log.Warn("notification not sent", "method", message.Method, "error", err)
		}
	}
}
