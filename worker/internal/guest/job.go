package guest

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/guest/native"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/source"
)

// programOrigin names the program's script in stack traces. js/errors.js knows it too.
const programOrigin = "program"

// Conn is the child's end of the pipe.
type Conn interface {
	Write(*pipe.Frame) error
	// Read returns nil if no frame has begun by the deadline. A zero deadline means none.
	Read(deadline time.Time) (*pipe.Frame, error)
}

// job is one run or invocation.
type job struct {
	*Runtime
	outbox
	bounds pipe.Bounds

	framesRead int
	alarm      time.Time
	callsMade  int
	logged     int
	// lastCallAtWake is the id of the last call made before the program last waited.
	lastCallAtWake int
	// body is the binary part of the answer being delivered.
	body []byte

	found    map[string]int // handles in the result being written
	result   *message.Result
	graceEnd time.Time
}

// Do performs a job and writes its frames to conn. An error means that the
// pipe or the engine is of no further use; a program's failure is not one.
func (r *Runtime) Do(spec *pipe.Job, conn Conn) error {
	j := &job{Runtime: r, outbox: outbox{conn: conn, open: map[int]openCall{}}, bounds: spec.Bounds, framesRead: 1, lastCallAtWake: r.lastCall}
	r.job = j
	handlesBefore := r.handles
	var err error
	if spec.Program != nil {
		err = j.start(spec.Program)
	} else {
		err = j.invoke(spec.Handle, spec.Args)
	}
	if err := j.absorb(err); err != nil {
		return err
	}
	for !j.over() {
		if err := j.absorb(j.turn()); err != nil {
			return err
		}
	}
	if err := j.absorb(j.js.endJob.Call()); err != nil {
		return err
	}
	if j.result == nil {
		j.fail(protocol.ProgramError.Faultf("the program awaits a promise that nothing can settle: no tool call, fetch or timer is pending"))
	}
	if j.failed() {
		r.handles = handlesBefore // nobody learns the ids of the rest
	}
	return j.finish()
}

func (j *job) start(program *protocol.Program) error {
	j.started, j.outbound = time.Now(), cmp.Or(program.Outbound, protocol.OutboundDisabled)
	j.providers = program.Providers
	var script *engine.Script
	var err error
	j.program, err = source.Prepare(source.Input{Code: program.Code, Modules: program.Modules, Retain: program.Retain},
		func(text string) *source.Error {
			compiled, err := j.isolate.Compile(text, programOrigin, nil)
			if e := (*engine.Exception)(nil); errors.As(err, &e) {
				return &source.Error{Name: e.Name, Message: e.Message, Position: source.Position{Line: e.Line, Column: e.Column}}
			} else if err != nil {
				return &source.Error{Name: "SyntaxError", Message: err.Error()}
			}
			script = compiled
			return nil
		})
	if e := (*source.Error)(nil); errors.As(err, &e) {
		j.fail(programError(e.Name, e.Message, e.Position))
		return nil
	} else if err != nil {
		return err
	}
	entry, err := script.Run()
	if err != nil {
		return err
	}
	return j.js.start.Call(entry, j.providers.names(), program.Retain)
}

func (j *job) invoke(handle int, args []byte) error {
	if handle < 1 || handle > j.handles {
		j.fail(protocol.InvalidRequest.Faultf("this execution has no handle %d; its handles are 1 to %d", handle, j.handles))
		return nil
	}
	text, marked := markBigIntegers(args, j.mark)
	return j.js.invoke.Call(handle, cmp.Or(text, "[]"), marked, j.handles)
}

// absorb turns an exception that escaped the core into the program's fault: only tampering gets one there.
func (j *job) absorb(err error) error {
	if e := (*engine.Exception)(nil); errors.As(err, &e) {
		j.fail(programError(e.Name, e.Message, source.Position{}))
		return j.err
	}
	return cmp.Or(err, j.err)
}

func (j *job) failed() bool { return j.result != nil && j.result.Fault != nil }

