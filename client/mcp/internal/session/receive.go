package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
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

func (m *incoming) isAnswer() bool {
	return m.JSONRPC != "" && m.Method == "" && (m.Result != nil || m.Error != nil)
}

// parseID returns zero for what is no id of ours. Some servers give a number back as text, or with a fraction.
func parseID(text []byte) int64 {
	id, _ := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	return int64(id)
}

var errUnreadable = errors.New("its answer cannot be read as JSON-RPC")

// receive takes what a server sent, and reports whether that was a message. origin is the request on whose stream it came, if any.
func (s *Session) receive(text []byte, origin *request) bool {
	var m incoming
	switch err := json.Unmarshal(text, &m); {
	case err == nil && m.isAnswer():
		s.onAnswer(&m, origin)
	case err == nil && m.JSONRPC != "" && m.Method != "" && m.ID != nil:
		s.onRequest(&m, origin)
	case err == nil && m.JSONRPC != "" && m.Method != "":
		s.onNotification(&m)
	default:
		s.onGarbled(text, origin)
		return false
	}
	return true
}

func (s *Session) onAnswer(m *incoming, origin *request) {
	id := parseID(m.ID)
	switch {
	case m.Error == nil:
		s.resolve(id, m.Result, nil)
	case id != 0:
		s.resolve(id, nil, m.Error)
	case origin != nil:
		s.resolve(origin.id, nil, m.Error)
	case m.Error.Code == jsonrpc.CodeParseError:
		s.failSoon(s.waiting(), errors.New("it could not read a request, and did not say which"))
	}
}

// onGarbled finds the request, if any, that an unreadable text answers.
func (s *Session) onGarbled(text []byte, origin *request) {
	start := answerStart.FindIndex(text)
	if start == nil {
		return
	}
	// A server that prints to its standard output may do so on the line of an answer.
	var m incoming
	text = text[start[0]:]
	if json.NewDecoder(bytes.NewReader(text)).Decode(&m) == nil && m.isAnswer() {
		s.onAnswer(&m, origin)
		return
	}
	keys := topLevel(text)
	_, isCall := keys["method"]
	_, isMessage := keys["jsonrpc"]
	_, isResult := keys["result"]
	id, hasID := keys["id"]
	switch {
	case isCall, !isMessage && !isResult:
	case origin != nil:
		s.resolve(origin.id, nil, errUnreadable)
	case hasID:
		s.failSoon([]*request{{id: parseID(id)}}, errUnreadable)
	case isMessage || start[0] == 0 && !json.Valid(text):
		s.failSoon(s.waiting(), errUnreadable)
	}
}

// failSoon fails requests after a moment, since the text may have been only a log line ahead of the real answer.
func (s *Session) failSoon(requests []*request, cause error) {
	time.AfterFunc(200*time.Millisecond, func() {
		for _, r := range requests {
			s.resolve(r.id, nil, cause)
		}
	})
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

// asking returns the call that a question belongs to. Only a request's own stream says so. Otherwise it is taken
// to be the newest, provided that all are one user's: nobody may be shown a question that was meant for another.
func (s *Session) asking(origin *request) (*Call, error) {
	if origin != nil && origin.call != nil {
		return origin.call, nil
	}
	var newest *request
	for _, r := range s.waiting() {
		switch {
		case r.call == nil:
		case newest != nil && newest.call.User != r.call.User:
			return nil, errors.New("calls of several users are in flight, so it is unclear whom to ask")
		case newest == nil || r.id > newest.id:
			newest = r
		}
	}
	if newest == nil {
		return nil, errors.New("no call is in flight, so there is nobody to ask")
	}
	return newest.call, nil
}
