// Package guesttest runs programs in a real isolate inside the test's own
// process, for tests of the guest's globals. It has no clock and no memory limit.
package guesttest

import (
	"errors"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/guest"
	"github.com/paddock/paddock/worker/internal/pipe"
)

// Outcome is what a program did.
type Outcome struct {
	// Value is the result as JSON text, or empty if there is a Fault.
	Value string
	Fault *protocol.Fault
	// Logs has the text of each console line, and Levels its level.
	Logs, Levels []string
}

// Run runs a program that has one tool, t.echo, which returns its input.
func Run(t testing.TB, code string) Outcome {
	t.Helper()
	program := &protocol.Program{Code: code, Providers: []protocol.Provider{{Name: "t", Tools: []string{"echo"}}}}
	return RunWith(t, program, func(call message.Call) message.Answer { return message.Answer{Value: call.Value} })
}

// RunWith runs a program whose calls and fetches are answered by a function.
func RunWith(t testing.TB, program *protocol.Program, answer func(message.Call) message.Answer) Outcome {
	t.Helper()
	rt, err := guest.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer rt.Close()
	n := &node{answer: answer}
	bounds := pipe.Bounds{Message: protocol.DefaultMaxMessage, Response: protocol.DefaultMaxMessage, Console: 256 << 10, Calls: 10_000, Handles: 10_000}
	if err := rt.Do(&pipe.Job{Program: program, Bounds: bounds}, n); err != nil {
		t.Fatal(err)
	}
	return n.outcome
}

// node stands at the other end of the pipe.
type node struct {
	answer  func(message.Call) message.Answer
	answers []message.Message
	outcome Outcome
}

func (n *node) Write(frame *pipe.Frame) error {
	for _, m := range frame.Messages {
		switch m := m.(type) {
		case message.Call:
			answer := n.answer(m)
			answer.ID = m.ID
			n.answers = append(n.answers, answer)
		case message.Log:
			n.outcome.Logs = append(n.outcome.Logs, m.Text)
			n.outcome.Levels = append(n.outcome.Levels, m.Level)
		case message.Result:
			n.outcome.Value, n.outcome.Fault = string(m.Value), m.Fault
		}
	}
	return nil
}

func (n *node) Read(deadline time.Time) (*pipe.Frame, error) {
	if len(n.answers) > 0 {
		frame := &pipe.Frame{Messages: n.answers}
		n.answers = nil
		return frame, nil
	}
	if deadline.IsZero() {
		return nil, errors.New("the guest waits for ever, with no call open")
	}
	time.Sleep(time.Until(deadline))
	return nil, nil
}
