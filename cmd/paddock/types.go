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
	return `Example:

    paddock types --mcp mcp.json > tools.d.ts`
}

func (c *typesCommand) Run() error {
	if len(c.Tools.MCP) == 0 {
		return usagef("there are no tools to declare; name an mcpServers file with --mcp FILE")
	}
	servers, err := c.Tools.load()
	if err != nil {
		return err
	}
	var undo cleanup
	defer undo.run()
	providers, err := startTools(interruptible(), &undo, servers)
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
