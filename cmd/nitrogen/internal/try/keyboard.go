package try

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

const (
	ctrlC = 3
	ctrlE = 5 // moves to the end of the line
	// editorLimit is the length at which term.Terminal begins to drop what is typed.
	editorLimit = 4096
)

// keyboard is input from a terminal, with editing, history and completion.
// The terminal stays raw throughout, so Ctrl-C comes as a byte and not as a signal.
type keyboard struct {
	file    *os.File
	before  *term.State
	screen  *screen
	typed   chan byte
	history history
}

func openKeyboard(ctx context.Context, file *os.File, screen *screen, interrupts *interrupter) (*keyboard, error) {
	before, err := term.MakeRaw(int(file.Fd()))
	if err != nil {
		return nil, fmt.Errorf("cannot set up the terminal: %w", err)
	}
	screen.setRaw(true)
	k := &keyboard{file: file, before: before, screen: screen, typed: make(chan byte, 1<<16)}
	go k.listen(ctx, interrupts)
	return k, nil
}

func (k *keyboard) close() {
	_ = term.Restore(int(k.file.Fd()), k.before) // it fails only if the terminal has gone
	k.screen.setRaw(false)
}

// listen queues what is typed, even while a call runs, and acts on Ctrl-C at once.
func (k *keyboard) listen(ctx context.Context, interrupts *interrupter) {
	defer close(k.typed)
	keys := bufio.NewReader(k.file)
	var previous byte
	for ctx.Err() == nil {
		key, err := keys.ReadByte()
		switch {
		case err != nil:
			return
		case key == ctrlC:
			k.discardTyped()
			interrupts.interrupt()
		case key == '\n' && previous == '\r': // one pasted line break
		default:
			k.typed <- key
		}
		previous = key
	}
}

func (k *keyboard) discardTyped() {
	for {
		select {
		case <-k.typed:
		default:
			return
		}
	}
}

// read uses a new editor for each line, since an editor cannot abandon a line that it has begun.
func (k *keyboard) read(ctx context.Context, p prompt) (string, error) {
	editor := term.NewTerminal(editorPort{k.screen.stdout, ctx, k.typed}, k.screen.paint(bold, p.text))
	_ = editor.SetSize(k.screen.size()) // a new editor writes nothing here
	if !p.isAnswer {
		editor.History = &k.history
	}
	editor.AutoCompleteCallback = func(line string, cursor int, key rune) (string, int, bool) {
		if key != '\t' || p.complete == nil {
			return "", 0, false
		}
		completed := k.complete(line[:cursor], p.complete)
		return completed + line[cursor:], len(completed), true
	}
	k.screen.setEditor(editor)
	line, err := editor.ReadLine()
	k.screen.setEditor(nil)
	if err != nil {
		k.screen.print(plain, "")
		return "", err
	}
	if utf8.RuneCountInString(line) >= editorLimit {
		return "", fmt.Errorf("a typed line must be shorter than %d characters; a script's may be longer", editorLimit)
	}
	return strings.TrimSpace(line), nil
}

// complete extends the text before the cursor as far as it can, or else shows the choices.
func (k *keyboard) complete(before string, complete completer) string {
	word, choices := complete(before)
	common := commonPrefix(choices)
	if len(common) > len(word) {
		return strings.TrimSuffix(before, word) + common
	}
	if len(choices) > 1 {
		k.screen.print(faint, strings.Join(choices, " "))
	}
	return before
}

func (*keyboard) position() string { return "" }

// editorPort connects an editor to the screen, and to the keys until ctx ends.
type editorPort struct {
	io.Writer
	ctx   context.Context
	typed <-chan byte
}

// Read yields one byte at a time, so that the editor takes nothing of the next line.
func (p editorPort) Read(into []byte) (int, error) {
	if p.ctx.Err() == nil {
		select {
		case key, more := <-p.typed:
			if !more {
				return 0, io.EOF
			}
			return copy(into, []byte{key}), nil
		case <-p.ctx.Done():
		}
	}
	return copy(into, []byte{ctrlE}), context.Cause(p.ctx)
}

// history holds earlier lines, oldest first. It is never stored, since lines hold passwords.
type history []string

func (h *history) Add(line string) {
	if strings.TrimSpace(line) != "" && (h.Len() == 0 || h.At(0) != line) {
		*h = append(*h, line)
	}
}

func (h *history) Len() int { return len(*h) }

func (h *history) At(back int) string { return (*h)[len(*h)-1-back] }
