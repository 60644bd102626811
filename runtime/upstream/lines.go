package upstream

// mcp-go reads a command's output without a bound, and skips a reply that it cannot
// decode, so that the call waits for ever. It therefore gets the upstream's lines
// from here, with an error in place of each such reply.

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// endlessFactor times the bound on a message is how much of one line is skipped
// before the command is given up.
const endlessFactor = 8

var (
	errTooLarge   = transport.ErrMessageTooLarge
	errUnreadable = errors.New("the reply is not valid JSON-RPC")
)

// standIn returns the line that replaces a reply.
func standIn(id json.RawMessage, cause error) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`+"\n", id, mcp.PARSE_ERROR, cause)
}

// causeOf returns the cause that a response stands in for, or nil.
func causeOf(response *transport.JSONRPCResponse) error {
	for _, cause := range []error{errTooLarge, errUnreadable} {
		if response.Error != nil && response.Error.Code == mcp.PARSE_ERROR && response.Error.Message == cause.Error() {
			return cause
		}
	}
	return nil
}

func isReadable(message []byte) bool {
	var reply struct {
		ID    mcp.RequestId
		Error *mcp.JSONRPCErrorDetails
	}
	return json.Unmarshal(message, &reply) == nil
}

// lines is a reader of what next returns, line after line.
type lines struct {
	from *bufio.Reader
	next func(*bufio.Reader) ([]byte, error)
	// unread is the rest of the last line, and err what came with it.
	unread []byte
	err    error
}

func newLines(from io.Reader, next func(*bufio.Reader) ([]byte, error)) *lines {
	return &lines{from: bufio.NewReader(from), next: next}
}

func (l *lines) Read(p []byte) (int, error) {
	for len(l.unread) == 0 {
		if l.err != nil {
			return 0, l.err
		}
		l.unread, l.err = l.next(l.from)
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}

// readLine returns a line with its end. Once it has more than limit bytes and no
// end, it returns those with [bufio.ErrBufferFull].
func readLine(from *bufio.Reader, limit int64) ([]byte, error) {
	var line bytes.Buffer
	for {
		piece, err := from.ReadSlice('\n')
		line.Write(piece)
		if !errors.Is(err, bufio.ErrBufferFull) || int64(line.Len()) > limit {
			return line.Bytes(), err
		}
	}
}

// commandOutput vets the lines of a command.
type commandOutput struct {
	limit int64
	log   *slog.Logger
	lose  func(error)
}

func (o *commandOutput) next(from *bufio.Reader) ([]byte, error) {
	line, err := readLine(from, o.limit)
	size := int64(len(bytes.TrimSuffix(line, []byte("\n"))))
	if size <= o.limit && (isReadable(line) || len(bytes.TrimSpace(line)) == 0) {
		return line, err
	}
	var message envelope
	message.feed(line)
	for errors.Is(err, bufio.ErrBufferFull) {
		if size/endlessFactor > o.limit {
			o.lose(fmt.Errorf("the command wrote %d bytes with no newline", size))
			return nil, io.EOF
		}
		line, err = from.ReadSlice('\n')
		message.feed(line)
		size += int64(len(line))
	}
	switch {
	case !message.isReply():
		o.log.Warn("upstream output skipped", "bytes", size)
		return nil, err
	case size > o.limit:
		return standIn(message.id, errTooLarge), err
	}
	return standIn(message.id, errUnreadable), err
}

// eventStream vets the lines of server-sent events.
type eventStream struct{ limit int64 }

func (s eventStream) next(from *bufio.Reader) ([]byte, error) {
	const field = "data:"
	line, err := readLine(from, s.limit)
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, errTooLarge
	}
	data, isData := bytes.CutPrefix(line, []byte(field))
	if !isData || isReadable(data) {
		return line, err
	}
	var message envelope
	message.feed(data)
	// An object that is still open goes on in the event's next line.
	if message.depth > 0 || !message.isReply() {
		return line, err
	}
	return append([]byte(field), standIn(message.id, errUnreadable)...), err
}
