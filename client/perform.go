package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/hop"
	"github.com/paddock/paddock/protocol"
)

// maxErrorText bounds a tool's error message on its way to the program.
const maxErrorText = 16 << 10

// target is what a tool call names. Its methods run on the call's own goroutine.
type target struct {
	host     *host
	provider *Provider
	tool     *Tool
}

// run checks a call, performs it, and sets its answer and status.
func (t *target) run(ctx context.Context, c *call, m *protocol.Message) {
	ctx, end := t.startSpan(ctx)
	defer func() {
		if cause := recover(); cause != nil {
			c.fail(protocol.CallFailed, t.describe(fmt.Errorf("%s panicked: %v", t.name(), cause)))
		}
		end(c.status)
	}()
	if t.tool == nil {
		c.fail(protocol.CallRefused, t.describe(&ToolError{Code: "UNKNOWN_TOOL", Message: t.unknown(m)}))
		return
	}
	input, err := t.check(m.Value)
	if err != nil {
		c.fail(protocol.CallRefused, t.describe(t.invalidInput(err)))
		return
	}

	handler := func(ctx context.Context, input json.RawMessage) (any, error) {
		// Set first: the job's end cancels and then reads it, so one side always sees the other.
		if before := c.reached.Swap(true); t.host.ctx.Err() != nil {
			c.reached.Store(before)
			return nil, t.host.ctx.Err()
		}
		if t.tool.Handler == nil {
			return t.provider.Dispatch(ctx, t.tool.Name, input)
		}
		return t.tool.Handler(ctx, input)
	}
	var value any
	if intercept := t.host.client.cfg.Interceptor; intercept != nil {
		value, err = intercept(ctx, ToolCall{Provider: t.provider.Name, Tool: *t.tool, Input: input}, handler)
	} else {
		value, err = handler(ctx, input)
	}

	switch bad, isBadInput := err.(inputError); { //nolint:errorlint // Wrapped, it came from a handler that did run.
	case isBadInput:
		c.fail(protocol.CallRefused, t.describe(t.invalidInput(bad)))
	case err != nil && !c.reached.Load():
		c.fail(protocol.CallRefused, t.describe(err))
	case err != nil:
		c.fail(protocol.CallFailed, t.describe(err))
	default:
		t.succeed(c, value)
	}
}

func (t *target) name() string { return t.provider.Name + "." + format.Clip(t.tool.Name, 256) }

func (t *target) check(input []byte) ([]byte, error) {
	compiled, err := t.host.client.schemas.compile(t.tool.InputSchema)
	switch {
	case compiled != nil:
		return compiled.Check(input)
	case len(input) == 0:
		return nil, err
	case !json.Valid(input):
		return nil, errors.New("it is not JSON")
	}
	return input, err
}

func (t *target) invalidInput(cause error) error {
	return &ToolError{Code: "INVALID_INPUT", Message: fmt.Sprintf("invalid input for %s: %v", t.name(), cause)}
}

func (t *target) succeed(c *call, value any) {
	var answer protocol.Message
	var err error
	if answer.Value, answer.Binary = value.([]byte); !answer.Binary {
		answer.Value, err = marshal(value)
	}
	switch size := answer.Size(); {
	case err != nil:
		c.fail(protocol.CallFailed, t.describe(fmt.Errorf("%s ran, but its result cannot be encoded as JSON: %w", t.name(), err)))
	case size > t.host.bound:
		c.fail(protocol.CallFailed, &protocol.CallError{Message: protocol.TooLarge(t.name()+" ran, but its result", size, t.host.bound).Message, TooLarge: true})
	default:
		c.status, c.answer = protocol.CallOK, answer
	}
}

// describe turns an error into one that fits a message.
func (t *target) describe(err error) *protocol.CallError {
	limit := min(maxErrorText, t.host.bound/2)
	failure := &protocol.CallError{Message: format.Clip(err.Error(), limit)}
	if details, ok := errors.AsType[*ToolError](err); ok {
		failure.Code = format.Clip(details.Code, 128)
		if details.Data != nil {
			if failure.Data, err = marshal(details.Data); err != nil || len(failure.Data) > t.host.bound-limit-256 {
				failure.Data = nil
				failure.Message += " (the error's data is left out: it is too large, or not JSON)"
			}
		}
	}
	return failure
}

// marshal is json.Marshal without the escaping of HTML, which would count against the message bound.
func marshal(value any) ([]byte, error) {
	if raw, ok := value.(json.RawMessage); ok && json.Valid(raw) {
		return raw, nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// fetch performs one HTTP request through the caller's transport.
func (h *host) fetch(ctx context.Context, c *call, m *protocol.Message) {
	if h.transport == nil || m.HTTP == nil {
		c.fail(protocol.CallRefused, &protocol.CallError{Message: "fetch failed: outbound access is disabled, since the caller gave no Transport"})
		return
	}
	ctx, end := hop.StartSpan(ctx, h.client.tracer, m.HTTP)
	c.reached.Store(true)
	if c.status, c.answer = protocol.CallOK, hop.Do(ctx, h.transport, m, h.bound); c.answer.Error != nil {
		c.status = protocol.CallFailed
	}
	end(&c.answer)
}
