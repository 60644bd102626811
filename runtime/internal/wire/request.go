package wire

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/schema"
)

// MaxMessageBytes bounds a message from a client. Package schema has its other limits.
const MaxMessageBytes = 4 << 20

// KeepAliveInterval is the longest that a stream stays silent. Balancers drop one after about a minute.
const KeepAliveInterval = 25 * time.Second

// SessionIDHeader carries the protocol session of the initialize era.
const SessionIDHeader = "Mcp-Session-Id"

// Request is one message from a client, with what its transport knows.
//
// Its fields are read leniently, so that the session can be found first. Nothing
// runs on their word until one of the two ways has accepted the whole message.
type Request struct {
	// Header is nil on a byte stream.
	Header http.Header
	// Peer is nil if nothing can be sent ahead of the reply.
	Peer Peer
	// Modern says that the request is of 2026-07-28 or later.
	Modern bool

	// ID is empty for a notification, and for an id that cannot be read.
	ID     ID
	Method mcp.MCPMethod
	// Name, Arguments and RequestState are members of the params.
	Name         string
	Arguments    json.RawMessage
	RequestState string
	// Client is what a modern request says of its client.
	Client policy.Profile

	data []byte
	// The rest of the params, as they were sent.
	meta, inputResponses, task, cancelled []byte
	// version is the protocol version in _meta.
	version string
	// capable says that _meta has capabilities that can be read.
	capable bool
	// badLogLevel says that _meta has a log level that is none, and batch that the message is an array.
	badLogLevel, batch bool
	// responds says that the message has a result or an error.
	responds bool
	// irregular says that a member is missing, repeated, unknown or of the wrong
	// type. Only mcp-go can then say whether the message is acceptable.
	irregular bool
	// argumentsSize measures the arguments, and size everything else.
	argumentsSize, size schema.Size

	decoding    sync.Once
	decodedMeta *mcp.Meta
}

// Peer is a client that waits for its reply. What is sent goes ahead of that.
type Peer interface {
	Send(message []byte) error
	// KeepAlive sends something that the client ignores, if its transport needs that.
	KeepAlive() error
	// Gone is closed when the client can no longer hear or answer.
	Gone() <-chan struct{}
}

// ID is a request's id as JSON, always spelt the same way.
type ID string

// Read reads what it can of a message in one pass, and builds no tree. header is
// nil on a byte stream.
func Read(data []byte, header http.Header) *Request {
	r := &Request{Header: header, data: data}
	reader := schema.NewScanner(data)
	switch {
	case !json.Valid(data):
		r.irregular = true
	case reader.Peek() == '{':
		r.readEnvelope(&reader)
		r.readMeta()
	default:
		r.irregular, r.batch = true, reader.Peek() == '['
		reader.Value(&r.size)
	}
	if header == nil {
		r.Modern = isModern(r.version)
	} else {
		r.Modern = IsModern(header) // mcp-go rejects a message whose _meta disagrees
	}
	return r
}

// IsModern reports whether an HTTP request is of 2026-07-28 or later.
func IsModern(header http.Header) bool { return isModern(HeaderValue(header, versionHeader)) }

// isModern saves parsing the date of a version that mcp-go knows.
func isModern(version string) bool {
	if mcp.IsValidProtocolVersion(version) {
		return version > mcp.LATEST_LEGACY_PROTOCOL_VERSION
	}
	return mcp.IsModernProtocol(version)
}

// HasKnownVersion reports whether an HTTP request names no version, or one that is served.
func HasKnownVersion(header http.Header) bool {
	version := HeaderValue(header, versionHeader)
	return version == "" || mcp.IsValidProtocolVersion(version)
}

// CheckVersion refuses a request that names a protocol version which is not served.
func (r *Request) CheckVersion() *Failure {
	version := cmp.Or(HeaderValue(r.Header, versionHeader), r.version)
	if version == "" || mcp.IsValidProtocolVersion(version) {
		return nil
	}
	f := FailureOf(mcp.UnsupportedProtocolVersionError{Version: Clip(version), Supported: mcp.ValidProtocolVersions})
	f.Status = http.StatusBadRequest
	return f
}

