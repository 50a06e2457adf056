package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/report"
	"github.com/paddock/paddock/cmd/paddock/internal/rpc"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// This file has what a run asks of the peer, and what it tells the peer.

type callParams struct {
	Request  json.RawMessage `json:"request"`
	Provider string          `json:"provider"`
	Tool     string          `json:"tool"`
	ReadOnly bool            `json:"readOnly"`
	RunID    string          `json:"runId"`
	Number   int             `json:"number"`
	Key      string          `json:"key"`
	Input    json.RawMessage `json:"input,omitempty"`
}

func (s *server) ask(ctx context.Context, method string, call client.ToolCall) (json.RawMessage, error) {
	return s.conn.Ask(ctx, method, callParams{
		originOf(ctx).id, call.Provider, call.Tool.Name, call.Tool.Annotations.ReadOnly, call.ID.RunID, call.ID.Number, call.ID.Key(), call.Input,
	})
}

// handler has the peer perform a tool's calls.
func (s *server) handler(provider string, tool client.Tool) client.Handler {
	return func(ctx context.Context, input json.RawMessage) (any, error) {
		id, _ := client.CallIDFromContext(ctx)
		result, err := s.ask(ctx, "call", client.ToolCall{ID: id, Provider: provider, Tool: tool, Input: input})
		undelivered := func(why string) error {
			return message.DeliveryError{Err: fmt.Errorf("%s.%s ran, but %s", provider, tool.Name, why)}
		}
		failure, answered := errors.AsType[*rpc.Error](err)
		switch {
		case answered:
			switch thrown, status := toolError(failure); status {
			case protocol.CallOK:
				return nil, undelivered("its result cannot be sent: " + failure.Message)
			case protocol.CallRefused:
				return nil, message.InputError{Err: thrown}
			case protocol.CallFailed, "":
				return nil, thrown
			default:
				return nil, fmt.Errorf("%w (%w)", thrown, client.ErrOutcomeUnknown)
			}
		case errors.Is(err, rpc.ErrTooDeep):
			return nil, fmt.Errorf("the tool's answer cannot be read, since %w (%w)", err, client.ErrOutcomeUnknown)
		case err != nil && ctx.Err() != nil:
			return nil, err
		case err != nil: // nothing was sent
			return nil, message.InputError{Err: err}
		}
		var answer struct {
			Value json.RawMessage
			Bytes []byte
		}
		switch {
		case json.Unmarshal(result, &answer) != nil || (answer.Value == nil) == (answer.Bytes == nil):
			return nil, undelivered(`its answer is neither {"value": JSON} nor {"bytes": BASE64}`)
		case answer.Bytes != nil:
			return answer.Bytes, nil
		}
		return answer.Value, nil
	}
}

// toolError reads the peer's error. Details that cannot be read leave it unknown what the handler did.
func toolError(failure *rpc.Error) (*client.ToolError, protocol.CallStatus) {
	var details struct {
		Status protocol.CallStatus
		// Code is any JSON, since an error's code is often a number.
		Code, Data json.RawMessage
	}
	if failure.Data != nil && json.Unmarshal(failure.Data, &details) != nil {
		details.Status = protocol.CallUnknown
	}
	thrown := &client.ToolError{Message: failure.Message}
	if json.Unmarshal(details.Code, &thrown.Code) != nil {
		thrown.Code = string(details.Code)
	}
	if details.Data != nil && string(details.Data) != "null" {
		thrown.Data = details.Data
	}
	return thrown, details.Status
}

func (s *server) beforeCall(ctx context.Context, call client.ToolCall, next client.Handler) (any, error) {
	request := originOf(ctx).ctx
	asking, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(request, stop)()
	_, err := s.ask(asking, "beforeCall", call)
	if request.Err() != nil {
		// A cancelled durable run lets its writes finish, but this one has not begun. An earlier error would be recorded as its outcome.
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if failure, answered := errors.AsType[*rpc.Error](err); answered {
		err, _ = toolError(failure)
	}
	if err != nil {
		return nil, err
	}
	return next(ctx, call.Input)
}

// needsApproval lets only a plain no through.
func (s *server) needsApproval(ctx context.Context, call client.ToolCall) bool {
	result, _ := s.ask(ctx, "needsApproval", call)
	return string(result) != "false"
}

// events returns the OnEvent of the request that ctx belongs to, or nil if it wants none.
func (s *server) events(ctx context.Context, p common) func(client.Event) {
	if !p.Events {
		return nil
	}
	return func(event client.Event) {
		params := map[string]any{"request": originOf(ctx).id, "runId": event.RunID}
		switch {
		case event.Log != nil:
			params["log"] = report.Log(*event.Log)
		case event.CallStarted != nil:
			params["callStarted"] = report.NewCall(*event.CallStarted)
		default:
			params["callEnded"] = report.NewCall(*event.CallEnded)
		}
		s.conn.Notify("event", params)
	}
}
