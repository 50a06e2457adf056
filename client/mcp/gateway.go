package mcp

import (
	"context"
	"log/slog"
	"sync"

	"github.com/paddock/paddock/client/codetool"
)

// Gateway is an MCP server that gives a host code mode: the tools execute,
// search and describe, in front of any number of providers. With durable runs, it adds resume.
// With [codetool.Config.Stateful], each MCP session is one conversation.
//
// Its fields are optional. Set them before it serves.
type Gateway struct {
	// Servers adds its providers to those of the configuration, and the gateway follows their changes.
	Servers *Connection
	// Ask marks calls that need a person's approval: each is a glob over provider.tool, or "writes" for every
	// tool that is not read-only. The person is asked through the host, if that offers elicitation.
	// Otherwise a durable run pauses, and in any other run the call is denied.
	Ask []string
	// Authorize returns the identity of a bearer token, and makes [Gateway.Serve] require one. Each identity
	// has conversations and durable runs of its own, and the gateway keeps tools for each until it stops.
	Authorize func(ctx context.Context, token string) (identity string, err error)
	// Logger is told of runs that wait, and of what only an operator can mend. Default: none.
	Logger *slog.Logger

	executor codetool.Executor
	config   codetool.Config
	// matched holds the patterns of Ask that have matched a tool at some time.
	matched sync.Map
}

// NewGateway returns a gateway whose programs run on executor, as config says.
func NewGateway(executor codetool.Executor, config codetool.Config) (*Gateway, error) {
	if _, err := codetool.New(executor, config); err != nil {
		return nil, err
	}
	return &Gateway{executor: executor, config: config}, nil
}
