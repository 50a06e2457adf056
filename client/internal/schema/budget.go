package schema

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// What one check may cost.
const (
	baseSteps    = 200_000
	stepsPerByte = 16
	// maxWidthSteps bounds the further steps that a wide schema earns.
	maxWidthSteps = 50_000_000
	// maxDepth bounds the schemas being applied at once, and so the stack.
	maxDepth = 100_000

	// The time for patterns that need backtracking.
	baseMatchTime    = time.Second
	matchTimePerByte = time.Microsecond
)

// ErrUndecided marks a check that ran out of time. The same input may pass another time.
var ErrUndecided = errors.New("input was not checked to the end")

var errIntricate = errors.New("input is too intricate to check against the schema; send less, or less deeply nested, at a time")

// budget is what is left to one check.
type budget struct {
	done      <-chan struct{}
	steps     int
	matchTime time.Duration
	// stopped is why the check was given up. Once it is set, every verdict is void.
	stopped error
}

// newBudget is for a text of the given size, each byte of which may meet width schemas.
func newBudget(ctx context.Context, size, width int) budget {
	return budget{
		done:      ctx.Done(),
		steps:     baseSteps + stepsPerByte*size + min(width*size, maxWidthSteps),
		matchTime: baseMatchTime + matchTimePerByte*time.Duration(size),
	}
}

// spend reports whether the check may go on.
func (b *budget) spend(steps int) bool {
	if b.stopped != nil {
		return false
	}
	b.steps -= steps
	select {
	case <-b.done:
		b.stopped = fmt.Errorf("%w: the run ended", ErrUndecided)
	default:
		if b.steps < 0 {
			b.stopped = errIntricate
		}
	}
	return b.stopped == nil
}
