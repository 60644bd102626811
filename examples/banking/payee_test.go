package main

import (
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/client"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/internal/redistest"
)

var gift = mt.Args{"from": "demo-checking", "to": "demo2-checking", "amount_cents": 12_05}

func startGift(c *mt.Client) mt.Args {
	return mt.Args{"transfer_id": c.Call("initiate_transfer", gift).Field("transfer_id")}
}

func payNewPayee(t *testing.T, connect connector) {
	asked := make(chan string, 10)
	var pay atomic.Bool
	c := connect(mt.Answering(func(message string) any {
		asked <- message
		return mt.Args{"confirm": pay.Load()}
	}))
	c.Call("login", credentials(t, "demo"))
	pending := startGift(c)
	c.WantError("confirm_transfer", pending, "declined")
	mt.Contains(t, <-asked, "You have never paid demo2-checking. Pay it 12.05 from demo-checking?")
	pay.Store(true)
	c.Call("confirm_transfer", pending)
	c.Call("confirm_transfer", startGift(c))
	mt.Equal(t, "further questions", len(asked), 1)
	mt.Contains(t, c.Call("view_balances", nil).Text, `"balance_cents":247590`)
}

func TestNewPayee(t *testing.T) {
	eachWay(t, func(t *testing.T, connect connector) {
		mute := connect()
		mute.Call("login", credentials(t, "demo"))
		mute.WantError("confirm_transfer", startGift(mute), "this client cannot ask")
		payNewPayee(t, connect)
	})
}

// Each answer reaches the replica that did not ask.
func TestNewPayeeOverTwoReplicas(t *testing.T) {
	for version, headers := range map[string]map[string]string{mt.Legacy: nil, mt.Modern: named()} {
		t.Run(version, func(t *testing.T) {
			b := startReplicas(t, "-redis", redistest.Start(t).URL())
			payNewPayee(t, func(options ...client.ClientOption) *mt.Client {
				return mt.Dial(t, mt.Web(t), b.url, version, headers, options...)
			})
		})
	}
}
