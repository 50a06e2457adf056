package journal

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// FetchProvider is the provider of every fetch. No request can declare one with this name.
const FetchProvider = "fetch"

// Text is what a journal keeps of a string. The program is given the same, so a replay sees what the first run saw.
func Text[T ~string | ~[]byte](text T) string { return strings.ToValidUTF8(string(text), "\uFFFD") }

// Marshal encodes one of this package's types, without escaping HTML.
func Marshal(value any) []byte {
	text, _ := format.JSON(value) // these types always encode
	return text
}

// NewCall describes a call. Two calls are the same if their descriptions are equal.
func NewCall(call message.Call) Call {
	switch {
	case call.IsRandom():
		return Call{ID: call.ID}
	case call.HTTP != nil:
		return Call{ID: call.ID, Provider: FetchProvider, Tool: Text(call.HTTP.Method), Input: string(Marshal(newHTTP(call.HTTP, call.Value)))}
	}
	return Call{ID: call.ID, Provider: Text(call.Provider), Tool: Text(call.Tool), Input: Text(call.Value)}
}

func newHTTP(head *protocol.HTTP, body []byte) *HTTP {
	h := &HTTP{Method: Text(head.Method), URL: Text(head.URL), Status: head.Status, StatusText: Text(head.StatusText)}
	for _, text := range head.Headers {
		h.Headers = append(h.Headers, Text(text))
	}
	if utf8.Valid(body) {
		h.Body = string(body)
	} else {
		h.BodyBase64 = body
	}
	return h
}

// NewOutcome describes an answer.
func NewOutcome(answer message.Answer, status protocol.CallStatus) *Outcome {
	o := &Outcome{Status: status}
	switch e := answer.Error; {
	case e != nil:
		o.Error = &Error{Message: Text(e.Message), Code: Text(e.Code), Data: Text(e.Data), TooLarge: e.TooLarge}
	case answer.HTTP != nil:
		o.HTTP = newHTTP(answer.HTTP, answer.Value)
	case answer.Binary:
		o.Binary, o.Bytes = true, bytes.Clone(answer.Value) // the handler may use its slice again
	default:
		o.JSON = Text(answer.Value)
	}
	return o
}

// Answer is what the program is given.
func (o *Outcome) Answer() message.Answer {
	answer := message.Answer{ID: o.Call, Clock: new(protocol.Clock(o.Clock))}
	switch e, h := o.Error, o.HTTP; {
	case e != nil:
		answer.Error = &protocol.CallError{Message: e.Message, Code: e.Code, Data: []byte(e.Data), TooLarge: e.TooLarge}
	case h != nil:
		answer.HTTP = &protocol.HTTP{Status: h.Status, StatusText: h.StatusText, Headers: h.Headers}
		answer.Value = append([]byte(h.Body), h.BodyBase64...)
	case o.Binary:
		answer.Binary, answer.Value = true, o.Bytes
	default:
		answer.Value = []byte(o.JSON)
	}
	return answer
}

// NewFault describes a fault, which may be nil.
func NewFault(f *protocol.Fault) *Fault {
	if f == nil {
		return nil
	}
	return &Fault{f.Code, f.Name, f.Message, f.Module, f.Line, f.Column, f.Stack, f.Call, f.ToolCode, f.Operator}
}

// Protocol is the inverse of [NewFault].
func (f *Fault) Protocol() *protocol.Fault {
	if f == nil {
		return nil
	}
	return &protocol.Fault{
		Code: f.Code, Name: f.Name, Message: f.Message, Module: f.Module, Line: f.Line, Column: f.Column, Stack: f.Stack, Call: f.Call, ToolCode: f.ToolCode,
		Operator: f.Operator,
	}
}
