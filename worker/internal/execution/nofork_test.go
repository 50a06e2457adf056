package execution_test

import (
	"testing"
	"time"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	_ "github.com/paddock/paddock/worker/internal/child" // lets this binary be a child
	"github.com/paddock/paddock/worker/internal/execution"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/pool"
	"github.com/paddock/paddock/worker/internal/transit"
)

const maxMessage = 1 << 20

// echoCaller answers each call with its input.
type echoCaller struct {
	answers []message.Answer
	packets chan []byte
}

func (c *echoCaller) Send(m message.Message) {
	if call, ok := m.(message.Call); ok {
		c.answers = append(c.answers, message.Answer{ID: call.ID, Value: call.Value})
		c.packets <- nil
	}
}

func (c *echoCaller) Consumed() {}

func (c *echoCaller) SendLarge(m message.Message, reservation *transit.Reservation) {
	c.Send(m)
	reservation.Release()
}

func (c *echoCaller) Receive([]byte, bool) (answers []message.Answer) {
	answers, c.answers = c.answers, nil
	return answers
}

func (c *echoCaller) SendSoon(m message.Message) { c.Send(m) }
func (c *echoCaller) Packets() <-chan []byte     { return c.packets }
func (*echoCaller) MaxMessage() int              { return maxMessage }
func (*echoCaller) AwaitsRoom() bool             { return false }
func (*echoCaller) Confirmed() bool              { return true }

func (*echoCaller) Flush(now time.Time) (time.Time, *protocol.Fault) { return now.Add(time.Hour), nil }

// This is how every child starts on macOS.
func TestATemplateThatMustNotForkIsItsOwnChild(t *testing.T) {
	t.Cleanup(testkit.NoLeaks(t))
	p, ready, err := pool.Start(pool.Config{
		Settings:  pipe.Settings{Memory: 128 << 20, MaxMemory: 1 << 30, Seccomp: true, NoFork: true},
		MaxRecord: maxMessage + pipe.Slack, ForksPerTemplate: 100,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	if ready.PID != 0 {
		t.Errorf("the template forked, as process %d", ready.PID)
	}
	cfg := &execution.Config{Outbound: transit.NewBudget(1<<30, 0), Pool: p, MaxInFlight: 1, Bounds: pipe.Bounds{Response: maxMessage, Console: 1 << 10, Calls: 10}}
	run := func(code string, timeout time.Duration, memory int64) execution.Outcome {
		e := execution.New(cfg, testkit.Must(p.Await(t.Context()))(t))
		defer e.Close("its run has ended")
		return e.Run(t.Context(), execution.Step{
			Caller:  &echoCaller{packets: make(chan []byte, cfg.Bounds.Calls)},
			Limits:  protocol.Limits{Timeout: timeout, WallTimeout: testkit.Patience, Memory: memory},
			Program: &protocol.Program{Code: code, Providers: []protocol.Provider{{Name: "t", Tools: []string{"echo"}}}},
		})
	}

	for range 2 {
		const code = `const seen: string = typeof left; globalThis.left = 1; return [seen, new URL(await t.echo("http://a.test/b")).pathname]`
		if got := run(code, testkit.Patience, 128<<20); string(got.Value) != `["undefined","/b"]` {
			t.Errorf("got %s, %v", got.Value, got.Fault)
		}
	}
	if got := run("\nnull.x", testkit.Patience, 128<<20).Fault; got == nil || got.Code != protocol.ProgramError || got.Line != 2 {
		t.Errorf("a throw gave %v", got)
	}
	if got := run("for (;;);", 200*time.Millisecond, 128<<20).Fault; got == nil || got.Code != protocol.Timeout {
		t.Errorf("a loop gave %v", got)
	}
	if got := run("for (const a = []; ;) a.push({n: a.length})", testkit.Patience, 32<<20).Fault; got == nil || got.Code != protocol.MemoryLimit {
		t.Errorf("growth gave %v", got)
	}
	testkit.Until(t, "every child to be reaped", func() bool { return p.Size() == 0 })
}
