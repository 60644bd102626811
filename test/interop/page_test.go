package interop

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

// reader does what a page tells its reader to do, block by block:
//
//	go file=NAME     writes the file
//	diff file=NAME   changes it
//	console          runs each line that starts with "$ ", and compares what follows with its output
//
// In a console block, "..." stands for any text. A command must succeed unless "echo $?" comes next.
type reader struct {
	t   *testing.T
	dir string
}

var fenced = regexp.MustCompile("(?ms)^```(\\w+)(?: file=(\\S+))?\n(.*?)^```")

// follow returns how many commands it has run.
func (r *reader) follow(page string) (commands int) {
	text, err := os.ReadFile(page)
	mt.Must(r.t, err)
	for _, block := range fenced.FindAllStringSubmatch(string(text), -1) {
		switch language, file, body := block[1], block[2], block[3]; {
		case language == "console":
			commands += r.console(body)
		case language == "diff":
			r.edit(file, body)
		case file != "":
			mt.WriteFiles(r.t, r.dir, map[string]string{file: body})
		}
	}
	return commands
}

func (r *reader) edit(file, diff string) {
	var before, after strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before.WriteString(line[1:])
		}
		if line[0] != '-' {
			after.WriteString(line[1:])
		}
	}
	text, err := os.ReadFile(filepath.Join(r.dir, file))
	mt.Must(r.t, err)
	if n := strings.Count(string(text), before.String()); n != 1 {
		r.t.Fatalf("%s has these lines %d times, want once:\n%s", file, n, &before)
	}
	mt.WriteFiles(r.t, r.dir, map[string]string{file: strings.Replace(string(text), before.String(), after.String(), 1)})
}

func (r *reader) console(block string) (commands int) {
	steps := strings.Split("\n"+strings.TrimSpace(block), "\n$ ")[1:]
	status := 0
	for i, step := range steps {
		command, shown, _ := strings.Cut(step, "\n")
		switch {
		case strings.HasPrefix(command, "cd "):
			r.dir = filepath.Join(r.dir, strings.TrimPrefix(command, "cd "))
		case command == "echo $?":
			mt.Equal(r.t, "the exit status", strconv.Itoa(status), shown)
		case strings.Contains(command, "nitrogen try "):
			typed, printed := asScript(shown)
			status = r.run(command, typed, printed)
			mt.Equal(r.t, "a call failed", status != 0, strings.Contains(shown, "\nerror: "))
		default:
			status = r.run(command, "", shown)
			statusIsShown := i+1 < len(steps) && strings.HasPrefix(steps[i+1], "echo $?")
			if status != 0 && !statusIsShown {
				r.t.Fatalf("%s: exit status %d", command, status)
			}
		}
	}
	return len(steps)
}

// asScript turns a session with nitrogen try, as a terminal shows it, into what to
// pipe in and what then comes out. A script gets no hint, and what it types is not echoed.
func asScript(session string) (typed, printed string) {
	var in, out []string
	for line := range strings.SplitSeq(session, "\n") {
		call, isCall := strings.CutPrefix(line, "> ")
		question, answer, isQuestion := strings.Cut(line, " [y/N] ")
		switch {
		case isCall:
			in = append(in, call)
			out = append(out, "> "+strings.Fields(call)[0])
		case isQuestion:
			in = append(in, answer)
			out = append(out, strings.TrimSpace(question)+" [y/N]")
		case !strings.HasPrefix(line, "Tab completes"):
			out = append(out, line)
		}
	}
	return strings.Join(in, "\n") + "\n", strings.Join(out, "\n")
}

// downloads is what go prints when the module cache is cold.
var downloads = regexp.MustCompile(`(?m)^go: downloading .*\n`)

func (r *reader) run(script, input, shown string) (status int) {
	command := exec.CommandContext(r.t.Context(), "sh", "-c", script)
	command.Dir, command.Stdin = r.dir, strings.NewReader(input)
	output, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		mt.Must(r.t, err)
	}
	got := strings.TrimSpace(downloads.ReplaceAllString(string(output), ""))
	pattern := strings.ReplaceAll(regexp.QuoteMeta(shown), `\.\.\.`, ".*")
	if !regexp.MustCompile("(?s)^" + pattern + "$").MatchString(got) {
		r.t.Errorf("$ %s\n%s\n\nbut the page shows:\n%s", script, got, shown)
	}
	return command.ProcessState.ExitCode()
}
