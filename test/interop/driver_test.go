package interop

import (
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"sync/atomic"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

// driver is a program that holds a client, and takes orders as lines of JSON.
type driver struct {
	t       *testing.T
	orders  io.Writer
	answers chan driverLine
	// version is the one agreed with the server, and heard counts the changes to its list.
	version string
	heard   atomic.Int64
}

type driverLine struct {
	Version, Error string
	Notified       bool
	Result         json.RawMessage
}

func startDriver(t *testing.T, program *exec.Cmd) *driver {
	program.Stderr = t.Output()
	in, errIn := program.StdinPipe()
	out, errOut := program.StdoutPipe()
	mt.Must(t, errors.Join(errIn, errOut, program.Start()))
	t.Cleanup(func() { mt.Must(t, errors.Join(in.Close(), program.Wait())) })

	d := &driver{t: t, orders: in, answers: make(chan driverLine, 1)}
	go d.read(json.NewDecoder(out))
	d.version = mt.Receive(t, d.answers, "the driver to connect").Version
	return d
}

func (d *driver) read(lines *json.Decoder) {
	defer close(d.answers)
	for {
		var line driverLine
		if lines.Decode(&line) != nil {
			return
		}
		if line.Notified {
			d.heard.Add(1)
		} else {
			d.answers <- line
		}
	}
}

func (d *driver) order(order mt.Args) (json.RawMessage, error) {
	mt.Must(d.t, json.NewEncoder(d.orders).Encode(order))
	answer := mt.Receive(d.t, d.answers, "the driver")
	if answer.Result == nil {
		return nil, errors.New(answer.Error)
	}
	return answer.Result, nil
}
