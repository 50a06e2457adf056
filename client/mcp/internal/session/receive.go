package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/internal/format"
)

// incoming is any message from a server.
type incoming struct {
	JSONRPC        string
	ID             json.RawMessage
	Method         string
	Params, Result json.RawMessage
	Error          *jsonrpc.Error
}

func (m *incoming) isCall() bool { return m.JSONRPC != "" && m.Method != "" }

func (m *incoming) isAnswer() bool {
	return m.JSONRPC != "" && m.Method == "" && (m.Result != nil || m.Error != nil)
}

// parseID returns zero for what is no id of ours. Some servers give a number back as text, or with a fraction.
func parseID(text []byte) int64 {
	id, _ := strconv.ParseFloat(strings.Trim(string(text), `"'`), 64)
	return int64(id)
}

var errUnreadable = errors.New("its answer cannot be read as JSON-RPC")

// receive takes what a server sent, and reports whether that held a message, or an answer that cannot
// be read. origin is the request on whose stream it came, if any.
func (s *Session) receive(text []byte, origin *request) bool {
	var m incoming
	switch err := json.Unmarshal(text, &m); {
	case err == nil && m.isCall() && m.ID != nil:
		s.onRequest(&m, origin)
	case err != nil || !s.take(&m, origin):
		return s.salvage(text, origin)
	}
	return true
}

// take takes an answer or a notification, and reports whether the message was one.
func (s *Session) take(m *incoming, origin *request) bool {
	switch id := parseID(m.ID); {
	case m.isCall() && m.ID == nil:
		s.onNotification(m)
	case !m.isAnswer():
		return false
	case id != 0 && m.Error == nil:
		s.resolve(id, m.Result, nil)
	case id != 0:
		s.resolve(id, nil, m.Error)
	case origin != nil && m.Error != nil:
		s.resolve(origin.id, nil, m.Error)
	case origin != nil:
		s.resolve(origin.id, nil, errUnreadable)
	case m.Error == nil || m.Error.Code != jsonrpc.CodeMethodNotFound: // which is how some answer a notification
		s.failSoon(s.calls(), errors.New("it sent an answer, and did not say to which request"))
	}
	return true
}

func (s *Session) onNotification(m *incoming) {
	var params struct {
		RequestID, ProgressToken json.RawMessage
		Progress
	}
	_ = json.Unmarshal(m.Params, &params) // What does not fit stays empty.
	s.mu.Lock()
	r, cancel := s.pending[parseID(params.ProgressToken)], s.serving[string(params.RequestID)]
	s.mu.Unlock()
	switch {
	case m.Method == "notifications/tools/list_changed", m.Method == "notifications/subscriptions/acknowledged":
		s.config.ToolsChanged() // A change may have come before the subscription.
	case m.Method == "notifications/progress" && r != nil && r.call != nil && r.call.Progress != nil:
		r.call.Progress(params.Progress)
	case m.Method == "notifications/cancelled" && cancel != nil:
		cancel()
	}
}

// maxServing bounds the server's own requests that are answered at once. Any more go unanswered.
const maxServing = 256

func (s *Session) onRequest(m *incoming, origin *request) {
	id := string(m.ID)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.serving) >= maxServing || s.serving[id] != nil {
		return
	}
	ctx, cancel := context.WithCancel(s.ctx)
	s.serving[id] = cancel
	go func() {
		defer cancel()
		answer := map[string]any{"jsonrpc": "2.0", "id": m.ID}
		if result, refusal := s.serve(ctx, m, origin); refusal != nil {
			answer["error"] = refusal
		} else {
			answer["result"] = result
		}
		if data, err := format.JSON(answer); err == nil && ctx.Err() == nil {
			_ = s.transport.send(ctx, outgoing{data: data}) // A server that has gone needs no answer.
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.serving, id)
	}()
}

func (s *Session) serve(ctx context.Context, m *incoming, origin *request) (any, *jsonrpc.Error) {
	switch m.Method {
	case "ping":
		return struct{}{}, nil
	case "elicitation/create":
		call, err := s.asking(origin)
		var answer *sdk.ElicitResult
		if err == nil {
			answer, err = call.elicit(ctx, m.Params)
		}
		if err != nil {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: err.Error()}
		}
		return answer, nil
	}
	return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "Paddock does not offer this method"}
}

// abandonedFor is how long a server is taken to work on a call that has been given up.
const abandonedFor = 10 * time.Minute

// asking returns the call that a question belongs to. Only a request's own stream says so. Otherwise it is taken
// to be the newest, provided that all are one user's: nobody may be shown a question that was meant for another.
func (s *Session) asking(origin *request) (*Call, error) {
	if origin != nil && origin.call != nil {
		return origin.call, nil
	}
	calls := s.calls()
	if len(calls) == 0 {
		return nil, errors.New("no call is in flight, so there is nobody to ask")
	}
	newest := slices.MaxFunc(calls, func(a, b *request) int { return cmp.Compare(a.id, b.id) }).call
	shared := slices.ContainsFunc(calls, func(r *request) bool { return r.call.User != newest.User })
	s.mu.Lock()
	defer s.mu.Unlock()
	for user, at := range s.abandoned {
		shared = shared || user != newest.User && time.Since(at) < abandonedFor
	}
	if shared {
		return nil, errors.New("calls of several users may be in flight, so it is unclear whom to ask")
	}
	return newest, nil
}

// calls returns the calls of tools that wait.
func (s *Session) calls() []*request {
	return slices.DeleteFunc(s.waiting(), func(r *request) bool { return r.call == nil })
}
