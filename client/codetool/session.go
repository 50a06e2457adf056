package codetool

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/bridge"
	"github.com/paddock/paddock/protocol"
)

const restartNote = "[the session had ended, so the variables of earlier programs are gone; this program ran in a new session]"

// conversation runs one conversation's programs in one session, and in a new one when that has ended.
type conversation struct {
	executor Executor
	// id holds the session's id, or "" before there is one. Whoever has taken it out has the turn.
	id chan string
	// lost says that a session has ended, and the model has not been told.
	lost bool
}

func newConversation(executor Executor, session string) *conversation {
	c := &conversation{executor: executor, id: make(chan string, 1)}
	if session == client.NewSession {
		session = ""
	}
	c.id <- session
	return c
}

func (c *conversation) execute(ctx context.Context, request client.Request, budget int) Outcome {
	var id string
	select {
	case id = <-c.id:
	case <-ctx.Done():
		return outcomeOf(request, nil, bridge.CancelledBy(ctx), budget)
	}
	defer func() { c.id <- id }()

	request.Session = cmp.Or(id, client.NewSession)
	result, err := c.executor.Execute(ctx, request)
	if id != "" && errors.Is(err, protocol.ExecutionNotFound) { // nothing ran
		c.lost, id, request.Session = true, "", client.NewSession
		result, err = c.executor.Execute(ctx, request)
	}
	had, note := id, ""
	if id = cmp.Or(result, new(client.Result)).ExecutionID; c.lost && id != "" {
		note = restartNote
	}
	// A fault says so itself when it ends the session, but the answer to a call that was given up reaches nobody.
	c.lost = c.lost && note == "" || ctx.Err() != nil && (note != "" || had != "" && id == "")
	if note != "" {
		result.Logs = slices.Insert(result.Logs, 0, client.Log{Level: "warn", Text: note})
	}
	return outcomeOf(request, result, err, budget)
}

func (c *conversation) close(ctx context.Context) error {
	releaser, can := c.executor.(interface {
		Release(ctx context.Context, executionID string) error
	})
	select {
	case id := <-c.id:
		c.lost = c.lost || id != ""
		c.id <- ""
		if id == "" || !can {
			return nil
		}
		if err := releaser.Release(ctx, id); !errors.Is(err, protocol.ExecutionNotFound) {
			return err
		}
		return nil
	case <-ctx.Done():
		return bridge.CancelledBy(ctx)
	}
}
