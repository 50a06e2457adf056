package durable

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable/internal/driver"
	"github.com/paddock/paddock/client/durable/internal/journal"
	"github.com/paddock/paddock/client/internal/bridge"
	"github.com/paddock/paddock/internal/ask"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// Request is a program to run durably. It cannot fetch natively, retain handles or be in a session.
//
// A tool's [client.Annotations] are trusted: a read-only or idempotent call may be repeated after a crash.
// OnEvent and the interceptors do not see what is replayed. A run keeps the input, the modules, the outbound
// mode and the globals that it started with, and its limits unless others are given.
type Request struct {
	client.Request
	// Ask marks calls that need approval: each is a glob over provider.tool, or "writes" for every tool that
	// is not read-only. A fetch is fetch.METHOD. Patterns are stored with the run, and later ones add to them.
	Ask []string
	// NeedsApproval, if set, marks further calls. It sees each before that starts, on the goroutine that
	// called Run. A run that has had such a policy cannot go on without one.
	NeedsApproval func(context.Context, client.ToolCall) bool
	// MaxWait, if set when the run starts, fails it once it has waited this long for a decision.
	MaxWait time.Duration
}

// Result is what a run has left behind so far, in this process and in others.
type Result struct {
	client.Result
	// State is how the run was left. It is empty if there is no such run.
	State State
	// Waiting has the calls that wait for a decision.
	Waiting []Call
}

// Run starts the run with this id, or continues it, or returns its stored outcome. It never starts a
// second: with another program or input, the id is an INVALID_REQUEST. While another process has the run, Run waits.
//
// The result is never nil. A run that waits for a decision returns [protocol.Paused], and holds nothing.
// When ctx ends, writes in flight get two seconds to finish, and the run is left [Interrupted].
func (r *Runner) Run(ctx context.Context, id string, request Request) (*Result, error) {
	s, fault := r.load(ctx, id)
	if fault != nil {
		return new(Result), fault
	}
	return r.run(ctx, s, request)
}

// Resume is [Runner.Run] for a run that exists. It takes the program from the journal, so Code and Input may be empty.
func (r *Runner) Resume(ctx context.Context, id string, request Request) (*Result, error) {
	s, fault := r.find(ctx, id)
	if fault != nil {
		return new(Result), fault
	}
	if request.Code == "" {
		request.Code, request.Modules = s.Run.Code, s.Run.Modules
	}
	if request.Input == nil && s.Run.Input != "" {
		request.Input = json.RawMessage(s.Run.Input)
	}
	return r.run(ctx, s, request)
}

func (r *Runner) run(ctx context.Context, s *stored, request Request) (*Result, error) {
	if request.Outbound == protocol.OutboundNative || request.RetainHandles || request.Session != "" {
		return new(Result), protocol.InvalidRequest.Faultf("a durable run cannot fetch natively, retain handles or be in a session, since none could be replayed; " +
			"use tools, an input, or the caller outbound mode")
	}
	if request.Input != nil {
		text, err := format.JSON(request.Input)
		if err != nil {
			return new(Result), protocol.InvalidRequest.Faultf("the input cannot be encoded as JSON: %v", err)
		}
		request.Input = json.RawMessage(journal.Text(text))
	}
	for {
		caller, renewed, fault := r.acquire(ctx, s, &request)
		if caller == nil {
			return s.result(nil), bridge.AsError(fault)
		}
		report := driver.Run(ctx, driver.Config{
			Caller: caller, State: &s.State, Writer: journal.NewWriter(ctx, s.journal, r.cfg.Lease, renewed),
			Retries: r.cfg.Retries, MaxJournal: r.cfg.MaxJournal, Missing: s.missing(request.Providers),
			NeedsApproval: request.NeedsApproval, OnEvent: request.OnEvent,
		})
		s.Renewed = time.Now()
		// A call may have been decided while the run was pausing.
		if report.Fault == nil || report.Fault.Code != protocol.Paused || !s.anyDecided() {
			r.sweepSometimes(ctx)
			result := s.result(report.Panics)
			if report.Fault != nil {
				result.Value = nil // the store may have failed at the very end
			}
			return result, bridge.AsError(report.Fault)
		}
	}
}

// acquire takes the run's lease, and says when it began to. Without a caller, the fault is the run's outcome.
func (r *Runner) acquire(ctx context.Context, s *stored, request *Request) (_ bridge.Caller, renewed time.Time, fault *protocol.Fault) {
	for fault == nil {
		if s.Run != nil {
			input, _ := request.Input.(json.RawMessage)
			if s.Run.Code != journal.Text(request.Code) || s.Run.Input != string(input) || !maps.Equal(s.Run.Modules, texts(request.Modules)) {
				id := s.id
				*s = stored{} // the result must not be taken for this program's
				return nil, renewed, protocol.InvalidRequest.Faultf("run %s exists, with another program or input; use a new id, or resume that run", id)
			}
			switch state, outcome := s.state(); {
			case state == Running, s.isBeingWritten():
				fault = s.await(ctx)
				continue
			case state == Waiting:
				return nil, renewed, driver.Paused(&s.State)
			case state == Succeeded, state == Failed && !s.mayRetryWith(request.Limits):
				return nil, renewed, outcome
			}
		}
		var caller bridge.Caller
		if caller, fault = r.bind(s, *request); fault != nil {
			break
		}
		var done bool
		renewed = time.Now()
		if done, fault = s.append(ctx, r.leaseRecords(s, caller.Program(), request)...); done && fault == nil {
			return caller, renewed, nil
		}
	}
	return nil, renewed, fault
}

