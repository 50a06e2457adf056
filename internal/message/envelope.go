package message

import (
	"cmp"
	"time"

	"github.com/paddock/paddock/protocol"
)

// Open returns what an envelope holds, without the fields that its kind does not have. For an unknown kind it returns nil.
func Open(m *protocol.Message) Message {
	switch m.Kind {
	case protocol.KindStarted:
		return Started{MaxMessage: m.MaxMessage, MaxFragmented: m.MaxFragmented, Trace: m.Trace, MaxInFlight: m.MaxInFlight, ExecutionID: m.ExecutionID}
	case protocol.KindConfirm:
		return Confirm{}
	case protocol.KindRequest:
		return Request{Body: m.Value}
	case protocol.KindCancel:
		return Cancel{Paused: m.Fault != nil && m.Fault.Code == protocol.Paused}
	case protocol.KindIdle:
		return Idle(*cmp.Or(m.Idle, new(protocol.Idle)))
	case protocol.KindCall:
		return Call{ID: m.ID, Provider: m.Provider, Tool: m.Tool, Value: m.Value}
	case protocol.KindFetch:
		head := cmp.Or(m.HTTP, &protocol.HTTP{})
		return Call{ID: m.ID, HTTP: &protocol.HTTP{Method: head.Method, URL: head.URL, Headers: head.Headers}, Value: m.Value}
	case protocol.KindAbort:
		return Abort{ID: m.ID}
	case protocol.KindAnswer:
		return Answer{ID: m.ID, Value: m.Value, Binary: m.Binary, HTTP: m.HTTP, Error: m.Error, Clock: m.Clock}
	case protocol.KindRecord:
		return openRecord(m)
	case protocol.KindPending:
		return Pending(openRecord(m))
	case protocol.KindLog:
		return Log{Level: m.Level, Text: m.Text}
	case protocol.KindResult:
		if m.Fault != nil {
			return Result{Fault: m.Fault, FailedCall: m.ID, ExecutionID: m.ExecutionID}
		}
		return Result{Value: m.Value, ExecutionID: m.ExecutionID, Handles: m.Handles}
	}
	return nil
}

func openRecord(m *protocol.Message) Record {
	r := Record{
		ID: m.ID, Provider: m.Provider, Tool: m.Tool, Input: inputText(m.Value),
		Status: m.Status, HTTPStatus: m.HTTPStatus, Elapsed: time.Duration(m.Elapsed), Error: m.Text,
	}
	if m.Error != nil {
		r.ErrorCode = m.Error.Code
	}
	return r.clipped()
}

// Envelope implements [Message].
func (s Started) Envelope() protocol.Message {
	return protocol.Message{
		Kind: protocol.KindStarted, MaxMessage: s.MaxMessage, MaxFragmented: s.MaxFragmented, Trace: s.Trace, MaxInFlight: s.MaxInFlight, ExecutionID: s.ExecutionID,
	}
}

// Envelope implements [Message].
func (Confirm) Envelope() protocol.Message { return protocol.Message{Kind: protocol.KindConfirm} }

// Envelope implements [Message].
func (r Request) Envelope() protocol.Message {
	return protocol.Message{Kind: protocol.KindRequest, Value: r.Body}
}

// Envelope implements [Message].
func (c Cancel) Envelope() protocol.Message {
	m := protocol.Message{Kind: protocol.KindCancel}
	if c.Paused {
		m.Fault = &protocol.Fault{Code: protocol.Paused}
	}
	return m
}

// Envelope implements [Message].
func (i Idle) Envelope() protocol.Message {
	return protocol.Message{Kind: protocol.KindIdle, Idle: new(protocol.Idle(i))}
}

// Envelope implements [Message].
func (c Call) Envelope() protocol.Message {
	if c.HTTP != nil {
		return protocol.Message{Kind: protocol.KindFetch, ID: c.ID, HTTP: c.HTTP, Value: c.Value}
	}
	return protocol.Message{Kind: protocol.KindCall, ID: c.ID, Provider: c.Provider, Tool: c.Tool, Value: c.Value}
}

// Envelope implements [Message].
func (a Abort) Envelope() protocol.Message {
	return protocol.Message{Kind: protocol.KindAbort, ID: a.ID}
}

// Envelope implements [Message].
func (a Answer) Envelope() protocol.Message {
	return protocol.Message{Kind: protocol.KindAnswer, ID: a.ID, Value: a.Value, Binary: a.Binary, HTTP: a.HTTP, Error: a.Error, Clock: a.Clock}
}

// Envelope implements [Message].
func (r Record) Envelope() protocol.Message {
	m := protocol.Message{
		Kind: protocol.KindRecord, ID: r.ID, Provider: r.Provider, Tool: r.Tool, Value: []byte(r.Input),
		Status: r.Status, HTTPStatus: r.HTTPStatus, Elapsed: int64(r.Elapsed), Text: r.Error,
	}
	if r.ErrorCode != "" {
		m.Error = &protocol.CallError{Code: r.ErrorCode}
	}
	return m
}

// Envelope implements [Message].
func (p Pending) Envelope() protocol.Message {
	m := Record(p).Envelope()
	m.Kind = protocol.KindPending
	return m
}

// Envelope implements [Message].
func (l Log) Envelope() protocol.Message {
	return protocol.Message{Kind: protocol.KindLog, Level: l.Level, Text: l.Text}
}

// Envelope implements [Message].
func (r Result) Envelope() protocol.Message {
	return protocol.Message{Kind: protocol.KindResult, Value: r.Value, ExecutionID: r.ExecutionID, Handles: r.Handles, Fault: r.Fault, ID: r.FailedCall}
}
