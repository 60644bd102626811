package dialogue

// A question goes only to a client whose version and capabilities allow it.

import (
	"encoding/json"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
)

// Unsupported is the capability that a client lacks, and its mode if it has one.
type Unsupported struct {
	Capability, Mode string
	// Detail is the part of the capability that is lacking, for a person to read.
	Detail string
}

func (u Unsupported) Error() string {
	return fmt.Sprintf("%v: it does not support %s%s", ErrCannotAsk, u.Capability, u.Detail)
}

func (Unsupported) Unwrap() error { return ErrCannotAsk }

// Adapt respells requests for the client, where that keeps their meaning.
func (r *Round) Adapt(requests mcp.InputRequests) mcp.InputRequests {
	adapted := make(mcp.InputRequests, len(requests))
	for key, request := range requests {
		if request.Elicitation != nil {
			params := *request.Elicitation
			switch {
			case params.URL != "" && params.Mode == "":
				params.Mode = mcp.ElicitationModeURL
			case r.Client.Early && params.Mode == mcp.ElicitationModeForm:
				params.Mode = ""
			}
			request.Elicitation = &params
		}
		if request.Sampling != nil && !r.Client.SamplingContext && !r.Client.Early {
			params := *request.Sampling
			params.IncludeContext = "" // a client may ignore it in any case
			request.Sampling = &params
		}
		adapted[key] = request
	}
	return adapted
}

// CanAsk returns an [Unsupported] if the client cannot take one of the adapted requests.
func (r *Round) CanAsk(requests mcp.InputRequests) error {
	for _, request := range requests {
		if needs, has := r.needs(request); !has {
			return needs
		}
	}
	return nil
}

func (r *Round) needs(request mcp.InputRequest) (_ Unsupported, has bool) {
	client, sampling, form := r.Client, request.Sampling, request.Elicitation
	switch {
	case sampling != nil && (len(sampling.Tools) > 0 || sampling.ToolChoice != nil):
		return Unsupported{"sampling", "tools", " with tools"}, client.SamplingTools && !client.Early
	case request.Method == mcp.MethodSamplingCreateMessage:
		return Unsupported{Capability: "sampling"}, client.Sampling
	case request.Method == mcp.MethodListRoots:
		return Unsupported{Capability: "roots"}, client.Roots
	case form != nil && form.Mode == mcp.ElicitationModeURL:
		return Unsupported{"elicitation", mcp.ElicitationModeURL, " by URL"}, client.URLs && !client.Early
	case form != nil && client.Early && hasArrayField(form.RequestedSchema):
		return Unsupported{"elicitation", mcp.ElicitationModeForm, " of a list"}, false
	}
	return Unsupported{Capability: "elicitation", Mode: mcp.ElicitationModeForm}, client.Forms
}

func hasArrayField(schema any) bool {
	var form struct {
		Properties map[string]struct{ Type string }
	}
	encoded, _ := json.Marshal(schema) // a schema that fails here fails again when the question is sealed
	_ = json.Unmarshal(encoded, &form)
	for _, field := range form.Properties {
		if field.Type == "array" {
			return true
		}
	}
	return false
}
