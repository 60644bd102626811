package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/nitrogen/nitrogen/runtime/internal/policy"
	"github.com/nitrogen/nitrogen/runtime/internal/schema"
)

var foreignCursor = InvalidParams("The cursor is not one of this server's. Its lists have one page.")

// list puts what the service lists into mcp-go's result.
func (x *exchange) list(ctx context.Context, kind policy.Kind, cursor mcp.Cursor, result any) {
	if cursor != "" {
		x.failure = foreignCursor
		return
	}
	x.listed = x.service.List(ctx, kind)
	x.fill(result)
}

// keepList undoes a hook's change to a list, which would no longer match what can be called.
func keepList[Request, Result any](ctx context.Context, _ any, _ *Request, result *Result) {
	x := exchangeFrom(ctx)
	if x == nil || x.listed == nil {
		return // the user's own code has asked mcp-go for its list
	}
	if x.protocol.userHooks == nil && !x.hasExtraMembers() {
		return
	}
	// An edit that cannot be encoded is undone too, and differs from what is put back.
	left, _ := json.Marshal(result)
	member, page := x.fill(result)
	restored, _ := json.Marshal(result)
	if !bytes.Equal(left, restored) {
		x.log.Error("an mcp-go hook changed a list, which has no effect; use hidden, roles= or when=", "list", member)
	}
	if x.hasExtraMembers() {
		x.result = &verbatimList{PaginatedResult: *page, member: member, entries: AppendDefinitions(nil, x.listed)}
		x.unspeakable = true
	}
}

// hasExtraMembers reports whether a listed entry may have members that mcp-go's types lack.
func (x *exchange) hasExtraMembers() bool {
	return slices.ContainsFunc(x.listed, func(t *policy.Tool) bool { return len(t.Members) > 0 })
}

// fill sets the entries of a list's result. It returns the member that holds them, and the rest.
func (x *exchange) fill(result any) (member string, page *mcp.PaginatedResult) {
	switch result := result.(type) {
	case *mcp.ListToolsResult:
		result.Tools = decodeEach(x.listed, decodeTool)
		return "tools", &result.PaginatedResult
	case *mcp.ListPromptsResult:
		result.Prompts = decodeEach(x.listed, decode[mcp.Prompt])
		return "prompts", &result.PaginatedResult
	case *mcp.ListResourcesResult:
		result.Resources = decodeEach(x.listed, decode[mcp.Resource])
		return "resources", &result.PaginatedResult
	case *mcp.ListResourceTemplatesResult:
		result.ResourceTemplates = decodeEach(x.listed, decode[mcp.ResourceTemplate])
		return "resourceTemplates", &result.PaginatedResult
	}
	return "", nil
}

func decodeEach[Entry any](tools []*policy.Tool, decode func([]byte) Entry) []Entry {
	entries := make([]Entry, len(tools))
	for i, t := range tools {
		entries[i] = decode(t.Listing.Definition)
	}
	return entries
}

func decode[Entry any](definition []byte) (entry Entry) {
	_ = json.Unmarshal(definition, &entry) // only an extra member can fail, and then a verbatimList is sent
	return entry
}

// decodeTool keeps the schemas as they are. mcp-go's schema type would drop keywords.
func decodeTool(definition []byte) mcp.Tool {
	entry := decode[struct {
		mcp.Tool
		Input  json.RawMessage `json:"inputSchema"`
		Output json.RawMessage `json:"outputSchema"`
	}](definition)
	entry.RawInputSchema = entry.Input
	entry.RawOutputSchema = entry.Output
	return entry.Tool
}

// verbatimList is a list's result with its entries exactly as the catalogue has them.
type verbatimList struct {
	mcp.PaginatedResult
	member  string
	entries json.RawMessage
}

func (l *verbatimList) MarshalJSON() ([]byte, error) {
	page, err := json.Marshal(l.PaginatedResult)
	if err != nil {
		return nil, err
	}
	return schema.WithMembers(page, map[string]json.RawMessage{l.member: l.entries})
}
