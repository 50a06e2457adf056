package mcp

import (
	"context"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client/codetool"
)

// releaseWait bounds the wait for a node to release a session. One that it misses expires.
const releaseWait = 2 * time.Second

// conversation is one MCP session of a tenant. The calls that have no session id, as on stdio, are one conversation too.
type conversation struct {
	// tools hold its Paddock session, if the gateway is stateful.
	tools *codetool.Set
	began time.Time
	// ctx ends when its MCP session is to be closed, which must not wait for a question that nobody will answer.
	ctx context.Context
	end context.CancelFunc
	// heard has the time of the last loss of each link's state that it was told of.
	heard sync.Map
}

// hear reports whether the loss of a server's state at that time is news.
func (c *conversation) hear(l *link, lost time.Time) bool {
	last, _ := c.heard.Swap(l, lost)
	return lost.After(c.began) && last != any(lost)
}

// conversation returns that of an MCP session. It is released when the session ends.
func (t *tenant) conversation(session *sdk.ServerSession, tools *codetool.Set) *conversation {
	id := session.ID()
	t.mu.Lock()
	c, known := t.conversations[id]
	if !known {
		c = &conversation{tools: tools.NewConversation(), began: time.Now()}
		c.ctx, c.end = context.WithCancel(context.Background())
		t.conversations[id] = c
	}
	t.mu.Unlock()
	if known {
		return c
	}
	t.spawn(func() {
		if id == "" {
			<-t.ctx.Done()
		} else {
			_ = session.Wait() // however it ends
		}
		t.mu.Lock()
		delete(t.conversations, id)
		t.mu.Unlock()
		ctx, cancel := context.WithTimeout(context.Background(), releaseWait)
		defer cancel()
		_ = c.tools.Close(ctx)
	})
	return c
}

// withdrawQuestions is for an MCP session that is about to be closed.
func (t *tenant) withdrawQuestions(session string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.conversations[session]; c != nil && session != "" {
		c.end()
	}
}
