package try

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// script is input from a pipe or a file. It yields each line as soon as that has come.
type script struct {
	screen *screen
	lines  chan string
	// err says why lines was closed.
	err    error
	number int
}

func openScript(ctx context.Context, from io.Reader, screen *screen) *script {
	s := &script{screen: screen, lines: make(chan string)}
	go s.feed(ctx, bufio.NewReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop))))
	return s
}

func (s *script) feed(ctx context.Context, from *bufio.Reader) {
	defer close(s.lines)
	for s.err == nil {
		var line string
		line, s.err = from.ReadString('\n')
		if s.err != nil && !errors.Is(s.err, io.EOF) {
			s.err = fatalError{fmt.Errorf("cannot read the script: %w", s.err)}
			return
		}
		select {
		case s.lines <- line:
		case <-ctx.Done():
			s.err = context.Cause(ctx)
		}
	}
}

func (s *script) read(ctx context.Context, p prompt) (string, error) {
	if p.isAnswer {
		s.screen.endProgress()
		s.screen.print(plain, strings.TrimSpace(p.text))
	}
	for ctx.Err() == nil {
		select {
		case line, more := <-s.lines:
			if !more {
				return "", s.err
			}
			s.number++
			line = strings.TrimSpace(line)
			if isBlank(line) {
				continue
			}
			if !utf8.ValidString(line) {
				return "", fmt.Errorf("%sthis is not UTF-8; save the script as UTF-8", s.position())
			}
			return line, nil
		case <-ctx.Done():
		}
	}
	return "", context.Cause(ctx)
}

func (s *script) position() string { return fmt.Sprintf("line %d: ", s.number) }
