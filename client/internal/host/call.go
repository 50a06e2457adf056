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
	// barred says that the call has been reported to have had no effect, so no action may start.
	barred bool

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
	if c.barred {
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

// Status returns the call's status, given whether the program is left without a
// value. Once it has said that nothing was done, nothing can be.
func (c *Call) Status(noValue bool) protocol.CallStatus {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.succeeded:
		return protocol.CallOK
	case c.unknown || c.acting > 0:
		return protocol.CallUnknown
	case !noValue:
		return protocol.CallOK
	case c.failed:
		return protocol.CallFailed
	}
	c.barred = true
	if c.ctx.Err() != nil {
		return protocol.CallNotStarted
	}
	return protocol.CallRefused
}

func (c *Call) finish(outcome Outcome) {
	c.outcome = outcome
	c.status = c.Status(outcome.Answer.Error != nil)
	c.took = time.Since(c.began)
	if c.abort != nil {
		c.abort()
	}
}
