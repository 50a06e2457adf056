package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
)

// toolResult is the result of tools/call.
type toolResult struct {
	Content           json.RawMessage
	StructuredContent json.RawMessage
	IsError           bool

	blocks []block
}

type block struct {
	Type     string
	Text     json.RawMessage
	Resource struct{ Text json.RawMessage }

	whole json.RawMessage
}

func (b *block) UnmarshalJSON(text []byte) error {
	type plain block
	_ = json.Unmarshal(text, (*plain)(b)) // A block that does not fit is of some later type.
	b.whole = slices.Clone(text)
	return nil
}

// text returns the block's text, if it is a text block.
func (b block) text() (text string, ok bool) {
	ok = b.Type == "text" && json.Unmarshal(b.Text, &text) == nil
	return text, ok
}

func parseResult(whole json.RawMessage) (*toolResult, error) {
	r := new(toolResult)
	err := json.Unmarshal(whole, r)
	if absent(r.Content) {
		r.Content = json.RawMessage("[]")
	}
	if err = cmp.Or(err, json.Unmarshal(r.Content, &r.blocks)); err != nil {
		return nil, fmt.Errorf("the MCP server sent a malformed result, so %w: %w", client.ErrOutcomeUnknown, err)
	}
	return r, nil
}

var emptyObject = regexp.MustCompile(`^\{\s*\}$`)

// value is what the program gets: structuredContent, unless that is empty beside some content; else a single text block,
// parsed where it is a JSON object or array; else the content blocks. A remark says what the program would not expect of that.
func (r *toolResult) value() (value json.RawMessage, remark string) {
	if !absent(r.StructuredContent) && (len(r.blocks) == 0 || !emptyObject.Match(r.StructuredContent)) {
		if hides(r.StructuredContent, r.blocks) {
			remark = "gave its structuredContent, and has content beside that which is left out"
		}
		return r.StructuredContent, remark
	}
	if len(r.blocks) == 1 {
		if text, ok := r.blocks[0].text(); ok && isComposite(text) {
			return json.RawMessage(text), ""
		} else if ok {
			return r.blocks[0].Text, ""
		}
	}
	if slices.ContainsFunc(r.blocks, func(b block) bool { return b.Type == "text" }) {
		remark = "gave a list of content blocks, each with its unparsed `text`, where one block alone would be given as its value"
	}
	return r.Content, remark
}

// failure is the error of a result that says isError. Its data is the value, unless that is only the message.
func (r *toolResult) failure() *client.ToolError {
	var texts []string
	for _, b := range r.blocks {
		if text, ok := b.text(); ok || json.Unmarshal(b.Resource.Text, &text) == nil {
			texts = append(texts, text)
		}
	}
	failure := &client.ToolError{Message: cmp.Or(strings.Join(texts, "\n"), "the tool failed without saying why")}
	if value, _ := r.value(); value[0] != '"' && string(value) != "[]" || string(value) == string(r.StructuredContent) {
		failure.Data = value
	}
	return failure
}

func isComposite(text string) bool {
	trimmed := strings.TrimSpace(text)
	return (strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[")) && json.Valid([]byte(text))
}

// hides reports whether some block says more than the structured content does. Servers repeat
// in their blocks the whole of it, one of its fields, or the items of a list, as JSON or as plain text.
func hides(structured json.RawMessage, blocks []block) bool {
	var parts map[string]bool
	return slices.ContainsFunc(blocks, func(b block) bool {
		text, isText := b.text()
		if isText && (text == string(structured) || strings.TrimSpace(text) == "") {
			return false
		}
		if parts == nil {
			parts = map[string]bool{}
			addParts(parts, decode(structured), 2)
		}
		if isText {
			return !parts[canonical(text)] && (!json.Valid([]byte(text)) || !parts[canonical(decode([]byte(text)))])
		}
		return !parts[canonical(decode(b.whole))]
	})
}

func addParts(parts map[string]bool, value any, depth int) {
	if parts[canonical(value)] = true; depth == 0 {
		return
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			addParts(parts, item, depth-1)
		}
	case map[string]any:
		for _, field := range value {
			addParts(parts, field, depth-1)
		}
	}
}

func decode(text []byte) (value any) {
	_ = json.Unmarshal(text, &value) // It fails only on a number beyond a float's range, and leaves that out.
	return value
}

func canonical(value any) string {
	text, _ := json.Marshal(value) // It was decoded from JSON.
	return string(text)
}
