package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/mcp"
	"github.com/paddock/paddock/cmd/paddock/internal/units"
	"github.com/paddock/paddock/protocol"
)

// toolFlags name the MCP servers that are a program's providers.
type toolFlags struct {
	MCP        []string       `name:"mcp" sep:"none" placeholder:"FILE" help:"An MCP host's file of servers, such as mcp.json; each is a provider. May be repeated."`
	MCPTimeout units.Duration `name:"mcp-timeout" placeholder:"TIME" help:"How long an MCP server has to start. Default: 1min."`
}

func (f toolFlags) load() (mcp.Config, error) { return f.loadLogging(warnings()) }

// loadLogging is load for a command that has a log of its own, which gets the files' warnings.
func (f toolFlags) loadLogging(logger *slog.Logger) (mcp.Config, error) {
	servers, problems, err := mcp.ReadConfig(f.MCP...)
	if err != nil {
		return mcp.Config{}, usage(err)
	}
	for _, problem := range problems {
		logger.Warn(problem)
	}
	return mcp.Config{Servers: servers, StartTimeout: time.Duration(f.MCPTimeout), Logger: logger}, nil
}

func connectTools(ctx context.Context, undo *cleanup, config mcp.Config) (*mcp.Connection, error) {
	connection, err := mcp.Connect(ctx, config)
	switch {
	case err == nil:
		undo.add(connection.Close)
	case ctx.Err() != nil:
		err = protocol.Cancelled.Faultf("interrupted while the MCP servers were starting")
	}
	return connection, err
}

// startTools is connectTools for a command that runs one program.
func startTools(ctx context.Context, undo *cleanup, config mcp.Config) ([]client.Provider, error) {
	connection, err := connectTools(ctx, undo, config)
	if err != nil {
		return nil, err
	}
	return connection.Providers(), nil
}
