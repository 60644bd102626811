package upstream_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/upstream"
)

// through returns a client of a gateway to the upstream.
func through(t *testing.T, config upstream.Config) *mt.Client {
	t.Helper()
	_, c := mt.Local(t, runtime.WithControllers(connect(t, config)))
	return c
}

func TestCommandThatExitsUnlessInitializeComesFirst(t *testing.T) {
	config, diary := playing(t, "strict")
	c := through(t, config)
	c.Call("up_say", nil)
	mt.Equal(t, "diary", diary(), "start server/discover start")

	c.WantError("up_die", nil, "did not answer")
	mt.Eventually(t, "the command to run again", func() bool { return c.Try("up_say", nil).OK() })
	mt.Equal(t, "diary after a restart", diary(), "start server/discover start start")
}

func TestModernCommandThatIsSlowToStart(t *testing.T) {
	config, diary := playing(t, "late")
	config.SetDiscoverTimeout(time.Second)
	up := connect(t, config)
	_, c := mt.Local(t, runtime.WithControllers(up))
	mt.Eventually(t, "the tool to run", func() bool { return c.Try("up_say", nil).OK() })
	mt.Contains(t, diary(), "start refused")
	mt.Equal(t, "instructions", up.Instructions(), "Be patient.")
}

func TestEraOfAURL(t *testing.T) {
	for era, url := range map[string]string{mt.Legacy: web(t, newRemote(), new(atomic.Bool)), mt.Modern: modernWeb(t, newRemote())} {
		var log mt.Log
		through(t, upstream.Config{URL: url, Logger: log.Logger()}).WantTools(remoteTools)
		mt.Contains(t, log.String(), era)
		mt.Equal(t, "a failure is logged", strings.Contains(log.String(), "is down"), false)
	}
}

func TestInstructions(t *testing.T) {
	up := connect(t, listing().web(t, asJSON))
	_, url := mt.Serve(t, runtime.WithControllers(up), runtime.WithInstructions(up.Instructions()))
	discovered := mt.Raw{T: t, Web: mt.Web(t), URL: url, Version: mt.Modern}.Post("server/discover", nil)
	mt.Contains(t, discovered.Body, `"instructions":"Call say."`)
}
