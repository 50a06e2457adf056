// Package guesttest runs programs in real children, with no node and no NATS, for tests of the guest's globals.
package guesttest

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	_ "github.com/paddock/paddock/worker/internal/child" // It lets a test binary be a template or a helper.
	"github.com/paddock/paddock/worker/internal/execution"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/pool"
	"github.com/paddock/paddock/worker/internal/transit"
)

// lets the test binary be a template and a helper

// Outcome is what a program did.
type Outcome struct {
	// Value is the result as JSON text, or empty if there is a Fault.
	Value string
	Fault *protocol.Fault
	// Logs has the text of each console line, and Levels its level.
	Logs, Levels []string
}

const memory = 1 << 30

// shared is one pool for all of a package's tests. Its processes die with the test binary.
var shared = sync.OnceValues(func() (*pool.Pool, error) {
	p, _, err := pool.Start(pool.Config{
		Settings:  pipe.Settings{Memory: memory, MaxMemory: memory, Seccomp: runtime.GOOS == "linux"},
		MaxRecord: protocol.DefaultMaxMessage + pipe.Slack, Spares: 1, ForksPerTemplate: 1 << 20,
	})
	return p, err
})

// Run runs a program that has one tool, t.echo, which returns its input.
func Run(t testing.TB, code string) Outcome {
	t.Helper()
	program := &protocol.Program{Code: code, Providers: []protocol.Provider{{Name: "t", Tools: []string{"echo"}}}}
	return RunWith(t, program, func(call message.Call) message.Answer { return message.Answer{Value: call.Value} })
}

// RunWith runs a program whose calls and fetches are answered by a function.
func RunWith(t testing.TB, program *protocol.Program, answer func(message.Call) message.Answer) Outcome {
	t.Helper()
	p := testkit.Must(shared())(t)
	bounds := pipe.Bounds{Response: protocol.DefaultMaxMessage, Console: 256 << 10, Calls: 10_000, Handles: 10_000}
	cfg := &execution.Config{Pool: p, Bounds: bounds, MaxInFlight: bounds.Calls, Outbound: transit.NewBudget(1<<30, 0)}
	e := execution.New(cfg, testkit.Must(p.Await(t.Context()))(t))
	defer e.Close("its test has ended")
	c := &caller{answer: answer, answered: make(chan []byte, 1)}
	result := e.Run(context.Background(), execution.Step{
		Caller: c, Program: program, Limits: protocol.Limits{Timeout: 3 * testkit.Patience, WallTimeout: 3 * testkit.Patience, Memory: memory},
	})
	c.outcome.Value, c.outcome.Fault = string(result.Value), result.Fault
	return c.outcome
}

// caller is an [execution.Caller] that answers at once.
type caller struct {
	answer  func(message.Call) message.Answer
	answers []message.Answer
	// answered has an empty packet in it while there are answers.
	answered chan []byte
	outcome  Outcome
}

func (c *caller) MaxMessage() int            { return protocol.DefaultMaxMessage }
func (c *caller) AwaitsRoom() bool           { return false }
func (c *caller) Confirmed() bool            { return true }
func (c *caller) Packets() <-chan []byte     { return c.answered }
func (c *caller) SendSoon(m message.Message) { c.Send(m) }

func (c *caller) Flush(now time.Time) (time.Time, *protocol.Fault) { return now.Add(time.Hour), nil }

func (c *caller) Send(m message.Message) {
	switch m := m.(type) {
	case message.Call:
		answer := c.answer(m)
		answer.ID = m.ID
		if len(c.answers) == 0 {
			c.answered <- nil
		}
		c.answers = append(c.answers, answer)
	case message.Log:
		c.outcome.Logs = append(c.outcome.Logs, m.Text)
		c.outcome.Levels = append(c.outcome.Levels, m.Level)
	}
}

func (c *caller) Consumed() {}

func (c *caller) SendLarge(m message.Message, reservation *transit.Reservation) {
	c.Send(m)
	reservation.Release()
}

func (c *caller) Receive([]byte, bool) []message.Answer {
	answers := c.answers
	c.answers = nil
	return answers
}
