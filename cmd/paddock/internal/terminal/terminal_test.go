package terminal

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/protocol"
)

const hostile = "a\x1b]0;title\a\r\u009b\u202e\x7f\x00"

func TestGuestTextStaysText(t *testing.T) {
	var out strings.Builder
	p := Printer{out: &out}
	call := &client.Call{Provider: hostile, Tool: hostile, Input: hostile, Error: hostile}
	p.Event(client.Event{Log: &client.Log{Text: hostile}})
	p.Event(client.Event{CallStarted: call})
	p.Event(client.Event{CallEnded: call})
	p.Error(hostile)
	p.Notef("%s", hostile)
	p.Fault(&protocol.Fault{Code: hostile, Name: hostile, Message: hostile, Operator: hostile, Module: hostile, Stack: hostile + "\n" + hostile, Line: 1, Column: 3},
		map[string]Source{hostile: {Text: hostile}})
	if strings.ContainsAny(out.String(), hostile[1:2]+"\a\r\u009b\u202e\x7f\x00") {
		t.Errorf("a control character got through: %q", out.String())
	}
	if want := `a\x1b]0;title\x07\r\u009b\u202e\x7f\x00` + "\n"; !strings.HasPrefix(out.String(), want) {
		t.Errorf("got %q", out.String())
	}
}

func TestEscapeJSONKeepsTheValue(t *testing.T) {
	text, _ := json.Marshal(hostile + "é😀")
	escaped := EscapeJSON(string(text))
	var back string
	if err := json.Unmarshal([]byte(escaped), &back); err != nil || back != hostile+"é😀" || strings.ContainsAny(escaped, "\u009b\u202e\x7f") {
		t.Errorf("%q = %q, %v", escaped, back, err)
	}
}

func TestCaret(t *testing.T) {
	long := strings.Repeat("x", 60)
	for _, c := range []struct {
		source       string
		line, column int
		text         string
		indent       int
	}{
		{"a\r\nrow.id;\r\n", 2, 5, "row.id;", 4},
		{"a\rb\u2028\tc", 3, 2, "    c", 4},
		{"'😀日e\u0301'.x", 1, 9, "'😀日e\u0301'.x", 8},
		{"f(", 1, 99, "f(", 2},
		{long + long + "!" + long, 1, 121, "…" + long + "!" + long[1:] + "…", 61},
	} {
		if text, indent, _ := sourceLine(c.source, c.line, c.column); text != c.text || indent != c.indent {
			t.Errorf("%q: got %q, %d; want %q, %d", c.source, text, indent, c.text, c.indent)
		}
	}
	if _, _, ok := sourceLine("one line", 2, 1); ok {
		t.Error("a line beyond the end has an excerpt")
	}
}
