package message_test

import (
	"reflect"
	"testing"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

func TestEveryMessageSurvivesItsEnvelope(t *testing.T) {
	head := &protocol.HTTP{Method: "GET", URL: "u", Headers: []string{"a", "b"}}
	for _, want := range []message.Message{
		message.Started{MaxMessage: 1, MaxFragmented: 2, Trace: "t"}, message.Request{Body: []byte("b")},
		message.Confirm{}, message.Cancel{}, message.Abort{ID: 1}, message.Log{Level: "l", Text: "t"},
		message.Call{ID: 1, Provider: "p", Tool: "t", Value: []byte("1")},
		message.Call{ID: 1, HTTP: head, Value: []byte("1")},
		message.Answer{ID: 1, Value: []byte("1"), Binary: true, HTTP: head, Error: &protocol.CallError{Message: "m"}},
		message.Pending{ID: 1, Provider: "p", Tool: "t", Input: "i"},
		message.Record{ID: 1, ErrorCode: "c", Provider: "p", Tool: "t", Input: "i", Status: protocol.CallOK, HTTPStatus: 500, Elapsed: 1, Error: "e"},
		message.Result{Value: []byte("1"), ExecutionID: "e", Handles: map[string]int{"": 1}},
		message.Result{Fault: protocol.Timeout.Faultf("m"), FailedCall: 1},
	} {
		if got := message.Open(new(want.Envelope())); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
