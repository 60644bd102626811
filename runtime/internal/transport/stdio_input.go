package transport

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// byteOrderMark is what some Windows programs write ahead of UTF-8.
var byteOrderMark = []byte("\uFEFF")

// line is one line of input. The last has an error, and may have a message too.
type line struct {
	message  []byte
	tooLarge bool
	err      error
}

// readLines reads on a goroutine of its own, since a read cannot be interrupted.
func readLines(in io.Reader, stopped <-chan struct{}) <-chan line {
	lines := make(chan line)
	go func() {
		reader := bufio.NewReader(in)
		for {
			next := readLine(reader)
			select {
			case lines <- next:
			case <-stopped:
				return
			}
			if next.err != nil {
				return
			}
		}
	}()
	return lines
}

// readLine skips a line that is too long, so that the next one is still served.
func readLine(reader *bufio.Reader) line {
	var data []byte
	tooLarge := false
	for {
		chunk, err := reader.ReadSlice('\n')
		tooLarge = tooLarge || len(data)+len(chunk) > wire.MaxMessageBytes
		if !tooLarge {
			data = append(data, chunk...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line{bytes.TrimSpace(bytes.TrimPrefix(data, byteOrderMark)), tooLarge, err}
		}
	}
}
