package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/client/mcp/internal/session"
)

// call returns a tool's whole result.
func (u *upstream) call(ctx context.Context, tool *session.Tool, input json.RawMessage) (json.RawMessage, error) {
	if input = bytes.TrimSpace(input); absent(input) {
		input = json.RawMessage("{}")
	}
	if input[0] != '{' {
		return nil, fmt.Errorf("%s takes one object of named arguments, such as {name: value}", tool.Name)
	}
	call := &session.Call{Tool: tool, Input: input}
	var talk *conversation
	if j := jobOf(ctx); j != nil {
		talk = j.talk
		j.relay(call, u.server.Name, host.CallOf(ctx))
	}
	l, release := u.acquire(ctx)
	defer release()
	for again := false; ; again = true {
		s, err := u.sessionFor(ctx, l)
		if err != nil {
			return nil, fmt.Errorf("MCP server %q cannot be reached: %w", u.server.Name, err)
		}
		if l.tellLoss(talk) {
			host.CallOf(ctx).Warn(u.lossWarning())
		}
		result, err := s.Call(ctx, call)
		if refusal := session.Refusal(err); refusal != nil {
			failure := &client.ToolError{Message: refusal.Message, Code: strconv.FormatInt(refusal.Code, 10)}
			if !absent(refusal.Data) {
				failure.Data = refusal.Data
			}
			return nil, failure
		}
		if err != nil && u.server.Command != "" && s.Err() != nil && u.ctx.Err() == nil {
			host.CallOf(ctx).Warn(fmt.Sprintf("the MCP server %q has stopped, and its state is gone; it is started again for the next program", u.server.Name))
		}
		switch {
		case err == nil:
			return result, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, client.ErrOutcomeUnknown):
			return nil, fmt.Errorf("MCP server %q failed, and %w", u.server.Name, err)
		case s.Err() == nil, again, u.server.Command != "":
			return nil, fmt.Errorf("MCP server %q failed: %w", u.server.Name, err)
		}
		// An HTTP server may forget a session. It has not acted on this call, so sending it again is safe.
	}
}

// sessionFor returns the session for a call. A run keeps the process that it first called, alive or dead and across
// any pause, since the program would otherwise go on as if that still had its state. Calls outside any run count as one.
func (u *upstream) sessionFor(ctx context.Context, l *link) (*session.Session, error) {
	id, _ := client.CallIDFromContext(ctx)
	if s := u.pins.find(id.RunID); s != nil && u.ctx.Err() == nil {
		return s, nil
	}
	s, err := l.open(ctx)
	if err != nil || u.server.Command == "" {
		return s, err
	}
	return u.pins.add(id.RunID, s), nil
}

func (u *upstream) lossWarning() string {
	if u.server.Command != "" {
		return fmt.Sprintf("the MCP server %q had stopped and was started again, so its state is gone: it remembers only what it had saved", u.server.Name)
	}
	return fmt.Sprintf("the session with the MCP server %q had ended and a new one was opened, so the state that it kept for the session is gone", u.server.Name)
}
