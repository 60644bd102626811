package runtime_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"math/rand/v2"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

// This holds our lists to what a plain mcp-go server sends for the same catalogue.
// Only the order of members may differ.
func TestListsEqualThoseOfMCPGo(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		plain := server.NewMCPServer("test", "1")
		var tools []wiring.Tool
		random := rand.New(rand.NewPCG(1, 2))
		text := func() string { return []string{"", "plain", "<b>&\"é\"\n\u2028`", `"tools":[]`}[random.IntN(4)] }
		hint := func() (wiring.Hint, *bool) {
			h := wiring.Hint(random.IntN(3))
			return h, map[wiring.Hint]*bool{wiring.Yes: new(true), wiring.No: new(false)}[h]
		}
		handler := wiring.CallBare(func(context.Context) error { return nil })
		for _, i := range random.Perm(60) {
			name := fmt.Sprint("n", i)
			ours := wiring.Tool{Name: runtime.ToolName(name), Title: text(), Description: text(), Handler: handler, Hidden: random.IntN(4) == 0}
			var add func()
			switch i % 4 {
			case 0:
				ours.Input = fmt.Sprintf("{\n\t\"type\": \"object\", \"properties\": {\"a\": {\"description\": %q}}}", text())
				theirs := mcp.Tool{Name: name, Title: ours.Title, Description: ours.Description, RawInputSchema: []byte(ours.Input)}
				if random.IntN(2) == 0 {
					ours.Output, theirs.RawOutputSchema = ours.Input, theirs.RawInputSchema
					ours.ReadOnly, theirs.Annotations.ReadOnlyHint = hint()
					ours.Destructive, theirs.Annotations.DestructiveHint = hint()
					ours.Idempotent, theirs.Annotations.IdempotentHint = hint()
					ours.OpenWorld, theirs.Annotations.OpenWorldHint = hint()
				}
				add = func() { plain.AddTool(theirs, nil) }
			case 1:
				a := wiring.Argument{Name: "a", Title: text(), Description: text(), Required: random.IntN(2) == 0}
				ours.Name, ours.Arguments = "prompt:"+ours.Name, []wiring.Argument{a}
				add = func() {
					plain.AddPrompt(mcp.Prompt{Name: name, Title: ours.Title, Description: ours.Description,
						Arguments: []mcp.PromptArgument{{Name: a.Name, Title: a.Title, Description: a.Description, Required: a.Required}}}, nil)
				}
			case 2:
				ours.Name, ours.URI, ours.MIME = "resource:"+ours.Name, "x://"+name, "text/plain"
				add = func() {
					plain.AddResource(mcp.Resource{Name: name, Title: ours.Title, Description: ours.Description, URI: ours.URI, MIMEType: ours.MIME}, nil)
				}
			case 3:
				ours.Name, ours.URI = "resource:"+ours.Name, "x://"+name+"/{a}"
				add = func() {
					plain.AddResourceTemplate(mcp.NewResourceTemplate(ours.URI, name, mcp.WithTemplateTitle(ours.Title), mcp.WithTemplateDescription(ours.Description)), nil)
				}
			}
			if tools = append(tools, ours); !ours.Hidden {
				add()
			}
		}
		r.serve(mt.Controller{Tools: tools})
		for _, raw := range []mt.Raw{r.raw(mt.Legacy).Initialize(), r.raw(mt.Modern).With(sessionHeader, "s")} {
			for _, method := range []string{"tools/list", "prompts/list", "resources/list", "resources/templates/list"} {
				encoded, err := json.Marshal(plain.HandleMessage(t.Context(), []byte(mt.Message(raw.Version, 1, method, nil))))
				var ours, theirs any
				mt.Must(t, errors.Join(err, json.Unmarshal(encoded, &theirs), json.Unmarshal([]byte(raw.Post(method, nil).Body), &ours)))
				mt.Contains(t, string(encoded), `"name":"n`)
				if !reflect.DeepEqual(ours, theirs) {
					t.Errorf("%s at %s:\nours   %v\ntheirs %v", method, raw.Version, ours, theirs)
				}
			}
		}
	})
}

func TestMembersAddToADefinitionAndKeepItsHints(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		type members = map[string]json.RawMessage
		r.serve(r.Controller(
			wiring.Tool{Name: "a", Destructive: wiring.Yes, Members: members{"_meta": []byte(`{"n": 9007199254740993}`), "x-own": []byte("1")}},
			wiring.Tool{Name: "b", Destructive: wiring.Yes, Members: members{"annotations": []byte(`{"title":"B"}`)}},
		))
		for _, raw := range r.rawSessions() {
			raw.Post("tools/list", nil).Want(t, http.StatusOK,
				`"annotations":{"destructiveHint":true},"_meta":{"n":9007199254740993},"x-own":1}`,
				`"additionalProperties":false},"annotations":{"title":"B"}}]`)
		}
	})
}
