package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/internal/format"
)

// maxTools bounds a server's list, in tools and in pages.
const maxTools = 20_000

// listedTool is an entry of tools/list, with its schemas as the server wrote them.
type listedTool struct {
	Name         string
	Title        string
	Description  string
	InputSchema  json.RawMessage
	OutputSchema json.RawMessage
	Annotations  sdk.ToolAnnotations
}

// start opens the first session and returns the server as a provider, not yet named.
func (u *upstream) start(ctx context.Context) (client.Provider, error) {
	ctx, cancel := u.starting(ctx)
	defer cancel()
	s, err := u.current(ctx, nil)
	if err != nil {
		return client.Provider{}, fmt.Errorf("MCP server %q did not start: %w", u.server.Name, err)
	}
	listed, err := s.listTools(ctx)
	if err != nil {
		return client.Provider{}, fmt.Errorf("MCP server %q did not list its tools: %w", u.server.Name, err)
	}
	listed, _ = u.server.offered(listed)
	names := make([]string, len(listed))
	for i, tool := range listed {
		names[i] = tool.Name
	}
	provider := client.Provider{Description: s.InitializeResult().Instructions}
	for i, name := range toolNames(names) {
		provider.Tools = append(provider.Tools, u.tool(name, listed[i]))
	}
	return provider, nil
}

func (s *session) listTools(ctx context.Context) ([]listedTool, error) {
	var tools []listedTool
	seen := map[string]bool{}
	for cursor := ""; !seen[cursor]; {
		seen[cursor] = true
		pageCtx, reply := withReceipt(ctx)
		if _, err := s.ListTools(pageCtx, &sdk.ListToolsParams{Cursor: cursor}); err != nil {
			if c := s.InitializeResult().Capabilities; answered(err) != nil && (c == nil || c.Tools == nil) {
				return nil, nil // It has only prompts or resources.
			}
			return nil, s.explain(ctx, reply, err)
		}
		var page struct {
			Tools      []listedTool
			NextCursor string
		}
		if err := json.Unmarshal(reply.result, &page); err != nil {
			return nil, err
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

func (u *upstream) tool(name string, listed listedTool) client.Tool {
	hints := listed.Annotations
	tool := client.Tool{
		Name:         name,
		Description:  cmp.Or(listed.Description, listed.Title, hints.Title),
		InputSchema:  listed.InputSchema,
		OutputSchema: listed.OutputSchema,
		// A hint that is absent has the protocol's default, which assumes the worst.
		Annotations: client.Annotations{
			ReadOnly:    hints.ReadOnlyHint,
			Destructive: !hints.ReadOnlyHint && (hints.DestructiveHint == nil || *hints.DestructiveHint),
			Idempotent:  hints.IdempotentHint,
			OpenWorld:   hints.OpenWorldHint == nil || *hints.OpenWorldHint,
		},
		Handler: func(ctx context.Context, input json.RawMessage) (any, error) {
			return u.call(ctx, listed.Name, input)
		},
	}
	// One broken schema must not fail every request. The server checks its input anyway.
	if !isSchema(tool.InputSchema) {
		if !absent(tool.InputSchema) {
			tool.Description += "\n\nIts input schema is faulty, and reads: " + format.Clip(string(tool.InputSchema), 2<<10)
		}
		tool.InputSchema = json.RawMessage(`{"type":"object"}`)
	}
	if !isSchema(tool.OutputSchema) {
		tool.OutputSchema = nil
	}
	if name != listed.Name {
		tool.Description = strings.TrimSpace(fmt.Sprintf("%s\n\nThe server calls this tool %q.", tool.Description, listed.Name))
	}
	return tool
}

func isSchema(text json.RawMessage) bool {
	if absent(text) {
		return false
	}
	_, err := schema.Compile(text)
	return err == nil
}

func absent(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

func (u *upstream) call(ctx context.Context, tool string, input json.RawMessage) (any, error) {
	if input = bytes.TrimSpace(input); absent(input) {
		input = json.RawMessage("{}")
	}
	if input[0] != '{' {
		return nil, fmt.Errorf("%s takes one object of named arguments, such as {name: value}", tool)
	}
	var stale *session
	for {
		s, err := u.current(ctx, stale)
		if err != nil {
			return nil, fmt.Errorf("MCP server %q cannot be reached: %w", u.server.Name, err)
		}
		callCtx, reply := withReceipt(ctx)
		_, err = s.CallTool(callCtx, &sdk.CallToolParams{Name: tool, Arguments: input})
		switch answer := answered(err); {
		case err == nil:
			return resultValue(reply.result)
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !reply.sent && s.process == nil && stale == nil:
			// An HTTP server may forget a session. It has not seen this call, so sending it again is safe.
			stale = s
		case answer != nil:
			failure := &client.ToolError{Message: answer.Message, Code: strconv.FormatInt(answer.Code, 10)}
			if !absent(answer.Data) {
				failure.Data = answer.Data
			}
			return nil, failure
		case reply.reached.Load():
			return nil, fmt.Errorf("MCP server %q failed, and %w: %w", u.server.Name, client.ErrOutcomeUnknown, s.explain(ctx, reply, err))
		default:
			return nil, fmt.Errorf("MCP server %q failed: %w", u.server.Name, s.explain(ctx, reply, err))
		}
	}
}
