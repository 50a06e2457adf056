package main

import (
	"fmt"

	"github.com/paddock/paddock/client/typescript"
	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
)

type typesCommand struct {
	Tools toolFlags `embed:""`
}

func (*typesCommand) Help() string {
	return `Examples:

    paddock types --mcp mcp.json > tools.d.ts
    paddock types --openapi pets=openapi.yaml --openapi-include pets=tag:store`
}

func (c *typesCommand) Run() error {
	if len(c.Tools.MCP)+len(c.Tools.OpenAPI.Documents) == 0 {
		return usagef("there are no tools to declare; name an mcpServers file with --mcp FILE, or an OpenAPI document with --openapi NAME=FILE")
	}
	tools, err := c.Tools.load(warnings())
	if err != nil {
		return err
	}
	var undo cleanup
	defer undo.run()
	providers, err := tools.start(interruptible(), &undo)
	if err != nil {
		return err
	}
	declarations, err := typescript.Declarations(providers...)
	if err != nil {
		return err
	}
	_, err = fmt.Print(terminal.Escape(declarations))
	return err
}