func (j *job) over() bool {
	if j.result == nil {
		return len(j.open) == 0 && j.alarm.IsZero()
	}
	return j.failed() || len(j.open) == 0 || time.Now().After(j.graceEnd)
}

// turn waits for answers or a timer, and runs the code that they wake.
func (j *job) turn() error {
	deadline := j.alarm
	if j.result != nil {
		deadline = j.graceEnd // timers are dropped once the program has returned
	}
	var waits pipe.Frame
	if deadline.IsZero() {
		waits.Idle = j.framesRead
	} else if sleep := time.Until(deadline); sleep > 0 {
		waits.Idle, waits.Sleep = j.framesRead, sleep
	}
	j.flush(waits)
	frame, err := j.conn.Read(deadline)
	if err != nil {
		return err
	}
	if frame != nil {
		j.framesRead++
		if frame.Locate {
			return j.js.locate.Call()
		}
		for _, m := range frame.Messages {
			answer, _ := m.(message.Answer)
			if err := j.deliver(answer); err != nil || j.failed() {
				return err
			}
		}
	}
	if j.result == nil && !j.alarm.IsZero() && !time.Now().Before(j.alarm) {
		j.alarm, j.lastCallAtWake = time.Time{}, j.lastCall
		return j.js.fireTimer.Call()
	}
	return nil
}

func (j *job) setAlarm(set bool, ms float64) {
	const never = float64(1000 * time.Hour / time.Millisecond)
	j.alarm = time.Time{}
	if set {
		j.alarm = j.started.Add(time.Duration(min(ms, j.sinceStartMS()+never) * float64(time.Millisecond)))
	}
}

func (r *Runtime) sinceStartMS() float64 { return float64(time.Since(r.started).Microseconds()) / 1000 }

func (j *job) keepHandle(pointer string, id int) error {
	if id > j.bounds.Handles || len(j.found) >= j.bounds.Handles {
		fault := protocol.PayloadTooLarge.Faultf("the execution would have more than %d handles; return fewer functions, or raise --max-handles", j.bounds.Handles)
		j.fail(fault)
		return &native.Error{Name: "RangeError", Message: fault.Message}
	}
	if j.found == nil {
		j.found = map[string]int{}
	}
	j.found[pointer] = id
	j.handles = max(j.handles, id)
	return nil
}

func (j *job) succeed(text string) {
	if j.result != nil {
		return
	}
	result := message.Result{Value: unmarkNumbers(cmp.Or(text, "null"), j.mark), Handles: j.found}
	switch size := result.Size(); {
	case size > j.bounds.Response && j.bounds.Response < j.bounds.Message:
		j.fail(protocol.PayloadTooLarge.Faultf("the result is %s, over the response limit of %s; return less, or raise --max-response",
			format.Size(int64(size)), format.Size(int64(j.bounds.Response))))
	case size > j.bounds.Message:
		j.fail(protocol.TooLarge("the result", size, j.bounds.Message))
	default:
		j.result, j.graceEnd = &result, time.Now().Add(pipe.Grace)
		j.unsentResult = j.result
	}
}

// fail records the job's first fault, which overrides a result.
func (j *job) fail(fault *protocol.Fault) { j.failAfter(0, fault) }

// failAfter is fail for the uncaught error of the call with this id.
func (j *job) failAfter(call int, fault *protocol.Fault) {
	if j.failed() {
		return
	}
	if limit := j.bounds.FaultText(); len(fault.Message) > limit {
		note := fmt.Sprintf(" (truncated from %d bytes)", len(fault.Message))
		fault.Message = format.Clip(fault.Message, limit-len(note)) + note
	}
	fault.Name = format.Clip(fault.Name, 128)
	fault.Module = format.Clip(fault.Module, j.bounds.FaultText())
	fault.Stack = format.Clip(fault.Stack, j.bounds.FaultText())
	j.result = &message.Result{Fault: fault, FailedCall: call}
	j.unsentResult = j.result
}
