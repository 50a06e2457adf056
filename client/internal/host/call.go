package host

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// Call is a tool call or fetch that the caller performs.
//
// Its status follows what its actions did to the world, and not what the program
// was told: an interceptor can run the handler twice, or not at all, or replace its answer.
type Call struct {
	message.Call
	Number int

	ctx   context.Context
	abort context.CancelFunc
	began time.Time

	mu sync.Mutex
	// acting counts the actions in progress. The flags say how others have ended.
	acting                     int
	succeeded, unknown, failed bool
	// closed says that no action may start, because the call log would then be wrong.
	closed   bool
	warnings []string

	// These are set before the call is added to Host.ended.
	outcome Outcome
	status  protocol.CallStatus
	took    time.Duration
}

var errOver = errors.New("the call is over")

// Act runs an action that can have effects, such as a handler, and notes the status
// that it returns. If the call is over, Act runs nothing and returns an error.
func (c *Call) Act(action func() protocol.CallStatus) error {
	if err := c.begin(); err != nil {
		return err
	}
	status := protocol.CallFailed // if the action panics
	defer func() { c.end(status) }()
	status = action()
	return nil
}

func (c *Call) begin() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.ctx.Err(); err != nil {
		return err
	}
	if c.closed {
		return errOver
	}
	c.acting++
	return nil
}

func (c *Call) end(status protocol.CallStatus) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.acting--
	switch status {
	case protocol.CallOK:
		c.succeeded = true
	case protocol.CallUnknown:
		c.unknown = true
	case protocol.CallFailed:
		c.failed = true
	}
}

// Status returns what the call's status would be if it ended now with this outcome.
func (c *Call) Status(outcome Outcome) protocol.CallStatus {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.statusLocked(outcome)
}

// settle returns the status for the call log. Unless that allows for an effect, no action can start afterwards.
func (c *Call) settle(outcome Outcome) protocol.CallStatus {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := c.statusLocked(outcome)
	c.closed = status != protocol.CallOK && status != protocol.CallUnknown
	return status
}

func (c *Call) statusLocked(outcome Outcome) protocol.CallStatus {
	switch {
	case c.succeeded:
		return protocol.CallOK
	case c.unknown || c.acting > 0:
		return protocol.CallUnknown
	case outcome.Answer.Error == nil:
		return protocol.CallOK
	case c.failed:
		return protocol.CallFailed
	case c.ctx.Err() != nil:
		return protocol.CallNotStarted
	}
	return protocol.CallRefused
}

func (c *Call) finish(outcome Outcome, took time.Duration) {
	c.outcome, c.status, c.took = outcome, c.settle(outcome), took
	if c.abort != nil {
		c.abort()
	}
}

// Perform performs the call outside a [Host]. It reports to done even if the performer calls runtime.Goexit.
func (c *Call) Perform(ctx context.Context, perform Performer, done func(Outcome, protocol.CallStatus, time.Duration)) {
	c.ctx, c.began = ctx, time.Now()
	outcome := Unanswered
	defer func() { done(outcome, c.settle(outcome), time.Since(c.began)) }()
	outcome = perform(context.WithValue(ctx, callKey{}, c), c)
}
