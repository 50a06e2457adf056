package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/mcp/internal/session"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// structured is an outcome as structuredContent. It has all that the text has, since some hosts show a model nothing else.
type structured struct {
	OK    bool             `json:"ok"`
	Value json.RawMessage  `json:"value,omitempty"`
	Notes string           `json:"notes,omitempty"`
	Error *structuredError `json:"error,omitempty"`
	// ID is a durable run's.
	ID string `json:"id,omitempty"`
}

type structuredError struct {
	Code    protocol.Code `json:"code"`
	Message string        `json:"message"`
}

// operatorKey is where a result's _meta, which no model reads, has what only an operator can do.
const operatorKey = "paddock/operator"

func (t *tenant) result(outcome codetool.Outcome) *sdk.CallToolResult {
	text := outcome.Text + t.describeDown(outcome.Result)
	paused := errors.Is(outcome.Err, protocol.Paused)
	if paused {
		text += "\n\n[the user sees how to decide with `paddock runs show " + outcome.DurableID + "`, adding any --store that the gateway has; deciding is not for you]"
	}
	content := structured{OK: outcome.Err == nil, Value: outcome.Value(), ID: outcome.DurableID}
	if content.OK {
		_, content.Notes, _ = strings.Cut(text, "\n\n") // The value has the first line.
	} else {
		fault, _ := errors.AsType[*protocol.Fault](outcome.Err)
		content.Error = &structuredError{cmp.Or(fault, &protocol.Fault{Code: protocol.InvalidRequest}).Code, text}
	}
	// A model that is told of an error writes its program again.
	result := &sdk.CallToolResult{IsError: !content.OK && !paused, Content: []sdk.Content{&sdk.TextContent{Text: text}}, StructuredContent: content}
	for i, attachment := range outcome.Attachments() {
		result.Content = append(result.Content, contentOf(attachment, i+1))
	}
	if paused {
		t.logger.Info("a run waits for a decision", "run", outcome.DurableID)
	} else if outcome.Operator != "" {
		t.logger.Warn("a program failed for a cause that an operator can mend", "cause", outcome.Err)
	}
	if outcome.Operator != "" {
		result.Meta = sdk.Meta{operatorKey: outcome.Operator}
	}
	return result
}

// describeDown explains the calls of servers that have not started.
func (t *tenant) describeDown(result *client.Result) (text string) {
	for _, u := range t.servers.upstreams {
		_, failure := u.current()
		if failure != nil && result != nil && slices.ContainsFunc(result.Calls, func(call client.Call) bool { return call.Provider == u.name }) {
			text += fmt.Sprintf("\n\n[%s has no tools for now, and is being tried again: %s]", u.name, format.Reveal(format.Clip(session.WithoutOutput(failure).Error(), 400)))
		}
	}
	return text
}

func contentOf(a codetool.Attachment, number int) sdk.Content {
	switch {
	case a.Data == nil && !a.Text:
		return &sdk.ResourceLink{URI: a.URI, Name: cmp.Or(a.Name, a.URI), MIMEType: a.MIMEType}
	case a.URI == "" && strings.HasPrefix(a.MIMEType, "image/"):
		return &sdk.ImageContent{Data: a.Data, MIMEType: a.MIMEType}
	case a.URI == "" && strings.HasPrefix(a.MIMEType, "audio/"):
		return &sdk.AudioContent{Data: a.Data, MIMEType: a.MIMEType}
	}
	resource := &sdk.ResourceContents{URI: cmp.Or(a.URI, fmt.Sprint("attachment:", number)), MIMEType: a.MIMEType}
	if a.Text && len(a.Data) > 0 {
		resource.Text = string(a.Data)
	} else {
		resource.Blob = append([]byte{}, a.Data...) // The SDK leaves out an empty text, and a resource needs one or the other.
	}
	return &sdk.EmbeddedResource{Resource: resource}
}

func failed(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}