var (
	versionHeader     = http.CanonicalHeaderKey(mcp.HeaderProtocolVersion)
	lastEventIDHeader = http.CanonicalHeaderKey(mcp.HeaderLastEventID)
)

// HeaderValue is [http.Header.Get] for a canonical name, which Get would scan again on every request.
func HeaderValue(header http.Header, name string) string {
	if values := header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func (r *Request) expect(regular bool) { r.irregular = r.irregular || !regular }

// readOnce reads a member's value into kept and returns it. A regular message repeats no member.
func (r *Request) readOnce(reader *schema.Scanner, kept *[]byte) []byte {
	r.expect(*kept == nil)
	*kept = reader.Value(&r.size)
	return *kept
}

func (r *Request) readText(reader *schema.Scanner, kept *[]byte) []byte {
	r.expect(schema.IsString(r.readOnce(reader, kept)))
	return schema.Unquote(*kept)
}

func (r *Request) readEnvelope(reader *schema.Scanner) {
	var jsonrpc, id, method []byte
	hasParams := false
	for reader.Enter(); reader.More(); {
		switch string(schema.Unquote(reader.Token())) {
		case "jsonrpc":
			r.expect(string(r.readText(reader, &jsonrpc)) == mcp.JSONRPC_VERSION)
		case "id":
			r.ID = readID(r.readOnce(reader, &id))
		case "method":
			r.Method = mcp.MCPMethod(r.readText(reader, &method))
		case "params":
			r.expect(!hasParams)
			hasParams = true
			r.readParams(reader)
		case "result":
			reader.Value(&r.size)
			r.responds, r.irregular = true, true
		case "error":
			isNull := string(reader.Value(&r.size)) == "null"
			r.responds, r.irregular = r.responds || !isNull, true
		default:
			reader.Value(&r.size)
			r.irregular = true
		}
	}
	r.expect(jsonrpc != nil && r.ID != "")
}

func (r *Request) readParams(reader *schema.Scanner) {
	if reader.Peek() != '{' {
		reader.Value(&r.size)
		r.irregular = true
		return
	}
	var name, state []byte
	for reader.Enter(); reader.More(); {
		switch string(schema.Unquote(reader.Token())) {
		case "name":
			r.Name = string(r.readText(reader, &name))
		case "arguments":
			r.expect(r.Arguments == nil)
			r.Arguments = reader.Value(&r.argumentsSize)
		case "_meta":
			r.readOnce(reader, &r.meta)
		case "requestState":
			r.RequestState = string(r.readText(reader, &state))
		case "inputResponses":
			r.readOnce(reader, &r.inputResponses)
		case "task":
			r.readOnce(reader, &r.task)
		case "requestId":
			r.cancelled = reader.Value(&r.size)
			r.irregular = true
		default:
			reader.Value(&r.size)
			r.irregular = true
		}
	}
}

// readMeta finds what a request says of its era and its client.
func (r *Request) readMeta() {
	if len(r.meta) == 0 || r.meta[0] != '{' {
		r.expect(r.meta == nil)
		return
	}
	var capabilities, level, info []byte
	for name, value := range schema.Members(r.meta) {
		switch string(name) {
		case mcp.MetaKeyProtocolVersion:
			r.version = string(schema.Unquote(value))
		case mcp.MetaKeyClientCapabilities:
			capabilities = value
		case mcp.MetaKeyLogLevel:
			level = value
		case mcp.MetaKeyClientInfo:
			info = value
		}
	}
	var can mcp.ClientCapabilities
	// Decoding builds a tree, so it waits for the limits.
	if len(capabilities) > 0 && capabilities[0] == '{' && r.size.Excess() == "" {
		can, r.capable = decodeCapabilities(capabilities)
	}
	r.Client = newProfile(&can, r.version)
	r.Client.Name = memberText(info, "name")
	r.Client.LogLevel = string(schema.Unquote(level))
	r.badLogLevel = level != nil && string(level) != "null" && !isLogLevel(r.Client.LogLevel)
}

// isLogLevel relies on mcp-go, for which no level that it does not know reaches even itself.
func isLogLevel(level string) bool {
	return mcp.LoggingLevel(level).ShouldSendTo(mcp.LoggingLevel(level))
}

// readID returns "" for a value that cannot be an id.
func readID(value []byte) ID {
	if len(value) == 0 || !schema.IsString(value) && !schema.NumberFits(value) {
		return ""
	}
	number, err := strconv.ParseInt(string(value), 10, 64)
	if err == nil {
		return ID(strconv.FormatInt(number, 10))
	}
	var id mcp.RequestId
	if id.UnmarshalJSON(value) != nil || id.IsNil() {
		return ""
	}
	spelt, _ := id.MarshalJSON() // it is a string or a number
	return ID(spelt)
}

// Text returns an id that is a string, or "".
func (id ID) Text() string { return string(schema.Unquote([]byte(id))) }

// Listens reports whether the request is a subscriptions/listen.
func (r *Request) Listens() bool { return r.Method == mcp.MethodSubscriptionsListen && r.ID != "" }

// Initializes reports whether the request begins a protocol session.
func (r *Request) Initializes() bool { return r.Method == mcp.MethodInitialize && !r.Modern }

// Calls reports whether the request is a tools/call.
func (r *Request) Calls() bool { return r.Method == mcp.MethodToolsCall }

// RunsHandler reports whether the request is for a tool, a prompt or a resource's contents.
func (r *Request) RunsHandler() bool {
	return r.ID != "" && (r.Calls() || r.Method == mcp.MethodPromptsGet || r.Method == mcp.MethodResourcesRead)
}

// Answers reports whether the message is a response to a request of the server's.
func (r *Request) Answers() bool { return r.Method == "" && r.ID != "" && r.responds && !r.Modern }

// Cancels returns the request that a notifications/cancelled names, or "". The
// specification has a malformed cancellation ignored.
func (r *Request) Cancels() ID {
	if r.Method != mcp.MethodNotificationCancelled || r.ID != "" {
		return ""
	}
	return readID(r.cancelled)
}

var timeoutReason = regexp.MustCompile(`(?i)time ?out|timed out|deadline`)

// CancelsForTime reports whether a notifications/cancelled says that the client has run out of time, and not that the person has stopped the call.
func (r *Request) CancelsForTime() bool {
	var params struct{ Reason string }
	return r.decodeParams(&params) == nil && timeoutReason.MatchString(params.Reason)
}

// Answer is a client's response to a request of the server's.
type Answer struct {
	Result json.RawMessage          `json:"result,omitempty"`
	Error  *mcp.JSONRPCErrorDetails `json:"error,omitempty"`
}

// Answer returns what a message that [Request.Answers] says.
func (r *Request) Answer() (answer Answer, err error) {
	err = json.Unmarshal(r.data, &answer)
	return answer, err
}

// ArgumentsFit reports whether the arguments are within the limits.
func (r *Request) ArgumentsFit() bool { return r.argumentsSize.Excess() == "" }

// CheckLimits refuses a batch, and a message of which no tree may be built.
//
// The arguments of a well-formed call are left to its tool's schema, whose error a
// model can act on. Until then nothing decodes them.
func (r *Request) CheckLimits() *Failure {
	if r.batch {
		return NewFailure(http.StatusBadRequest, mcp.INVALID_REQUEST, "Batches are not supported. Send each message on its own.")
	}
	excess := r.size.Excess()
	if excess == "" && (r.irregular || !r.Calls()) {
		excess = r.argumentsSize.Excess()
	}
	if excess == "" {
		return nil
	}
	return NewFailure(http.StatusBadRequest, mcp.INVALID_REQUEST, "The message "+excess+".")
}

// MetaText returns a string in the request's _meta, or "". It builds no tree, so
// it may be used on a request that is refused.
func (r *Request) MetaText(key string) string { return memberText(r.meta, key) }

// HasMetaText reports whether _meta has a text at a path of names.
func (r *Request) HasMetaText(path ...string) bool {
	value := r.meta
	for _, name := range path {
		value, _ = schema.Cut(value, name)
	}
	return schema.IsString(value)
}

func memberText(object []byte, wanted string) string {
	for name, value := range schema.Members(object) {
		if string(name) == wanted && schema.IsString(value) {
			return string(schema.Unquote(value))
		}
	}
	return ""
}
