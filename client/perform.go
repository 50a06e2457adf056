package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// maxErrorText bounds a tool's error message on its way to the program.
const maxErrorText = 16 << 10

// performer performs one job's calls with what its request granted. The job's goroutine
// fills it in before the first call. After that it is only read, by the calls' own goroutines.
type performer struct {
	client *Client
	runID  string

	tools          *toolbox
	interceptor    Interceptor
	transport      http.RoundTripper
	interceptFetch bool

	// bound is the job's message bound, and nodeSpan the traceparent of its node's span.
	bound    int
	nodeSpan string
}

// start takes the node's first message.
func (p *performer) start(started message.Started) {
	p.bound, p.nodeSpan = p.client.conn.jobBound(started), started.Trace
}

func (p *performer) perform(ctx context.Context, c *host.Call) host.Outcome {
	id := CallID{RunID: p.runID, Number: c.Number}
	ctx = context.WithValue(underNodeSpan(ctx, p.nodeSpan), callIDKey{}, id)
	if c.HTTP != nil {
		return p.fetch(ctx, c, id)
	}
	return p.callTool(ctx, c, id)
}

// callTool checks a tool call, and performs it.
func (p *performer) callTool(ctx context.Context, c *host.Call, id CallID) (outcome host.Outcome) {
	provider, tool := p.tools.find(c.Provider, c.Tool)
	ctx, span := p.client.telemetry.startTool(ctx, id, provider, tool)
	outcome = host.Unanswered
	defer func() { endTool(span, c, outcome) }()
	if tool == nil {
		return p.failure(&ToolError{Code: "UNKNOWN_TOOL", Message: p.tools.explainUnknown(c.Provider, c.Tool)})
	}
	name := provider.Name + "." + format.Clip(tool.Name, 256)
	defer p.catchPanic(name, &outcome)
	if fault := p.client.schemas.unchecked(tool); fault != "" {
		c.Warn("part of the input schema of " + name + " is not checked: " + fault)
	}
	input, err := p.client.schemas.check(ctx, tool, c.Value)
	if err != nil {
		return p.failure(invalidInput(name, err))
	}

	value, err := p.intercept(ctx, ToolCall{ID: id, Provider: provider.Name, Tool: *tool, Input: input},
		func(ctx context.Context, input json.RawMessage) (value any, err error) {
			over := c.Act(func() protocol.CallStatus {
				if tool.Handler == nil {
					value, err = provider.Dispatch(ctx, tool.Name, input)
				} else {
					value, err = tool.Handler(ctx, input)
				}
				return handlerStatus(ctx, err)
			})
			return value, cmp.Or(over, err)
		})
	switch {
	case isInputError(err):
		return p.failure(invalidInput(name, err))
	case err != nil:
		return p.failure(err)
	}
	var answer message.Answer
	answer.Value, answer.Binary = value.([]byte)
	if !answer.Binary {
		if answer.Value, err = marshal(value); err != nil {
			return p.failure(fmt.Errorf("%s ran, but its result cannot be encoded as JSON: %w", name, err))
		}
		answer.Value = p.client.schemas.result(ctx, tool, answer.Value, c.WantsRaw(tool.Name))
	}
	return host.Outcome{Answer: p.bounded(name, answer)}
}

// handlerStatus says what a handler's error means for the world.
func handlerStatus(ctx context.Context, err error) protocol.CallStatus {
	_, undelivered := err.(message.DeliveryError) //nolint:errorlint // Wrapped, it is another handler's failure.
	switch {
	case err == nil, undelivered:
		return protocol.CallOK
	case isInputError(err):
		return protocol.CallRefused
	case ctx.Err() != nil, errors.Is(err, ErrOutcomeUnknown):
		return protocol.CallUnknown
	}
	return protocol.CallFailed
}

func isInputError(err error) bool {
	_, is := err.(message.InputError) //nolint:errorlint // Wrapped, it came from a handler that did run.
	return is
}

func invalidInput(name string, cause error) error {
	return &ToolError{Code: "INVALID_INPUT", Message: fmt.Sprintf("invalid input for %s: %v", name, cause)}
}

// intercept passes a call through the client's interceptor, then the request's, and then to its handler.
func (p *performer) intercept(ctx context.Context, call ToolCall, handler Handler) (any, error) {
	for _, interceptor := range [...]Interceptor{p.interceptor, p.client.interceptor} {
		if next, call := handler, call; interceptor != nil {
			handler = func(ctx context.Context, input json.RawMessage) (any, error) {
				passed := call
				passed.Input = input
				return interceptor(ctx, passed, next)
			}
		}
	}
	return handler(ctx, call.Input)
}

// catchPanic, deferred, turns a panic into a failed call. The program gets its value, and only Go its stack.
func (p *performer) catchPanic(name string, outcome *host.Outcome) {
	if value := recover(); value != nil {
		cause := message.Recovered(value)
		*outcome = p.failure(fmt.Errorf("%s %w", name, cause))
		outcome.Panic = cause
	}
}

// bounded replaces an answer that does not fit a message with an error.
func (p *performer) bounded(name string, answer message.Answer) message.Answer {
	if size := answer.Size(); size > p.bound {
		return message.Answer{Error: &protocol.CallError{Message: protocol.TooLarge(name+" ran, but its result", size, p.bound).Message, TooLarge: true}}
	}
	return answer
}

// failure turns an error into an answer that fits a message.
func (p *performer) failure(err error) host.Outcome {
	limit := min(maxErrorText, p.bound/2)
	failure := &protocol.CallError{Message: format.Clip(err.Error(), limit)}
	if errors.Is(err, ErrOutcomeUnknown) {
		failure.Code = message.CodeOutcomeUnknown
	}
	if details, ok := errors.AsType[*ToolError](err); ok {
		failure.Code = cmp.Or(format.Clip(details.Code, 128), failure.Code)
		if details.Data != nil {
			failure.Data, err = marshal(details.Data)
			if err != nil || len(failure.Data) > p.bound-limit-256 {
				failure.Data = nil
				failure.Message += " (the error's data is left out: it is too large, or not JSON)"
			}
		}
	}
	return host.Outcome{Answer: message.Answer{Error: failure}}
}

// marshal is json.Marshal without the escaping of HTML, which would count against the message bound.
func marshal(value any) ([]byte, error) {
	if raw, ok := value.(json.RawMessage); ok && json.Valid(raw) {
		return raw, nil
	}
	return format.JSON(value)
}
