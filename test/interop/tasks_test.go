package interop

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"testing"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/test/interop/bakery"
)

const ryeLoaf = "map[grams:800 name:rye]"

var rye = mt.Args{"name": "rye"}

func serveBakery(t *testing.T, options ...runtime.Option) (*bakery.Bakery, string) {
	b := bakery.New()
	_, url := mt.Serve(t, append(options, runtime.WithControllers(b))...)
	return b, url
}

// task is a task as the TypeScript client gives it.
type task struct {
	TaskID, Status, StatusMessage string
	InputRequests                 map[string]struct{ Params struct{ Message string } }
	Result                        reply
}

// tasksClient is the TypeScript client with the tasks extension.
type tasksClient struct {
	t      *testing.T
	driver *driver
}

func newTasksClient(t *testing.T, url string) tasksClient {
	d := startDriver(t, exec.Command("node", "tasks.mjs", url))
	mt.Equal(t, "version", d.version, mt.Modern)
	return tasksClient{t, d}
}

// invoke calls a method of the extension, and decodes what it returns into result.
func (c tasksClient) invoke(result any, method string, args ...any) {
	c.t.Helper()
	data, err := c.driver.order(mt.Args{"method": method, "args": args})
	mt.Must(c.t, err)
	mt.Must(c.t, json.Unmarshal(data, result))
}

// start calls a tool, and returns the id of its task.
func (c tasksClient) start(tool string, args mt.Args) string {
	c.t.Helper()
	var outcome struct {
		Kind string
		Task task
	}
	c.invoke(&outcome, "callTool", mt.Args{"name": tool, "arguments": args})
	mt.Equal(c.t, "the kind of outcome", outcome.Kind, "task")
	return outcome.Task.TaskID
}

// pollUntil returns the first state of a task that is wanted.
func (c tasksClient) pollUntil(id, what string, wanted func(task) bool) (got task) {
	c.t.Helper()
	mt.Eventually(c.t, what, func() bool {
		got = task{}
		c.invoke(&got, "get", id)
		return wanted(got)
	})
	return got
}

func (c tasksClient) waitFor(id string) (ended task) {
	c.t.Helper()
	c.invoke(&ended, "waitFor", id, mt.Args{"pollIntervalMs": 20})
	return ended
}

func hasProgress(got task) bool { return got.StatusMessage != "" }

func TestTypeScriptRunsATask(t *testing.T) {
	b, url := serveBakery(t, runtime.WithoutSessions())
	c := newTasksClient(t, url)
	id := c.start("bake", rye)
	running := c.pollUntil(id, "progress", hasProgress)
	mt.Equal(t, "status", running.Status, "working")
	mt.Equal(t, "progress", running.StatusMessage, "in the oven (1 of 2)")

	close(b.Baked)
	ended := c.waitFor(id)
	mt.Equal(t, "status", ended.Status, "completed")
	mt.Equal(t, "result", fmt.Sprint(ended.Result.StructuredContent), ryeLoaf)
}

func TestTypeScriptAnswersInsideATask(t *testing.T) {
	_, url := serveBakery(t, runtime.WithoutSessions())
	c := newTasksClient(t, url)
	id := c.start("bake_to_size", rye)
	asking := c.pollUntil(id, "a question", func(got task) bool { return got.Status != "working" })
	mt.Equal(t, "status", asking.Status, "input_required")
	mt.Equal(t, "questions", len(asking.InputRequests), 1)
	for key, question := range asking.InputRequests {
		mt.Equal(t, "question", question.Params.Message, "How large?")
		c.invoke(new(struct{}), "update", id, mt.Args{key: mt.Args{"action": "accept", "content": mt.Args{"grams": 450}}})
	}

	ended := c.waitFor(id)
	mt.Equal(t, "status", ended.Status, "completed")
	mt.Equal(t, "result", fmt.Sprint(ended.Result.StructuredContent), "map[grams:450 name:rye]")
}

func TestTypeScriptCancelsATask(t *testing.T) {
	b, url := serveBakery(t, runtime.WithoutSessions())
	c := newTasksClient(t, url)
	id := c.start("bake", rye)
	c.pollUntil(id, "the handler to run", hasProgress)

	c.invoke(new(struct{}), "cancel", id)
	mt.Equal(t, "stopped", mt.Receive(t, b.Stopped, "the handler to stop"), "rye")
	ended := c.waitFor(id)
	mt.Equal(t, "status", ended.Status, "cancelled")
	mt.Contains(t, ended.StatusMessage, "may have partly run")
}

// plainClient is a client that does not declare the extension.
type plainClient struct {
	t       *testing.T
	session session
}

// call fails the test if the client rejects the result.
func (c plainClient) call(tool string, args mt.Args) reply {
	c.t.Helper()
	result, err := c.session.call(tool, args)
	mt.Must(c.t, err)
	return asReply(c.t, result)
}

// withEachPlainClient runs a test for each, against a bakery whose calls wait for the given time.
func withEachPlainClient(t *testing.T, wait time.Duration, test func(*testing.T, *bakery.Bakery, plainClient)) {
	for _, client := range []struct {
		name    string
		modern  bool
		connect func(*testing.T, target) session
	}{
		{"Python", false, python},
		{"TypeScript v1", false, typeScript(1)},
		{"TypeScript v2", true, typeScript(2)},
		{"go-sdk", true, goSDK},
	} {
		t.Run(client.name, func(t *testing.T) {
			b, url := serveBakery(t, runtime.WithTaskWait(wait), runtime.WithoutSessions())
			to := target{URL: url, Modern: client.modern}
			s := client.connect(t, to)
			mt.Equal(t, "version", s.version, to.version())
			// A client checks results against the output schemas that it has listed.
			list, err := s.list()
			mt.Must(t, err)
			listed, err := json.Marshal(list)
			mt.Must(t, err)
			mt.Contains(t, string(listed), `"outputSchema"`, `"await_task"`)
			test(t, b, plainClient{t, s})
		})
	}
}

func TestALongCallWithoutTheExtension(t *testing.T) {
	withEachPlainClient(t, time.Millisecond, func(t *testing.T, b *bakery.Bakery, c plainClient) {
		running := c.call("bake", rye)
		id, _ := running.Meta["nitrogen/task"].(string)
		mt.Equal(t, "_meta has an id", id != "", true)
		mt.Contains(t, fmt.Sprint(running.Content), "is still running", id)
		mt.Contains(t, fmt.Sprint(c.call("await_task", mt.Args{"id": id}).Content), "is still running", id)

		close(b.Baked)
		var ended reply
		mt.Eventually(t, "the result", func() bool {
			ended = c.call("await_task", mt.Args{"id": id})
			return ended.Meta["nitrogen/task"] == nil
		})
		mt.Equal(t, "isError", ended.IsError, false)
		mt.Equal(t, "result", fmt.Sprint(ended.StructuredContent), ryeLoaf)
	})
}

func TestATaskThatEndsInTimeWithoutTheExtension(t *testing.T) {
	withEachPlainClient(t, time.Hour, func(t *testing.T, b *bakery.Bakery, c plainClient) {
		close(b.Baked)
		ended := c.call("bake", rye)
		mt.Equal(t, "isError", ended.IsError, false)
		mt.Equal(t, "result", fmt.Sprint(ended.StructuredContent), ryeLoaf)
	})
}
