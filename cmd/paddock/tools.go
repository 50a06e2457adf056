package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/mcp"
	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/cmd/paddock/internal/units"
	"github.com/paddock/paddock/protocol"
)

// toolFlags name a program's providers.
type toolFlags struct {
	MCP        []string       `name:"mcp" sep:"none" placeholder:"FILE" help:"An MCP host's file of servers, such as mcp.json; each is a provider. May be repeated."`
	MCPTimeout units.Duration `name:"mcp-timeout" placeholder:"TIME" help:"How long an MCP server has to start. Default: 1min."`
	OpenAPI    openAPIFlags   `embed:""`
}

// toolSources is what the flags name: MCP servers that are yet to be started, and REST APIs.
type toolSources struct {
	servers mcp.Config
	apis    []client.Provider
}

// load reads the files, and the documents of any further APIs. Their warnings go to logger.
func (f toolFlags) load(logger *slog.Logger, further ...openapi.Config) (tools toolSources, _ error) {
	apis, err := f.OpenAPI.configs()
	if err != nil {
		return tools, err
	}
	servers, problems, err := mcp.ReadConfig(f.MCP...)
	if err != nil {
		return tools, usage(err)
	}
	tools.servers = mcp.Config{Servers: servers, StartTimeout: time.Duration(f.MCPTimeout), Logger: logger}
	for _, api := range append(apis, further...) {
		provider, more, err := openapi.Load(context.Background(), api)
		if err != nil {
			return tools, usage(err)
		}
		tools.apis, problems = append(tools.apis, provider), append(problems, more...)
	}
	for _, problem := range problems {
		logger.Warn(problem)
	}
	return tools, nil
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

// start is for a command that runs one program.
func (t toolSources) start(ctx context.Context, undo *cleanup) ([]client.Provider, error) {
	connection, err := connectTools(ctx, undo, t.servers)
	if err != nil {
		return nil, err
	}
	return append(connection.Providers(), t.apis...), nil
}
