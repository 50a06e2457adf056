package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxTools bounds a server's list, in tools and in pages.
const maxTools = 20_000

// Tool is an entry of tools/list, with its schemas as the server wrote them.
type Tool struct {
	Name         string
	Title        string
	Description  string
	InputSchema  json.RawMessage
	OutputSchema json.RawMessage
	Annotations  sdk.ToolAnnotations
}

// Tools lists the server's tools.
func (s *Session) Tools(ctx context.Context) ([]Tool, error) {
	var tools []Tool
	seen := map[string]bool{}
	for params, cursor := map[string]any{}, ""; !seen[cursor]; params["cursor"] = cursor {
		seen[cursor] = true
		result, err := s.request(ctx, "tools/list", params, nil)
		if Refusal(err) != nil && !s.hasTools {
			return nil, nil // It has only prompts or resources.
		}
		var page struct {
			Tools      []Tool
			NextCursor string
		}
		if err == nil {
			err = json.Unmarshal(result, &page)
		}
		if err != nil {
			return nil, s.withOutput(err)
		}
		if tools = append(tools, page.Tools...); len(tools) > maxTools || len(seen) > maxTools {
			return nil, fmt.Errorf("the list has more than %d tools or pages", maxTools)
		}
		if cursor = page.NextCursor; cursor == "" {
			return tools, nil
		}
	}
	return nil, errors.New("the pages of the list go round in a circle")
}

// Call is a call of a tool.
type Call struct {
	Tool  *Tool
	Input json.RawMessage
	// Progress, if set, sees what the server reports. It must not block.
	Progress func(Progress)
	// Elicit, if set, puts the server's question to User, who is any comparable value.
	Elicit func(context.Context, *sdk.ElicitParams) (*sdk.ElicitResult, error)
	User   any
}

// Progress is a server's report on a call. Total is zero if it is unknown.
type Progress struct {
	Progress, Total float64
	Message         string
}

// maxRounds bounds how often a server may answer one call by asking for more input.
const maxRounds = 10

// Call returns a tool's whole result, or the server's own error: see [Refusal]. Any other failure wraps
// [message.ErrOutcomeUnknown], unless the server is known not to have acted.
func (s *Session) Call(ctx context.Context, call *Call) (json.RawMessage, error) {
	params := map[string]any{"name": call.Tool.Name, "arguments": call.Input}
	for range maxRounds {
		result, err := s.request(ctx, "tools/call", params, call)
		if err != nil {
			return nil, s.withOutput(err)
		}
		var more struct {
			ResultType    string
			RequestState  *string
			InputRequests map[string]incoming
		}
		if s.meta == nil || json.Unmarshal(result, &more) != nil || more.ResultType != "input_required" {
			return result, nil
		}
		answers := map[string]any{}
		for key, wanted := range more.InputRequests {
			if wanted.Method != "elicitation/create" {
				return nil, errors.New("the tool asks for a model's answer or for roots, which Paddock does not offer")
			}
			if answers[key], err = call.elicit(ctx, wanted.Params); err != nil {
				return nil, err
			}
		}
		params = map[string]any{"name": call.Tool.Name, "arguments": call.Input, "inputResponses": answers}
		if more.RequestState != nil {
			params["requestState"] = more.RequestState
		}
	}
	return nil, fmt.Errorf("the tool asked for more input %d times", maxRounds)
}

func (c *Call) elicit(ctx context.Context, params json.RawMessage) (*sdk.ElicitResult, error) {
	// The schema stays as it was written, since its order is that of the form.
	var question struct {
		Mode, Message   string
		RequestedSchema json.RawMessage
	}
	switch err := json.Unmarshal(params, &question); {
	case c.Elicit == nil:
		return nil, errors.New("the tool asks its user for more input, and there is nobody to ask")
	case err != nil, question.RequestedSchema == nil, question.Mode != "" && question.Mode != "form":
		return nil, errors.New("the tool asks its user for more input, but not with a form, which is all that Paddock passes on")
	}
	return c.Elicit(ctx, &sdk.ElicitParams{Mode: "form", Message: question.Message, RequestedSchema: question.RequestedSchema})
}
