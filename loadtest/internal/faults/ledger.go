package faults

import (
	"errors"
	"fmt"
	"sync"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/loadtest/internal/workload"
	"github.com/paddock/paddock/protocol"
)

// steps is how many calls the program makes.
const steps = 4

// answer is what a request's handler returns for a step. The program returns their sum.
func answer(request, step int) int { return request*steps + step }

// ledger records what happened to each request, apart from anything that the client reports.
type ledger struct {
	mu      sync.Mutex
	entries []entry
}

type entry struct {
	handled  [steps]int
	outcomes int
	// stray counts calls that reached this request's handler and were not its own.
	stray  int
	err    error
	value  []byte
	logged int
}

// handle records that a request's handler ran, for a call that claims to be this step of that request.
func (l *ledger) handle(request, claimed, step int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := &l.entries[request]; claimed == request && step >= 0 && step < steps {
		e.handled[step]++
	} else {
		e.stray++
	}
}

func (l *ledger) settle(request int, result *client.Result, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := &l.entries[request]
	e.outcomes++
	e.err, e.value, e.logged = err, result.Value, len(result.Calls)
}

// Account is the ledger's summary.
type Account struct {
	Requests int            `json:"requests"`
	OK       int            `json:"ok"`
	Faults   map[string]int `json:"faults"`
	Handlers int            `json:"handlerRuns"`
	// Unknown counts the durable runs that wait for the outcome of a call.
	Unknown int `json:"unknown,omitempty"`
	// The rest must be zero.
	NoOutcome    int `json:"noOutcome"`
	ManyOutcomes int `json:"manyOutcomes"`
	Wrong        int `json:"wrong"`
	HandledTwice int `json:"handledTwice"`
	// Violations describes the first few.
	Violations []string `json:"violations"`
}

func (a *Account) violation(count *int, request int, what any) {
	if *count++; len(a.Violations) < 10 {
		a.Violations = append(a.Violations, fmt.Sprintf("request %d: %v", request, what))
	}
}

func (a *Account) countHandlers(request int, e entry) {
	for step, times := range e.handled {
		if a.Handlers += times; times > 1 {
			a.violation(&a.HandledTwice, request, fmt.Sprintf("the handler of call %d ran %d times", step, times))
		}
	}
}

func (l *ledger) audit() Account {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := Account{Requests: len(l.entries), Faults: map[string]int{}, Violations: []string{}}
	for request, e := range l.entries {
		a.countHandlers(request, e)
		switch wrong := e.wrong(request); {
		case e.outcomes == 0:
			a.violation(&a.NoOutcome, request, "it had no outcome")
		case e.outcomes > 1:
			a.violation(&a.ManyOutcomes, request, fmt.Sprintf("it had %d outcomes", e.outcomes))
		case wrong != nil:
			a.violation(&a.Wrong, request, wrong)
		case e.err == nil:
			a.OK++
		default:
			fault, _ := errors.AsType[*protocol.Fault](e.err)
			a.Faults[string(fault.Code)]++
		}
	}
	return a
}

// wrong says how an outcome misstates what happened, if it does.
func (e entry) wrong(request int) error {
	handled, want := 0, 0
	for step, times := range e.handled {
		handled, want = handled+min(times, 1), want+answer(request, step)
	}
	fault, isFault := errors.AsType[*protocol.Fault](e.err)
	switch {
	case e.stray > 0:
		return errors.New("its handler was given another request's call")
	case e.logged < handled:
		return fmt.Errorf("%d handlers ran, and the call log has %d", handled, e.logged)
	case e.err == nil && handled < steps:
		return fmt.Errorf("it succeeded after %d of its %d calls", handled, steps)
	case e.err == nil:
		return workload.Expect(e.value, want)
	case !isFault:
		return fmt.Errorf("its error is no fault: %w", e.err)
	case fault.Code == protocol.WorkerCrashed, fault.Code == protocol.WorkerLost:
		return nil
	case fault.Code != protocol.NoWorkers && fault.Code != protocol.QueueOverflow:
		return fmt.Errorf("no kill explains %w", fault)
	case handled > 0:
		return fmt.Errorf("%w says that nothing ran, and %d handlers did", fault.Code, handled)
	}
	return nil
}
