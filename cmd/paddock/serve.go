package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/cmd/paddock/internal/rpc"
	"github.com/paddock/paddock/cmd/paddock/internal/serve"
	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/worker"
)

type serveCommand struct {
	Tools    toolFlags     `embed:""`
	Runner   runnerFlags   `embed:"" group:"durable"`
	Executor executorFlags `embed:""`
}

func (*serveCommand) Help() string {
	return `The TypeScript and Python SDKs start this command, and docs/serve.md has its protocol. ` +
		`Programs run on a node in this process, unless --server or --context names a fleet.`
}

func (c *serveCommand) Run(parsed *kong.Context) error {
	if err := c.Executor.checkPlacement(parsed); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(whileParentLives(), syscall.SIGTERM)
	defer stop()
	// Unlike signal.Ignore, this is not inherited by MCP servers.
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, syscall.SIGPIPE)
	if !terminal.Is(os.Stdin) {
		signal.Notify(ignored, os.Interrupt) // Ctrl-C reaches the parent too, which may want to go on.
	}
	var held resources
	defer held.close()
	// Bytes take a third more as base64, and a result has logs and calls beside its value.
	maxLine := int(cmp.Or(c.Executor.Caller.Fleet.MaxMessage, message.MaxBound))/2*3 + 16<<20
	err := serve.Serve(ctx, polled(os.Stdin), polled(os.Stdout), serve.Config{Version: worker.Version(), MaxLine: maxLine,
		Open: func(ctx context.Context, apis []openapi.Config) (*serve.Backend, error) {
			return c.open(ctx, &held, apis, warnings())
		},
	})
	if errors.Is(err, rpc.ErrBroken) {
		return usage(err)
	}
	return err
}

// polled has Go's poller wait for a pipe. A thread that blocks in a read holds up the goroutine that it has just woken.
func polled(file *os.File) *os.File {
	fd := file.Fd()
	if terminal.Is(file) || syscall.SetNonblock(int(fd), true) != nil {
		return file
	}
	return os.NewFile(fd, file.Name())
}

// whileParentLives covers a parent that dies while a fork of it keeps the pipe open.
// Linux's own signal for that is no use, since it comes when the parent's thread ends.
func whileParentLives() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	parent := os.Getppid()
	go func() {
		defer cancel()
		for os.Getppid() == parent {
			time.Sleep(250 * time.Millisecond)
		}
	}()
	return ctx
}

// resources is a cleanup that requests add to. One that is still opening something at the end is left to the process's exit.
type resources struct {
	sync.Mutex
	undo cleanup
}

func (r *resources) close() {
	if r.TryLock() {
		r.undo.run()
	}
}

func (c *serveCommand) open(ctx context.Context, held *resources, apis []openapi.Config, logger *slog.Logger) (*serve.Backend, error) {
	held.Lock()
	defer held.Unlock()
	tools, err := c.Tools.load(logger, apis...)
	if err != nil {
		return nil, err
	}
	// Every job of this node is an open request, so none need be turned away.
	caller, err := c.Executor.open(ctx, &held.undo, logger, func(node *worker.Config) { node.Queue = cmp.Or(node.Queue, rpc.MaxOpen) })
	if err != nil {
		return nil, err
	}
	servers, err := connectTools(ctx, &held.undo, tools.servers)
	if err != nil {
		return nil, err
	}
	backend := &serve.Backend{
		Client: caller, Limits: c.Executor.Limits.limits(), Outbound: c.Executor.Outbound,
		Providers: func() []client.Provider { return append(servers.Providers(), tools.apis...) },
		Runner:    c.runnerOnDemand(held, caller, logger), DescribeFleet: describeFleetOnce(caller, logger),
	}
	for _, server := range tools.servers.Servers {
		if server.URL != "" {
			backend.TakesHeaders = append(backend.TakesHeaders, server.Name)
		}
	}
	for _, api := range tools.apis {
		backend.TakesHeaders = append(backend.TakesHeaders, api.Name)
	}
	return backend, nil
}

// runnerOnDemand spares a caller without durable runs from needing a store.
func (c *serveCommand) runnerOnDemand(held *resources, caller *client.Client, logger *slog.Logger) func(context.Context) (*durable.Runner, error) {
	var runner *durable.Runner
	return func(ctx context.Context) (*durable.Runner, error) {
		held.Lock()
		defer held.Unlock()
		if runner != nil {
			return runner, nil
		}
		config, err := c.Runner.open(ctx, &held.undo, c.Executor.Caller, logger)
		if err == nil {
			runner, err = durable.New(caller, config)
		}
		return runner, err
	}
}

// describeFleetOnce keeps the first answer of the nodes, since asking takes a third of a second.
func describeFleetOnce(caller *client.Client, logger *slog.Logger) func(context.Context, *codetool.Config) {
	var known atomic.Pointer[codetool.Config]
	return func(ctx context.Context, config *codetool.Config) {
		fleet := known.Load()
		if fleet == nil {
			fleet = new(codetool.Config)
			if describeFleet(ctx, caller, fleet, logger)(); fleet.Nodes != nil && ctx.Err() == nil {
				known.Store(fleet)
			}
		}
		config.Nodes, config.Packages = fleet.Nodes, fleet.Packages
	}
}
