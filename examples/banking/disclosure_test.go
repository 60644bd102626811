package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/internal/redistest"
)

// stubbornHost lists the tools once. It calls a tool only if that list has it, or
// through call_tool if a result has given its definition.
type stubbornHost struct {
	t      *testing.T
	client *mt.Client
	listed []string
	// read is every result so far.
	read   string
	handle string
	// check runs after each call.
	check func()
}

var handleText = regexp.MustCompile(`Session handle: (\S+)`)

func (h *stubbornHost) call(tool string, args mt.Args) mt.Reply {
	h.t.Helper()
	if !slices.Contains(h.listed, tool) {
		mt.Contains(h.t, h.read, `{"name":"`+tool+`"`)
		tool, args = "call_tool", mt.Args{"name": tool, "arguments": args}
	}
	all := mt.Args{}
	if maps.Copy(all, args); h.handle != "" {
		all["session"] = h.handle
	}
	reply := h.client.Call(tool, all)
	if found := handleText.FindStringSubmatch(reply.Text); found != nil {
		h.handle = found[1]
		mt.Equal(h.t, "handle in _meta", reply.Handle(), h.handle)
	}
	h.read += reply.Text
	h.check()
	return reply
}

func (h *stubbornHost) bank() {
	h.listed = h.client.Tools()
	h.call("login", credentials(h.t, "demo"))
	h.call("confirm_transfer", mt.Args{"transfer_id": h.call("initiate_transfer", powerBill).Field("transfer_id")})
	h.call("apply_for_loan", loanWanted)
	h.call("verify_identity", passport)
	h.call("upload_documents", payslip)
	h.call("submit_final_approval", nil)
	mt.Contains(h.t, h.call("view_balances", nil).Text, `"balance_cents":341550`)
	mt.Contains(h.t, h.call("logout", nil).Text, "Now available: login.")
	mt.Equal(h.t, "notifications", slices.Contains(h.client.Changes(), "notifications/tools/list_changed"), false)
}

func TestHostThatListsOnce(t *testing.T) {
	for _, mode := range []string{"inline", "static"} {
		t.Run(mode, func(t *testing.T) {
			eachWay(t, func(t *testing.T, connect connector) {
				h := &stubbornHost{t: t, client: connect()}
				h.check = func() { mt.Equal(t, "list", fmt.Sprint(h.client.Tools()), fmt.Sprint(h.listed)) }
				h.bank()
			}, "-disclosure", mode)
		})
		t.Run(mode+"/handles over two replicas", func(t *testing.T) {
			b := startReplicas(t, "-redis", redistest.Start(t).URL(), "-disclosure", mode, "-handles")
			raw := mt.Raw{T: t, Web: mt.Web(t), URL: b.url, Version: mt.Modern}
			first := raw.Post("tools/list", nil).Body
			h := &stubbornHost{t: t, client: mt.Dial(t, mt.Web(t), b.url, mt.Modern, nil), check: func() {
				for range 2 { // both replicas, and the next call goes to the other one
					mt.Equal(t, "list", raw.Post("tools/list", nil).Body, first)
				}
			}}
			h.bank()
			mt.Equal(t, "version", h.client.ProtocolVersion(), mt.Modern)
			mt.Equal(t, "has a handle", h.handle != "", true)
		})
	}
}
