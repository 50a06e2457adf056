package execution

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/hop"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/worker/internal/transit"
)

// maxLargeResponses bounds the responses of one job that hold the node's room, which a stalled server would keep from other jobs.
const maxLargeResponses = 8

// fetcher performs a step's native fetches. Its methods run on the step's
// goroutine, and each fetch has one of its own.
type fetcher struct {
	cfg   *Config
	runID string
	bound int

	running  map[int]nativeFetch
	outcomes chan hop.Outcome
	// finished holds the responses that the child has yet to read.
	finished []*responseRoom
	turns    chan struct{}
}

// responseRoom holds a large body, once it is that response's turn.
type responseRoom struct {
	*transit.Reservation
	turns   chan struct{}
	hasTurn bool
}

func (r *responseRoom) grow(ctx context.Context, bytes int) error {
	if !r.hasTurn {
		select {
		case r.turns <- struct{}{}:
			r.hasTurn = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return r.Grow(ctx, bytes)
}

func (r *responseRoom) release() {
	if r.Release(); r.hasTurn {
		<-r.turns
	}
}

type nativeFetch struct {
	cancel   context.CancelFunc
	record   message.Record
	began    time.Time
	response *responseRoom
}

func newFetcher(cfg *Config, runID string, bound int) *fetcher {
	return &fetcher{
		cfg: cfg, runID: runID, bound: bound, running: map[int]nativeFetch{},
		outcomes: make(chan hop.Outcome), turns: make(chan struct{}, maxLargeResponses),
	}
}

// busy may be called on nil.
func (f *fetcher) busy() bool { return f != nil && len(f.running) > 0 }

// awaitsRoom may be called on nil.
func (f *fetcher) awaitsRoom() bool {
	return f != nil && slices.ContainsFunc(slices.Collect(maps.Values(f.running)), func(fetch nativeFetch) bool { return !fetch.response.Granted() })
}

// start sends a fetch, and returns its announcement. Its outcome must be received and passed to finish.
// request holds a large body.
func (f *fetcher) start(ctx context.Context, call message.Call, request *transit.Reservation) message.Pending {
	// Only abort cancels it, so that a program never takes its step's end for a failed fetch.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	record := call.Record("")
	record.ID = call.ID
	response := &responseRoom{Reservation: f.cfg.Inbound.New(), turns: f.turns}
	f.running[call.ID] = nativeFetch{cancel: cancel, record: record, began: time.Now(), response: response}
	go func() {
		ctx, end := hop.StartSpan(ctx, f.cfg.Tracer, f.runID, call.HTTP)
		outcome := hop.Do(ctx, f.cfg.Transport, call, f.bound, func(bytes int) error {
			request.Release() // nothing may hold room in one direction while it waits in the other
			return response.grow(ctx, bytes)
		})
		request.Release()
		f.outcomes <- outcome
		end(outcome) // last, since an exporter may block
	}()
	return message.Pending(record)
}

// finish returns a fetch's entry in the call log.
func (f *fetcher) finish(outcome hop.Outcome) message.Record {
	fetch := f.running[outcome.Answer.ID]
	delete(f.running, outcome.Answer.ID)
	fetch.cancel()
	f.finished = append(f.finished, fetch.response)
	record := fetch.record
	record.Status, record.HTTPStatus, record.Elapsed = outcome.Status, outcome.HTTPStatus, time.Since(fetch.began)
	if failure := outcome.Answer.Error; failure != nil {
		record.Error, record.ErrorCode = format.Clip(failure.Message, 256), failure.Code
	}
	return record
}

// releaseFinished may be called on nil.
func (f *fetcher) releaseFinished() {
	if f == nil {
		return
	}
	for _, response := range f.finished {
		response.release()
	}
	f.finished = nil
}

func (f *fetcher) abort(id int) { f.running[id].cancel() }

func (f *fetcher) abortAll() {
	for _, fetch := range f.running {
		fetch.cancel()
	}
}
