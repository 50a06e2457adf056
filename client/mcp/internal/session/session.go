// Package session is the client's side of one session with an MCP server.
//
// It keeps three promises that go-sdk's client cannot: a result stays the text that the server
// sent, an unreadable answer fails one call and not the session, and every failure says whether
// the request may have reached the server.
package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
)

// Session is safe for concurrent use.
type Session struct {
	// Instructions is what the server says of itself.
	Instructions string

	config    Config
	transport transport
	// meta goes with every request under a protocol without a handshake, and is otherwise nil.
	meta     map[string]any
	hasTools bool
	// ctx ends, with the cause, when the session takes no more requests.
	ctx    context.Context
	retire context.CancelCauseFunc
	// notices counts the cancellations that are being sent.
	notices atomic.Int32

	mu      sync.Mutex
	version string
	lastID  int64
	pending map[int64]*request
	// abandoned has, by user, when a call was last given up. The server may still be at work on it.
	abandoned map[any]time.Time
	// serving has the server's own requests that are being answered, by id.
	serving map[string]context.CancelFunc
}

type transport interface {
	// send writes a message. It may stay to read the answer to a request.
	send(ctx context.Context, m outgoing) error
	// stateful reports whether the server may keep anything for the session.
	stateful() bool
	close()
}

// outgoing is an encoded message. Its method is empty if it is an answer, and its request nil unless it wants one.
type outgoing struct {
	data    []byte
	method  string
	request *request
}

type request struct {
	id int64
	// call is nil unless the request calls a tool.
	call *Call
	// reached says that the server may have acted on the request.
	reached atomic.Bool
	// settled ends once result or err is set.
	settled context.Context
	settle  context.CancelFunc
	result  json.RawMessage
	err     error
}

// firstID keeps our ids apart from the server's own, which it may echo in a log line.
const firstID = 1_000_000

// ErrClosed is the cause of a session that [Session.Close] ended.
var ErrClosed = errors.New("the connection has been closed")

// Err returns why the session takes no more requests, or nil.
func (s *Session) Err() error { return context.Cause(s.ctx) }

// Failure is [Session.Err] with the end of the server's stderr.
func (s *Session) Failure() error { return s.withOutput(s.Err()) }

// Stateful reports whether anything that the server keeps may be lost with the session.
func (s *Session) Stateful() bool { return s.transport.stateful() }

// Close ends the session, and returns once its process is gone. Calls in flight fail.
func (s *Session) Close() {
	for patience := 50; s.notices.Load() > 0 && patience > 0; patience-- {
		time.Sleep(10 * time.Millisecond)
	}
	s.end(ErrClosed)
	s.transport.close()
}

// end retires the session, and fails the requests that wait.
func (s *Session) end(cause error) {
	s.retire(cause)
	for _, r := range s.waiting() {
		s.resolve(r.id, nil, cause)
	}
}

func (s *Session) waiting() []*request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.pending))
}

// resolve settles a request, unless it is settled already, and reports whether it did.
func (s *Session) resolve(id int64, result json.RawMessage, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.pending[id]
	if r != nil {
		delete(s.pending, id)
		if r.result, r.err = result, err; err != nil && Refusal(err) == nil && r.call != nil {
			s.abandoned[r.call.User] = time.Now()
		}
		r.settle()
	}
	return r != nil
}

func (s *Session) newRequest(call *Call) *request {
	r := &request{call: call}
	r.settled, r.settle = context.WithCancel(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	r.id, s.pending[s.lastID] = s.lastID, r
	return r
}

// request returns a result, or the server's own error as a *jsonrpc.Error. Any other
// failure of a call that may have reached the server wraps [message.ErrOutcomeUnknown].
func (s *Session) request(ctx context.Context, method string, params map[string]any, call *Call) (json.RawMessage, error) {
	r := s.newRequest(call)
	data, err := format.JSON(map[string]any{"jsonrpc": "2.0", "id": r.id, "method": method, "params": s.withMeta(params, r)})
	if err = errors.Join(err, s.Err(), ctx.Err()); err == nil {
		err = s.transport.send(ctx, outgoing{data, method, r})
	}
	if err != nil && ctx.Err() == nil {
		s.resolve(r.id, nil, err)
	}
	select {
	case <-r.settled.Done():
	case <-ctx.Done():
		if s.resolve(r.id, nil, context.Cause(ctx)) && r.reached.Load() && method != "initialize" {
			s.cancelAtServer(ctx, r.id)
		}
	}
	if r.err != nil && Refusal(r.err) == nil && call != nil && r.reached.Load() {
		return nil, fmt.Errorf("%w: %w", message.ErrOutcomeUnknown, r.err)
	}
	return r.result, r.err
}

// Refusal returns the error that the server itself answered with, if err is one.
func Refusal(err error) *jsonrpc.Error {
	refusal, _ := errors.AsType[*jsonrpc.Error](err)
	return refusal
}

func (s *Session) cancelAtServer(ctx context.Context, id int64) {
	s.notices.Add(1)
	go func() {
		defer s.notices.Add(-1)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = s.notify(ctx, "notifications/cancelled", map[string]any{"requestId": id}) // The call has been given up either way.
	}()
}

func (s *Session) notify(ctx context.Context, method string, params map[string]any) error {
	data, err := format.JSON(map[string]any{"jsonrpc": "2.0", "method": method, "params": params})
	if err != nil {
		return err
	}
	return s.transport.send(ctx, outgoing{data: data, method: method})
}

// statusError is an HTTP status that turns a message down.
type statusError int

func (e statusError) Error() string {
	text := fmt.Sprintf("it answered %d %s", int(e), http.StatusText(int(e)))
	if e == http.StatusUnauthorized || e == http.StatusForbidden {
		text += `; check the credentials in its "headers"`
	}
	return text
}
