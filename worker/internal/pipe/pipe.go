// Package pipe is what a node, its children and its helpers say to each other. All of it is
// records, whose first value names their kind. guest/js has the child's end of each.
//
// The node must treat every record from a child as hostile.
package pipe

import (
	"syscall"
	"time"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

const (
	// Version changes with every change to the records, since a node may be given a separate binary for its children.
	Version = 5
	// Credit bounds the bytes of calls that a child has sent and not had answered.
	// One call is allowed whatever its size.
	Credit = 16 << 20
	// Grace is how long calls in flight get to finish after the program returns.
	Grace = 2 * time.Second
	// Slack is how much a record may exceed the message bound.
	Slack = 512 << 10
	// LocateSignal interrupts a program that is running, and so does not read the record of [AppendLocate].
	LocateSignal = syscall.SIGUSR1

	maxFaultText = 16 << 10
)

// Job is a program to run, or else a handle to invoke.
type Job struct {
	Program *protocol.Program
	Durable *protocol.Durable
	Memory  int64
	Handle  int
	Args    []byte
	Bounds  Bounds
}

// Bounds are a job's budgets. The child keeps them in order to give good errors;
// the node checks them again.
type Bounds struct {
	Message, Response, Console, Calls, Handles int
}

// FaultText bounds each text of a fault, so that the whole fits one message.
func (b Bounds) FaultText() int { return min(maxFaultText, b.Message/4) }

// LogCost is what one console line spends of [Bounds.Console]. The floor bounds the number of lines.
func LogCost(text string) int { return max(len(text), 16) }

// AppendJob adds the record that starts a job.
func AppendJob(dst Output, job *Job) Output {
	b := job.Bounds
	values := []any{"invoke", b.Message, b.Response, b.Console, b.Calls, b.Handles, b.FaultText(), Credit, Grace.Milliseconds()}
	if job.Program == nil {
		return dst.add(append(values, job.Handle, Text(job.Args), hasLongDigitRun(job.Args))...)
	}
	// The child passes the program to its helper unread.
	values[0] = "run"
	values = append(values, job.Memory, protocol.Encode(nil, job.Program))
	if job.Durable != nil {
		values = append(values, job.Durable.Seed, milliseconds(job.Durable.Origin))
	}
	return dst.add(values...)
}

func milliseconds(microseconds int64) float64 { return float64(microseconds) / 1e3 }

// AppendAnswer adds the record that settles a call. The child reads it as one with any clock before it.
func AppendAnswer(dst Output, a message.Answer) Output {
	if c := a.Clock; c != nil {
		dst = dst.add("clock", milliseconds(c.Time), milliseconds(c.Busy), milliseconds(c.Waited))
	}
	switch {
	case a.Error != nil:
		return dst.add("error", a.ID, a.Error.Message, a.Error.Code, Text(a.Error.Data), a.Error.TooLarge)
	case a.HTTP != nil:
		values := []any{"response", a.ID, a.Value, a.HTTP.Status, a.HTTP.StatusText}
		for _, text := range a.HTTP.Headers {
			values = append(values, text)
		}
		return dst.add(values...)
	case a.Binary:
		return dst.add("bytes", a.ID, a.Value)
	}
	return dst.add("json", a.ID, Text(a.Value), hasLongDigitRun(a.Value))
}

// AppendLocate adds the record that asks where the program is.
func AppendLocate(dst Output) Output { return dst.add("locate") }
