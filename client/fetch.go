package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/internal/hop"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// fetch performs one HTTP request through the caller's transport.
func (p *performer) fetch(ctx context.Context, c *host.Call, id CallID) host.Outcome {
	switch {
	case p.transport == nil:
		return p.failure(errors.New("fetch failed: outbound access is disabled, since the caller gave no Transport"))
	case p.interceptFetch:
		return p.interceptedFetch(ctx, c, id)
	}
	return p.send(ctx, c, c.Call)
}

func (p *performer) send(ctx context.Context, c *host.Call, request message.Call) host.Outcome {
	var sent hop.Outcome
	if over := c.Act(func() protocol.CallStatus {
		ctx, end := hop.StartSpan(ctx, p.client.telemetry.tracer, p.runID, request.HTTP)
		sent = hop.Do(ctx, p.transport, request, p.bound, nil)
		end(sent)
		return sent.Status
	}); over != nil {
		return p.failure(over)
	}
	return host.Outcome{Answer: sent.Answer, HTTPStatus: sent.HTTPStatus, Panic: sent.Panic}
}

// httpJSON is a request or a response as an interceptor sees it.
type httpJSON struct {
	protocol.HTTP
	Body []byte `json:"body,omitempty"`
}

// interceptedFetch shows a fetch to the interceptors as a call of a tool whose input is the request.
func (p *performer) interceptedFetch(ctx context.Context, c *host.Call, id CallID) (outcome host.Outcome) {
	// An interceptor may call next more than once, and on any goroutine.
	var last atomic.Pointer[host.Outcome]
	defer func() {
		if sent := last.Load(); sent != nil {
			outcome.HTTPStatus, outcome.Panic = sent.HTTPStatus, cmp.Or(outcome.Panic, sent.Panic)
		}
	}()
	defer p.catchPanic("fetch", &outcome)

	value, err := p.intercept(ctx, fetchAsCall(c.Call, id), func(ctx context.Context, input json.RawMessage) (any, error) {
		var request httpJSON
		if err := json.Unmarshal(input, &request); err != nil {
			return nil, fmt.Errorf("fetch failed: an interceptor passed on a malformed request: %w", err)
		}
		sent := p.send(ctx, c, message.Call{HTTP: &request.HTTP, Value: request.Body})
		last.Store(&sent)
		if sent.Answer.Error != nil {
			return nil, fetchError{sent.Answer.Error}
		}
		response, err := marshal(httpJSON{*sent.Answer.HTTP, sent.Answer.Value})
		return json.RawMessage(response), err
	})
	if failed, ok := err.(fetchError); ok { //nolint:errorlint // Wrapped, it has a new message.
		return host.Outcome{Answer: message.Answer{Error: failed.CallError}}
	} else if err != nil {
		return p.failure(err)
	}
	var response httpJSON
	if text, err := marshal(value); err != nil || json.Unmarshal(text, &response) != nil || response.Status < 200 || response.Status > 999 {
		return p.failure(errors.New("fetch failed: an interceptor returned something other than a response with a status"))
	}
	return host.Outcome{Answer: p.bounded("fetch", message.Answer{HTTP: &response.HTTP, Value: response.Body}), HTTPStatus: response.Status}
}

func fetchAsCall(c message.Call, id CallID) ToolCall {
	input, _ := marshal(httpJSON{*c.HTTP, c.Value}) // strings and bytes always encode
	return ToolCall{ID: id, Provider: "fetch", Tool: Tool{Name: c.HTTP.Method, Annotations: annotateMethod(c.HTTP.Method)}, Input: input}
}

// fetchError is a failed fetch on its way back through the interceptors.
type fetchError struct{ *protocol.CallError }

func (e fetchError) Is(target error) bool {
	return target == ErrOutcomeUnknown && e.Code == message.CodeOutcomeUnknown
}

func annotateMethod(method string) Annotations {
	safe := hop.IsSafe(method)
	return Annotations{
		ReadOnly: safe, Destructive: !safe, OpenWorld: true,
		Idempotent: safe || slices.Contains([]string{http.MethodPut, http.MethodDelete}, method),
	}
}
