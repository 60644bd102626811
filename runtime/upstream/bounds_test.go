package upstream_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime/upstream"
)

// eachTransport runs a test against the faulty server over stdio, and over HTTP in both forms.
func eachTransport(t *testing.T, test func(*testing.T, upstream.Config)) {
	t.Run("stdio", func(t *testing.T) {
		config, diary := playing(t, "faulty")
		test(t, config)
		mt.Equal(t, "starts", diary(), "start")
	})
	t.Run("json", func(t *testing.T) { test(t, script(faulty).web(t, asJSON)) })
	t.Run("events", func(t *testing.T) { test(t, script(faulty).web(t, asEvents)) })
}

func TestResultPastTheBoundFailsOnlyItsCall(t *testing.T) {
	eachTransport(t, func(t *testing.T, config upstream.Config) {
		config.MaxMessageBytes = 10_000
		c := through(t, config)
		for _, size := range []int{10_001, 50_000} {
			c.WantError("up_sized", mt.Args{"bytes": size}, "sent a result of more than 10000 bytes. Ask for less.")
		}
		mt.Contains(t, c.Call("up_sized", mt.Args{"bytes": 10_000}).Text, strings.Repeat("x", 9_000))
	})
}

func TestDefaultBoundIs32MiB(t *testing.T) {
	config, _ := playing(t, "faulty")
	through(t, config).WantError("up_sized", mt.Args{"bytes": 64 << 20}, "more than 33554432 bytes")
}

func TestReplyThatCannotBeReadEndsItsCall(t *testing.T) {
	eachTransport(t, func(t *testing.T, config upstream.Config) {
		c := through(t, config)
		c.WantError("up_nan", nil, "a result that cannot be read")
		c.WantError("up_garbled", nil, "The upstream server 'up'")
		c.Call("up_say", nil)
	})
}

func TestWhatOnlyLooksLikeABrokenReplyEndsNoCall(t *testing.T) {
	var log mt.Log
	config, _ := playing(t, "faulty")
	config.Logger = log.Logger()
	mt.Equal(t, "among log lines", through(t, config).Call("up_chatty", nil).Text, "the reply")
	mt.Equal(t, "lines skipped", strings.Count(log.String(), "upstream output skipped"), 2)
	mt.Equal(t, "an event of two lines", through(t, script(faulty).web(t, asEvents)).Call("up_folded", nil).Text, "two lines")
}

func TestReplyLostInOtherOutputEndsWithTheTimeout(t *testing.T) {
	var log mt.Log
	config, _ := playing(t, "faulty")
	config.Logger, config.Policy.Timeout = log.Logger(), time.Second
	through(t, config).WantError("up_run-on", nil, "timed out")
	mt.Eventually(t, "the log to tell", func() bool { return strings.Contains(log.String(), "upstream output skipped") })
}

func TestCommandThatWritesNoNewlineIsStartedAgain(t *testing.T) {
	var log mt.Log
	config, diary := playing(t, "faulty")
	config.Logger, config.MaxMessageBytes = log.Logger(), 10_000
	config.SetExitGrace(time.Millisecond)
	c := through(t, config)
	c.WantError("up_endless", nil, "did not answer")
	mt.Eventually(t, "the command to run again", func() bool { return c.Try("up_say", nil).OK() })
	mt.Contains(t, log.String(), "bytes with no newline")
	mt.Equal(t, "starts", diary(), "start start")
}

func TestHungCommandIsStartedAgainUnderRetries(t *testing.T) {
	var log mt.Log
	config, diary := playing(t, "faulty")
	config.Logger = log.Logger()
	config.SetListingTimeout(time.Second)
	config.SetExitGrace(time.Millisecond)
	c := through(t, config)
	mt.Eventually(t, "the command to run", func() bool { return c.Try("up_say", nil).OK() })
	hung := c.Call("up_pid", nil).Text

	first, giveUp := context.WithCancel(t.Context())
	go c.TryContext(first, "up_hang", nil)
	mt.Eventually(t, "the command to hang", func() bool { return strings.Contains(diary(), "hang") })
	// A call that is given up on has the tools listed.
	mt.Eventually(t, "a listing to fail", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		c.TryContext(ctx, "up_say", nil)
		return strings.Contains(log.String(), "while calls are running")
	})

	// The retry begins before the first call ends, so some call is always running.
	retried := make(chan mt.Reply, 1)
	go func() { retried <- c.Try("up_say", nil) }()
	failures := func() int { return strings.Count(log.String(), "while calls are running") }
	before := failures()
	mt.Eventually(t, "the first call to be spared again", func() bool { return failures() > before })
	giveUp()
	mt.Receive(t, retried, "the retry to end").WantError(t, "did not answer")
	mt.Eventually(t, "another process", func() bool {
		reply := c.Try("up_pid", nil)
		return reply.OK() && reply.Text != hung
	})
}

func TestChangeAfterEveryListingIsPaced(t *testing.T) {
	var log mt.Log
	config, diary := playing(t, "restless")
	config.Logger = log.Logger()
	start := time.Now()
	c := through(t, config)
	listings := func() int { return strings.Count(diary(), "list") }
	mt.Eventually(t, "listings past the burst", func() bool { return listings() >= upstream.ListingBurst+2 })
	// A slower machine only raises what is allowed.
	count := listings()
	allowed := upstream.ListingBurst + int(time.Since(start)/time.Second)
	if count > allowed {
		t.Fatalf("%d listings, want at most %d", count, allowed)
	}
	mt.Contains(t, log.String(), "held to once a second")
	c.Call("up_say", nil)
}

func TestListingWithoutEndIsGivenUp(t *testing.T) {
	var log mt.Log
	config := script(func(r request) string {
		if r.Method != "tools/list" {
			return ""
		}
		return r.result(fmt.Sprintf(`{"tools":[%s],"nextCursor":"more"}`, definitionsOf("say")))
	}).web(t, asJSON)
	config.Logger, config.MaxMessageBytes = log.Logger(), 1000
	through(t, config).WantTools("")
	mt.Eventually(t, "the log to tell", func() bool { return strings.Contains(log.String(), "tools/list has more than 1000 bytes") })
}
