package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/paddock/paddock/client"
)

// resultValue turns the result of tools/call into what the program gets:
// structuredContent if present; else a single text block, parsed where it is a
// JSON object or array; else the content blocks.
func resultValue(raw json.RawMessage) (any, error) {
	var result struct {
		Content           json.RawMessage
		StructuredContent json.RawMessage
		IsError           bool
		ResultType        string
	}
	var blocks []struct {
		Type string
		Text json.RawMessage
	}
	err := json.Unmarshal(raw, &result)
	if absent(result.Content) {
		result.Content = json.RawMessage("[]")
	}
	if err = cmp.Or(err, json.Unmarshal(result.Content, &blocks)); err != nil {
		return nil, fmt.Errorf("the MCP server sent a malformed result, so %w: %w", client.ErrOutcomeUnknown, err)
	}
	if result.ResultType == "input_required" {
		return nil, errors.New("the tool asks its user for more input, which a program cannot give")
	}
	var texts []string
	for _, block := range blocks {
		var text string
		if block.Type == "text" && json.Unmarshal(block.Text, &text) == nil {
			texts = append(texts, text)
		}
	}

	value, isText := result.Content, false
	switch {
	case !absent(result.StructuredContent):
		value = result.StructuredContent
	case len(blocks) == 1 && len(texts) == 1 && isComposite(texts[0]):
		value = json.RawMessage(texts[0])
	case len(blocks) == 1 && len(texts) == 1:
		value, isText = blocks[0].Text, true
	}
	if !result.IsError {
		return value, nil
	}
	failure := &client.ToolError{Message: cmp.Or(strings.Join(texts, "\n"), "the tool failed without saying why")}
	if !isText && string(value) != "[]" {
		failure.Data = value
	}
	return nil, failure
}

func isComposite(text string) bool {
	trimmed := strings.TrimSpace(text)
	return (strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[")) && json.Valid([]byte(text))
}
