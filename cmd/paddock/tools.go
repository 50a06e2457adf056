package main

import (
	"slices"
	"time"

	"github.com/paddock/paddock/client/mcp"
	"github.com/paddock/paddock/cmd/paddock/internal/units"
)

// toolFlags name the MCP servers that are a program's providers.
type toolFlags struct {
	MCP        []string       `name:"mcp" sep:"none" placeholder:"FILE" help:"An mcpServers file; each server is a provider. May be repeated."`
	MCPTimeout units.Duration `name:"mcp-timeout" placeholder:"TIME" help:"How long an MCP server has to start. Default: 1min."`
}

func (f toolFlags) load() (mcp.Config, error) {
	config := mcp.Config{StartTimeout: time.Duration(f.MCPTimeout)}
	for _, path := range f.MCP {
		servers, err := mcp.LoadConfig(path)
		if err != nil {
			return config, usage(err)
		}
		for _, server := range servers {
			if slices.ContainsFunc(config.Servers, func(s mcp.Server) bool { return s.Name == server.Name }) {
				return config, usagef("%s: an earlier --mcp file also has a server named %q; rename one", path, server.Name)
			}
		}
		config.Servers = append(config.Servers, servers...)
	}
	return config, nil
}
