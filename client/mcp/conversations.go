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

// conversations gives each of a gateway's MCP sessions tools of its own, and closes them when it ends.
type conversations struct {
	mu      sync.Mutex
	open    map[*sdk.ServerSession]*codetool.Set
	closing sync.WaitGroup
}

func (c *conversations) of(session *sdk.ServerSession, pattern *codetool.Set) *codetool.Set {
	c.mu.Lock()
	defer c.mu.Unlock()
	if tools, ok := c.open[session]; ok {
		return tools
	}
	if c.open == nil {
		c.open = map[*sdk.ServerSession]*codetool.Set{}
	}
	tools := pattern.NewConversation()
	c.open[session] = tools
	c.closing.Go(func() {
		_ = session.Wait() // however it ends
		c.mu.Lock()
		delete(c.open, session)
		c.mu.Unlock()
		ctx, cancel := context.WithTimeout(context.Background(), releaseWait)
		defer cancel()
		_ = tools.Close(ctx)
	})
	return tools
}

// wait returns once every conversation has been closed. Their MCP sessions must have ended.
func (c *conversations) wait() { c.closing.Wait() }