// mayRetryWith reports whether a run hit a limit that may be another now. Calls and sizes are
// limited by the node, so only a replay can tell. The error of a call is in the journal for good.
func (s *stored) mayRetryWith(limits protocol.Limits) bool {
	fault := s.Release.Fault
	if s.Release.State != journal.Failed || fault == nil || !driver.HitLimit(fault.Code) || fault.Call != 0 {
		return false
	}
	return fault.Code == protocol.CallLimit || fault.Code == protocol.PayloadTooLarge || s.limits(limits) != s.Lease.Limits
}

// limits are those that are given, or else those that the run had.
func (s *stored) limits(given protocol.Limits) journal.Limits {
	had := cmp.Or(s.Lease, new(journal.Lease)).Limits
	return journal.Limits{Timeout: cmp.Or(given.Timeout, had.Timeout), WallTimeout: cmp.Or(given.WallTimeout, had.WallTimeout), Memory: cmp.Or(given.Memory, had.Memory)}
}

func newPatterns(s *stored, request *Request) []string {
	return slices.DeleteFunc(slices.Clone(request.Ask), func(pattern string) bool { return slices.Contains(s.Ask, pattern) })
}

func texts(modules map[string]string) map[string]string {
	kept := make(map[string]string, len(modules))
	for name, text := range modules {
		kept[journal.Text(name)] = journal.Text(text)
	}
	return kept
}

// bind checks that a request can take the run further, and gives it the program as the journal has that.
func (r *Runner) bind(s *stored, request Request) (bridge.Caller, *protocol.Fault) {
	switch {
	case r.client == nil:
		return nil, protocol.InvalidRequest.Faultf("this runner has no client, so it cannot run programs").
			WithOperator("give durable.New a client")
	case s.journal.Size() >= r.cfg.MaxJournal:
		return nil, driver.Full(s.id, r.cfg.MaxJournal)
	case s.Policy && request.NeedsApproval == nil:
		return nil, protocol.InvalidRequest.Faultf("run %s has an approval policy", s.id).
			WithOperator("resume it from the application that has its NeedsApproval function")
	case request.MaxWait < 0:
		return nil, protocol.InvalidRequest.Faultf("MaxWait is %s, and must be positive, or zero for none", request.MaxWait)
	}
	request.Code, request.Modules = journal.Text(request.Code), texts(request.Modules)
	if s.Run != nil {
		if request.Outbound = s.Run.Outbound; request.Outbound != protocol.OutboundCaller {
			request.Transport = nil
		}
	}
	caller, fault := bridge.Open(r.client, request.Request)
	if fault != nil {
		return nil, fault
	}
	program := caller.Program()
	if fault := ask.Check(newPatterns(s, &request), program, dispatchers(request.Providers)); fault != nil || s.Run == nil {
		return caller, fault
	}
	var declared []protocol.Provider
	for _, p := range s.Run.Providers {
		if !slices.ContainsFunc(request.Providers, func(given client.Provider) bool { return given.Name == p.Name }) {
			return nil, protocol.InvalidRequest.Faultf("run %s needs the provider %q", s.id, p.Name).
				WithOperator("resume it with the providers (--mcp, --openapi) that it started with")
		}
		declared = append(declared, protocol.Provider(p))
	}
	program.Providers = declared
	return caller, nil
}

// missing returns the tools that the run started with, and that these providers lack.
func (s *stored) missing(providers []client.Provider) map[[2]string]bool {
	tools := map[[2]string]bool{}
	for _, p := range s.Run.Providers {
		for _, tool := range p.Tools {
			tools[[2]string{p.Name, tool}] = true
		}
	}
	for _, p := range providers {
		for _, tool := range p.Tools {
			delete(tools, [2]string{p.Name, tool.Name})
		}
	}
	return tools
}

func dispatchers(providers []client.Provider) (names []string) {
	for _, p := range providers {
		if p.Dispatch != nil {
			names = append(names, p.Name)
		}
	}
	return names
}

func (r *Runner) leaseRecords(s *stored, program *protocol.Program, request *Request) []journal.Record {
	lease := &journal.Lease{
		Owner: rand.Text(), Duration: r.cfg.Lease, Limits: s.limits(request.Limits), Ask: newPatterns(s, request), Policy: request.NeedsApproval != nil,
	}
	if len(s.Sent)+len(s.Numbered)+len(s.Outcomes)+len(s.Logs) == 0 {
		lease.Origin = time.Now().UnixMicro()
	}
	if s.Run != nil {
		return []journal.Record{{Lease: lease}}
	}
	run := &journal.Run{
		RunID: bridge.NewRunID(), ID: s.id, Seed: make([]byte, 32),
		Code: program.Code, Modules: program.Modules, Input: string(program.Input), Outbound: program.Outbound, Retention: r.cfg.Retention, MaxWait: request.MaxWait,
	}
	_, _ = rand.Read(run.Seed) // it never fails
	for _, p := range program.Providers {
		run.Providers = append(run.Providers, journal.Provider(p))
	}
	return []journal.Record{{Run: run}, {Lease: lease}}
}

func (s *stored) result(panics map[int]*client.PanicError) *Result {
	result := new(Result)
	if s.Run == nil || s.Lease == nil {
		return result
	}
	result.State, _ = s.state()
	result.RunID, result.Value, result.Logs, result.Waiting = s.Run.RunID, s.value(), s.logs(), s.waiting()
	for _, c := range s.Numbered {
		entry := driver.Entry(c)
		entry.Panic = panics[c.Number]
		result.Calls = append(result.Calls, entry)
	}
	return result
}
