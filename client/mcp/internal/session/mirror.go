package session

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// mirror repeats parts of a message in headers, which the protocol without a handshake requires for routing.
func mirror(header http.Header, m outgoing) {
	if m.method != "" {
		header.Set("Mcp-Method", m.method)
	}
	if m.request == nil || m.request.call == nil {
		return
	}
	call := m.request.call
	header.Set("Mcp-Name", headerValue(call.Tool.Name))
	var input property
	_ = json.Unmarshal(call.Tool.InputSchema, &input) // What does not fit has no header.
	input.mirror(header, call.Input)
}

// property is the part of a schema that names headers.
type property struct {
	Header     string `json:"x-mcp-header"`
	Properties map[string]property
}

func (p property) mirror(header http.Header, value json.RawMessage) {
	if httpguts.ValidHeaderFieldName(p.Header) && value != nil && string(value) != "null" {
		text := string(value)
		_ = json.Unmarshal(value, &text) // A number or a boolean stays as it is written.
		header.Set("Mcp-Param-"+p.Header, headerValue(text))
	}
	var fields map[string]json.RawMessage
	if len(p.Properties) > 0 && json.Unmarshal(value, &fields) == nil {
		for name, inner := range p.Properties {
			inner.mirror(header, fields[name])
		}
	}
}

// headerValue encodes text that a header cannot carry as it is.
func headerValue(text string) string {
	const prefix, suffix = "=?base64?", "?="
	if strings.TrimSpace(text) != text || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) || strings.HasPrefix(text, prefix) {
		return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
	}
	return text
}
