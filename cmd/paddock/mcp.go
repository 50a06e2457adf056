package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/client/mcp"
	"github.com/paddock/paddock/client/typescript"
	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
	"github.com/paddock/paddock/cmd/paddock/internal/units"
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

type mcpCommand struct {
	HTTP            address    `name:"http" placeholder:"HOST:PORT" help:"Serve streamable HTTP on this loopback address, in place of stdio."`
	MaxDeclarations units.Size `placeholder:"SIZE" help:"Declarations in the description of execute; beyond it, the model searches. Default: 24KiB."`
	MaxOutput       units.Size `placeholder:"SIZE" help:"The text of one outcome. Default: 24KiB."`

	Stateful bool `help:"Give each conversation a session, so that a program finds the variables of the earlier ones."`
	Durable  bool `group:"durable" env:"-" help:"Run every program durably, so that it can wait for approval and outlive a crash."`

	Tools    toolFlags     `embed:""`
	Journal  durableFlags  `embed:"" group:"durable"`
	Executor executorFlags `embed:""`
	Log      logFlags      `embed:"" group:"service"`
}

func (*mcpCommand) Help() string {
	return `The host gets three tools: execute runs a program that can call every server in the --mcp file, ` +
		`and search and describe find their tools. Programs run on a node in this process, unless --server or --context names a fleet.

Examples:

    paddock mcp --mcp servers.json
    paddock mcp --mcp servers.json --stateful
    paddock mcp --mcp servers.json --durable --ask writes
    paddock mcp --mcp servers.json --http 127.0.0.1:8931`
}

func (c *mcpCommand) Run(parsed *kong.Context) error {
	servers, err := c.Tools.load()
	if err := cmp.Or(c.checkDurable(parsed), c.Executor.checkPlacement(parsed), err); err != nil {
		return err
	}
	var undo cleanup
	defer undo.run()
	listener, err := c.listen()
	if err != nil {
		return err
	}
	ctx, logger := interruptible(), c.Log.logger()
	caller, err := c.Executor.open(ctx, &undo, logger, nil)
	if err != nil {
		return err
	}
	providers, err := startTools(ctx, &undo, servers)
	if err != nil {
		return err
	}
	var durably *codetool.Durable
	if c.Durable {
		if durably, err = c.durably(ctx, &undo, caller, providers, logger); err != nil {
			return err
		}
	}
	var packages []string
	if c.Executor.Caller.NATS.Remote() || c.Executor.Node.Packages != "" {
		if packages, err = caller.Packages(ctx); err != nil {
			logger.Warn("no node said which packages it has, so the model is told of none", "cause", err)
		}
	}
	gateway, err := mcp.NewGateway(caller, codetool.Config{
		Packages:        packages,
		Durable:         durably,
		Stateful:        c.Stateful,
		Request:         client.Request{Providers: providers, Limits: c.Executor.Limits.limits(), Outbound: c.Executor.Outbound},
		MaxDeclarations: int(c.MaxDeclarations),
		MaxOutput:       int(c.MaxOutput),
	})
	if err != nil {
		return usage(err)
	}
	for i, provider := range providers {
		logger.Info("MCP server ready", "server", servers.Servers[i].Name, "provider", provider.Name, "tools", len(provider.Tools))
	}
	if listener == nil {
		logger.Info("mcp serving on stdio")
		return logFailure(logger, gateway.ServeStdio(ctx, os.Stdin, os.Stdout))
	}
	logger.Info("mcp listening", "url", "http://"+listener.Addr().String()+"/mcp")
	return logFailure(logger, gateway.Serve(ctx, listener))
}

func (c *mcpCommand) checkDurable(parsed *kong.Context) error {
	switch {
	case c.Durable && c.Stateful:
		return usagef("--stateful and --durable exclude each other, since a session's variables could not be replayed; choose one")
	case c.Durable:
		return nil
	case len(c.Journal.Ask) > 0:
		return usagef("--ask needs --durable here, since the host has the terminal; a run then waits for `paddock runs approve`")
	}
	return c.Journal.checkUnused(parsed)
}

func (c *mcpCommand) durably(ctx context.Context, undo *cleanup, caller *client.Client, providers []client.Provider, logger *slog.Logger) (*codetool.Durable, error) {
	if err := checkAsk(c.Journal.Ask, providers); err != nil {
		return nil, usage(err)
	}
	config, err := c.Journal.open(ctx, undo, c.Executor.Caller, logger)
	if err != nil {
		return nil, err
	}
	runner, err := durable.New(caller, config)
	return &codetool.Durable{Runner: runner, Ask: c.Journal.Ask, MaxWait: time.Duration(c.Journal.MaxWait), Scope: "mcp"}, err
}

// listen returns nil for stdio. It comes first, so that a bad address starts nothing.
func (c *mcpCommand) listen() (net.Listener, error) {
	if c.HTTP == "" {
		return nil, nil
	}
	if host, _, _ := net.SplitHostPort(string(c.HTTP)); host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, usagef("--http must be on loopback, such as 127.0.0.1:8931: it asks for no credential, and whoever reaches it can use your tools")
	}
	listener, err := net.Listen("tcp", string(c.HTTP))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --http", err)
	}
	return listener, nil
}
