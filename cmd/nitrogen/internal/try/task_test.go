package try

import (
	"os"
	"strings"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

const (
	created = `{"resultType":"task","taskId":"t1","status":"working"}`
	working = `{"taskId":"t1","status":"working","statusMessage":"half way","pollIntervalMs":1}`
	asking  = `{"taskId":"t1","status":"input_required","pollIntervalMs":1,
		"inputRequests":{"q":{"method":"elicitation/create","params":{"message":"Sure?","requestedSchema":` + sureForm + `}}}}`
	running = `{"isError":true,"content":[{"type":"text","text":"still running"}],"_meta":{"nitrogen/task":"t1"}}`
)

// taskServer answers each tasks/get with the next state, and stays in the last.
// It sends the other requests about the task to the channel.
func taskServer(t *testing.T, states ...string) (Config, <-chan message) {
	requests := make(chan message, 10)
	return mock(t, func(m message) string {
		if m.Method == "tools/call" && strings.Contains(string(m.Params.Meta), tasksExtension) {
			return created
		}
		if !strings.HasPrefix(m.Method, "tasks/") {
			return ""
		}
		if m.Params.TaskID != "t1" || m.header.Get("Mcp-Name") != "t1" || m.header.Get("Mcp-Method") != m.Method {
			t.Errorf("%s names %q, with the headers %v", m.Method, m.Params.TaskID, m.header)
		}
		if m.Method != "tasks/get" {
			requests <- m
			return ""
		}
		state := states[0]
		if len(states) > 1 {
			states = states[1:]
		}
		return state
	}), requests
}

func TestATaskIsFollowedToItsResult(t *testing.T) {
	cfg, requests := taskServer(t, working, working, asking, asking, `{"status":"completed","result":`+textResult("done")+`}`)
	r := begin(t, cfg)
	r.send("deploy\ny\n", "task t1\n... half way\n? Sure?\nsure [y/N]\ndone\n")
	r.finish("")
	update := mt.Receive(t, requests, "tasks/update")
	mt.Equal(t, "the answers", string(update.Params.InputResponses), `{"q":{"action":"accept","content":{"sure":true}}}`)
	mt.Equal(t, "further requests", len(requests), 0)
}

func TestATaskThatEndsBadlyFails(t *testing.T) {
	for state, want := range map[string]string{
		`{"status":"failed","error":{"code":-32603,"message":"lost"}}`: "error: lost (code -32603)",
		`{"status":"cancelled","statusMessage":"by an operator"}`:      "error: the task is cancelled: by an operator",
		`{"status":"completed","result":{"isError":true}}`:             "error: (no content)",
	} {
		cfg, _ := taskServer(t, state)
		r := begin(t, cfg)
		r.send("deploy\n", want)
		r.finish("1 line failed")
	}
}

func TestCtrlCCancelsATask(t *testing.T) {
	cfg, requests := taskServer(t, working)
	r := begin(t, cfg)
	r.send("deploy\n", "half way")
	r.interrupts <- os.Interrupt
	mt.Equal(t, "the request", mt.Receive(t, requests, "tasks/cancel").Method, "tasks/cancel")
	r.send("", "cancelled\n")
	r.finish("1 line failed")
}

func TestATaskIsAwaitedByTool(t *testing.T) {
	waits := 0
	cancelledWith := make(chan string, 1)
	r := begin(t, mock(t, func(m message) string {
		switch m.Params.Name {
		case "deploy":
			return running
		case awaitTool:
			waits++
			if waits == 3 {
				return textResult("done " + string(m.Params.Arguments))
			}
			return running
		case cancelTool:
			cancelledWith <- string(m.Params.Arguments)
			return textResult("It had ended.")
		}
		return ""
	}))
	r.send("deploy\n", "task t1\n"+`done {"id":"t1"}`)
	r.send("deploy\n", "task t1\n")
	r.interrupts <- os.Interrupt
	mt.Equal(t, "the arguments", mt.Receive(t, cancelledWith, cancelTool), `{"id":"t1"}`)
	r.send("", "It had ended.\ncancelled\n")
	r.finish("1 line failed")
}
