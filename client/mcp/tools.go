package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/client/internal/names"
	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/client/mcp/internal/session"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

func (u *upstream) newProvider(instructions string, listed []session.Tool) client.Provider {
	given := make([]string, len(listed))
	for i, tool := range listed {
		given[i] = tool.Name
	}
	provider := client.Provider{Name: u.name, Description: instructions}
	for i, name := range names.Tools(given) {
		provider.Tools = append(provider.Tools, u.tool(name, listed[i]))
	}
	return provider
}

func (u *upstream) tool(name string, listed session.Tool) client.Tool {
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
			whole, err := u.call(ctx, &listed, input)
			if j := jobOf(ctx); err != nil && j != nil && j.identity != "" {
				return nil, session.WithoutOutput(err)
			} else if err != nil {
				return nil, err
			}
			return u.answer(host.CallOf(ctx), name, hints.ReadOnlyHint, whole)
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

// answer turns a tool's whole result into what a call gets, and warns of what that leaves out.
func (u *upstream) answer(call *host.Call, tool string, readOnly bool, whole json.RawMessage) (any, error) {
	result, err := parseResult(whole)
	if err != nil {
		return nil, err
	}
	alias := protocol.Alias(tool)
	raw := call.WantsRaw(tool)
	warn := func(remark string) {
		text := fmt.Sprintf("%s.%s %s; `await %[1]s.%[2]s.raw(input)` gives the whole result, with its `content`", u.name, alias, remark)
		if !readOnly {
			text += ", but is a call like any other, so do not repeat a write for it"
		}
		call.Warn(text)
	}
	switch {
	case result.IsError:
		failure := result.failure()
		if raw {
			failure.Data = whole
		} else if !absent(result.StructuredContent) && slices.ContainsFunc(result.blocks, func(b block) bool { return b.Text == nil && b.Resource.Text == nil }) {
			warn("failed with content that its error leaves out")
		}
		return nil, failure
	case raw:
		return whole, nil
	}
	value, remark := result.value()
	if remark != "" {
		warn(remark)
	}
	return value, nil
}
