package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/mark3labs/mcp-go/client/transport"
)

// inherited are the variables that programs need in order to run at all.
var inherited = []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR", "TEMP", "SYSTEMROOT", "PATHEXT", "APPDATA", "LOCALAPPDATA", "USERPROFILE"}

func environment(own []string) []string {
	env := []string{} // nil would stand for the whole environment
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return append(env, own...)
}

// openCommand starts the command itself, since mcp-go would pass on the whole
// environment, does not say when the process ends, and stops none of its children.
func (u *Upstream) openCommand(l *link) (transport.Interface, error) {
	command := exec.Command(u.config.Command[0], u.config.Command[1:]...)
	command.Env = environment(u.config.Env)
	command.Stderr = os.Stderr
	in, errIn := command.StdinPipe()
	out, errOut := command.StdoutPipe()
	if err := cmp.Or(errIn, errOut); err != nil {
		return nil, err
	}
	processes, err := startGroup(command)
	if err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		l.lose(fmt.Errorf("the command ended: %w", cmp.Or(command.Wait(), errors.New("exit status 0"))))
	}()
	context.AfterFunc(l.ctx, func() {
		defer close(l.released)
		_ = in.Close() // Wait may have closed it
		processes.stop(exited, u.config.times.exit)
		<-exited
	})
	output := &commandOutput{limit: u.config.MaxMessageBytes, log: u.log, lose: l.lose}
	return stdioTap{transport.NewIO(newLines(out, output.next), in, nil)}, nil
}
