package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/client/mcp"
	"github.com/paddock/paddock/cmd/paddock/internal/units"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

type mcpCommand struct {
	HTTP address `name:"http" placeholder:"HOST:PORT" help:"Serve streamable HTTP on this address, in place of stdio. Without --token-file, it must be on loopback."`
	// TokenFile has a variable of its own, so that the nodes' tokens in a shared environment do not open a gateway.
	TokenFile       string     `env:"PADDOCK_MCP_TOKEN_FILE" placeholder:"FILE" help:"Accept only hosts whose bearer token is in this file. Needs --http."`
	MaxDeclarations units.Size `placeholder:"SIZE" help:"Declarations in the description of execute; beyond it, the model searches. Default: 24KiB."`
	MaxOutput       units.Size `placeholder:"SIZE" help:"The text of one outcome. Default: 24KiB."`

	Stateful bool `help:"Give each conversation a session, so that a program finds the variables of the earlier ones."`
	Durable  bool `group:"durable" env:"-" help:"Run every program durably, so that it can wait for approval and outlive a crash. --ask implies it, unless --stateful or --outbound native rules it out."`

	Modules  moduleFlags   `embed:""`
	Tools    toolFlags     `embed:""`
	Journal  durableFlags  `embed:"" group:"durable"`
	Executor executorFlags `embed:""`
	Log      logFlags      `embed:"" group:"service"`
}

func (*mcpCommand) Help() string {
	return `The host gets three tools: execute runs a program that can call every server in the --mcp file and every --openapi, ` +
		`and search and describe find their tools. Programs run on a node in this process, unless --server or --context names a fleet.

Examples:

    paddock mcp --mcp servers.json
    paddock mcp --mcp servers.json --ask writes
    paddock mcp --mcp servers.json --stateful --module stats.js=lib/stats.js
    paddock mcp --openapi crm=openapi.yaml --openapi-header 'crm=Authorization: Bearer ${CRM_TOKEN}'
    paddock mcp --mcp servers.json --http 127.0.0.1:8931
    paddock mcp --mcp servers.json --http 0.0.0.0:8931 --token-file hosts.txt`
}

func (c *mcpCommand) Run(parsed *kong.Context) error {
	logger := c.Log.logger()
	tools, err := c.Tools.load(logger)
	modules, modulesErr := c.Modules.load()
	if err := cmp.Or(c.check(parsed), c.Executor.checkPlacement(parsed), err, modulesErr); err != nil {
		return err
	}
	var authorize worker.Authorizer
	if c.TokenFile != "" {
		if authorize, err = worker.TokenFile(c.TokenFile); err != nil {
			return usage(err)
		}
	} else if c.HTTP != "" && os.Getenv("PADDOCK_TOKEN_FILE") != "" {
		logger.Warn("PADDOCK_TOKEN_FILE is for nodes, so hosts need no token; to require one, give --token-file")
	}
	var undo cleanup
	defer undo.run()
	listener, err := c.listen()
	if err != nil {
		return err
	}
	ctx := interruptible()
	caller, err := c.Executor.open(ctx, &undo, logger, nil)
	if err != nil {
		return err
	}
	config := codetool.Config{
		Request:  client.Request{Providers: tools.apis, Modules: moduleTexts(modules), Limits: c.Executor.Limits.limits(), Outbound: c.Executor.Outbound},
		Stateful: c.Stateful, MaxDeclarations: int(c.MaxDeclarations), MaxOutput: int(c.MaxOutput),
	}
	if config.Durable, err = c.durably(ctx, &undo, caller, logger); err != nil {
		return err
	}
	described := describeFleet(ctx, caller, &config, logger)
	in, servers := io.Reader(os.Stdin), tools.servers
	servers.KeepTrying, servers.Elicitation = true, true
	if listener == nil {
		in, servers.Elicitation = peekAtHost(in)
	}
	connection, err := connectTools(ctx, &undo, servers)
	if described(); err != nil {
		return err
	}
	gateway, err := mcp.NewGateway(caller, config)
	if err != nil {
		return usage(err)
	}
	gateway.Servers, gateway.Ask, gateway.Authorize, gateway.Logger = connection, c.Journal.Ask, authorize, logger
	if len(gateway.Ask) > 0 && c.Executor.Outbound == protocol.OutboundNative {
		logger.Warn("--ask covers tools only: the node performs fetches without asking")
	}
	if listener == nil {
		logger.Info("mcp serving on stdio")
		err = gateway.ServeStdio(ctx, in, os.Stdout)
	} else {
		logger.Info("mcp listening", "url", "http://"+listener.Addr().String()+"/mcp")
		err = gateway.Serve(ctx, listener)
	}
	if errors.Is(err, protocol.InvalidRequest) {
		return usage(err)
	}
	return logFailure(logger, err)
}

func (c *mcpCommand) check(parsed *kong.Context) error {
	// A host that cannot ask needs a run that can wait.
	c.Durable = c.Durable || len(c.Journal.Ask) > 0 && !c.Stateful && c.Executor.Outbound != protocol.OutboundNative
	switch {
	case c.TokenFile != "" && c.HTTP == "":
		return usagef("--token-file needs --http: a host on stdio has no token to give")
	case c.Durable && c.Stateful:
		return usagef("--stateful and --durable exclude each other, since a session's variables could not be replayed; choose one")
	case c.Durable:
		return nil
	}
	return c.Journal.checkUnused(parsed)
}

// durably returns nil unless runs are durable.
func (c *mcpCommand) durably(ctx context.Context, undo *cleanup, caller *client.Client, logger *slog.Logger) (*codetool.Durable, error) {
	if !c.Durable {
		return nil, nil
	}
	config, err := c.Journal.Runner.open(ctx, undo, c.Executor.Caller, logger)
	if err != nil {
		return nil, err
	}
	runner, err := durable.New(caller, config)
	return &codetool.Durable{Runner: runner, MaxWait: time.Duration(c.Journal.MaxWait), Scope: "mcp"}, err
}

// describeFleet fills in what the model is told of the nodes. Asking them takes a moment, so it goes on until wait is called.
func describeFleet(ctx context.Context, caller *client.Client, config *codetool.Config, logger *slog.Logger) (wait func()) {
	var asking sync.WaitGroup
	asking.Go(func() { config.Packages, _ = caller.Packages(ctx) }) // It fails as Nodes does.
	asking.Go(func() {
		var err error
		if config.Nodes, err = caller.Nodes(ctx); err != nil {
			logger.Warn("no node described itself, so the model is told of no packages, and of the usual limits", "cause", err)
		}
	})
	return asking.Wait
}

// listen returns nil for stdio. It comes first, so that a bad address starts nothing.
func (c *mcpCommand) listen() (net.Listener, error) {
	if c.HTTP == "" {
		return nil, nil
	}
	if host, _, _ := net.SplitHostPort(string(c.HTTP)); c.TokenFile == "" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, usagef("--http must be on loopback, such as 127.0.0.1:8931, or have a --token-file: whoever reaches it can use your tools")
	}
	listener, err := net.Listen("tcp", string(c.HTTP))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --http", err)
	}
	return listener, nil
}
