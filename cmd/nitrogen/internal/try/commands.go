package try

import (
	"context"
	"fmt"
	"strings"
)

// commandPrefix marks a line that is not a call. A tool whose name begins with it is typed in quotes.
const commandPrefix = ":"

const helpText = `TOOL                 call a tool
TOOL key=value ...   with arguments: n=3 text="two words" tags=["a","b"]
TOOL {json}          with arguments as they are to be sent
:tools               list the tools
:schema TOOL         show a tool's description and schemas
:quit                end the session, as Ctrl-D does

Tab completes, the arrows go through earlier lines, and Ctrl-C cancels a call.
At a question, - leaves a field to its default; :decline and :cancel refuse it.`

// command runs a line that begins with commandPrefix.
func (sh *shell) command(ctx context.Context, line string) error {
	name, operand, _ := cutName(line, "") // only a quoted name can fail
	operand = trimLeft(operand)
	switch {
	case line == ":quit":
		return errQuit
	case line == ":help":
		sh.screen.print(plain, helpText)
		return nil
	case line == ":tools":
		return sh.showTools(ctx)
	case name == ":schema" && operand != "":
		return sh.showSchema(operand)
	}
	return fmt.Errorf("%sthe commands are :tools, :schema TOOL, :help and :quit", sh.input.position())
}

func (sh *shell) showTools(ctx context.Context) error {
	if err := sh.refresh(ctx); err != nil {
		return err
	}
	names := sh.tools.names()
	if len(names) == 0 {
		sh.screen.print(plain, "No tools.")
	}
	for _, name := range names {
		t := sh.tools.find(name)
		usage := []string{quote(name)}
		for _, f := range parseSchema(t.InputSchema).fields() {
			if f.required {
				usage = append(usage, quote(f.name)+"=")
			} else {
				usage = append(usage, "["+quote(f.name)+"=]")
			}
		}
		sh.screen.print(bold, strings.Join(usage, " "))
		if summary, _, _ := strings.Cut(strings.TrimSpace(t.Description), "\n\n"); summary != "" {
			sh.screen.print(plain, "    "+strings.Join(strings.Fields(summary), " "))
		}
	}
	return nil
}

func (sh *shell) showSchema(operand string) error {
	name, rest, err := cutName(operand, "")
	t := sh.tools.find(name)
	if err != nil || rest != "" || t.Name == "" {
		return fmt.Errorf("%sthe server has listed no tool %s", sh.input.position(), operand)
	}
	if t.Description != "" {
		sh.screen.print(plain, t.Description)
	}
	sh.screen.print(bold, "Input:")
	sh.screen.print(plain, indented(string(t.InputSchema)))
	if t.OutputSchema != nil {
		sh.screen.print(bold, "Output:")
		sh.screen.print(plain, indented(string(t.OutputSchema)))
	}
	return nil
}
