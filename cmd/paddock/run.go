package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/cmd/paddock/internal/telemetry"
	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
	"github.com/paddock/paddock/internal/textfile"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

type runCommand struct {
	File    string      `arg:"" optional:"" help:"The program, or - for standard input."`
	Eval    *string     `short:"e" placeholder:"CODE" help:"The program itself."`
	Modules moduleFlags `embed:""`
	Input   *string     `env:"-" placeholder:"JSON|@FILE" help:"A value that the program reads as the global input."`
	Session *string     `placeholder:"new|ID" help:"Keep the program's variables for the next: start a session, or go on with the one that has this executionId. Needs --server."`
	Retain  bool        `help:"Keep the execution alive, and turn functions in the result into handles. Needs --server."`
	// Durable has no variable: one left in a shell would make different programs meet under one id.
	Durable *string `group:"durable" env:"-" placeholder:"ID" help:"Keep a journal under this id, so that the run can wait for approval and outlive a crash. The same id again continues it."`

	Flags jobFlags `embed:""`

	// input is what Input gives, or nil.
	input any
}

// jobFlags are what run and resume share.
type jobFlags struct {
	Output   outputFlags   `embed:""`
	Tools    toolFlags     `embed:""`
	Journal  durableFlags  `embed:"" group:"durable"`
	Executor executorFlags `embed:""`
}

// start reaches the executor and the tools, and returns a request that lacks only its program.
// shown returns once the request's events have been written.
func (f jobFlags) start(ctx context.Context, undo *cleanup, tools toolSources) (_ *client.Client, request client.Request, shown func(), _ error) {
	caller, err := f.Executor.open(ctx, undo, warnings(), func(node *worker.Config) { node.Spares = cmp.Or(node.Spares, 1) })
	if err != nil {
		return nil, request, nil, err
	}
	request.Limits, request.Outbound = f.Executor.Limits.limits(), f.Executor.Outbound
	request.OnEvent, shown = f.Output.watch()
	request.Providers, err = tools.start(ctx, undo)
	return caller, request, shown, err
}

func (*runCommand) Help() string {
	return `The program is the body of an async function, in JavaScript or TypeScript. Its value goes to standard output, ` +
		`and its logs and calls to standard error. It runs on a node in this process, unless --server or --context names a fleet.

Examples:

    paddock run -e 'return [1, 2, 3].map(n => n * n)'
    paddock run --mcp mcp.json --timeout 10s --memory 256MiB report.ts
    paddock run --mcp mcp.json --durable refund-7 --ask writes refund.js
    paddock run --input '{"ids": [4, 5]}' -e 'input.ids.length'
    paddock run --server nats://127.0.0.1:4222 --session new -e 'const rows = [1, 2, 3]'
    paddock run --module stats.js=lib/stats.js main.js
    paddock run --server nats://127.0.0.1:4222 --json - < program.js`
}

func (c *runCommand) Run(parsed *kong.Context) error {
	var undo cleanup
	defer undo.run()
	output := c.Flags.Output
	sources, err := c.sources()
	if err == nil && c.Input != nil {
		c.input, err = readInput(*c.Input)
	}
	if err != nil {
		return output.report(nil, usage(err), nil)
	}
	tools, err := c.Flags.Tools.load(warnings())
	if err := cmp.Or(c.check(parsed), err); err != nil {
		return output.report(nil, err, nil)
	}
	ctx := telemetry.WithParent(interruptible())
	if c.Durable != nil {
		result, err := c.runDurably(ctx, &undo, tools, sources)
		return output.reportDurable(parsed, *c.Durable, result, err, sources)
	}
	result, err := c.execute(ctx, &undo, tools, sources)
	err = output.report(result, err, sources)
	// The id is a secret, so it is shown only when it is new.
	if c.Session != nil && *c.Session == client.NewSession && !output.JSON && result != nil && result.ExecutionID != "" && len(result.Handles) == 0 {
		terminal.NewPrinter(os.Stderr).Notef("execution %s", result.ExecutionID)
	}
	return err
}

func (c *runCommand) check(parsed *kong.Context) error {
	placement := c.Flags.Executor.checkPlacement(parsed)
	switch {
	case c.Session != nil && strings.TrimSpace(*c.Session) == "":
		return usagef("--session is empty; give new, or the executionId of a session")
	case c.Session != nil && c.Durable != nil:
		return usagef("--session and --durable exclude each other, since a session's variables could not be replayed; choose one")
	case c.Durable != nil:
		return placement
	case c.Session != nil && !c.Flags.Executor.Caller.NATS.Remote():
		return usagef("--session needs --server: an embedded node ends with this command, and its sessions with it; " +
			"start `paddock dev`, and add --server nats://127.0.0.1:4222")
	case c.Retain && !c.Flags.Executor.Caller.NATS.Remote():
		return usagef("--retain needs --server: an embedded node ends with this command, and its handles with it; " +
			"start `paddock dev`, and add --server nats://127.0.0.1:4222")
	}
	return cmp.Or(placement, c.Flags.Journal.checkUnused(parsed))
}

func (c *runCommand) execute(ctx context.Context, undo *cleanup, tools toolSources, sources map[string]terminal.Source) (*client.Result, error) {
	var prompt *prompter
	if patterns := c.Flags.Journal.Ask; len(patterns) > 0 {
		var err error
		if prompt, err = newPrompter(undo, patterns); err != nil {
			return nil, err
		}
	}
	caller, request, shown, err := c.Flags.start(ctx, undo, tools)
	if err != nil {
		return nil, err
	}
	defer shown()
	if prompt != nil {
		if err := checkAsk(prompt.patterns, request.Providers); err != nil {
			return nil, err
		}
		prompt.attach(&request)
	}
	return caller.Execute(ctx, c.withProgram(request, sources))
}

func (c *runCommand) runDurably(ctx context.Context, undo *cleanup, tools toolSources, sources map[string]terminal.Source) (*durable.Result, error) {
	config, err := c.Flags.Journal.Runner.open(ctx, undo, c.Flags.Executor.Caller, warnings())
	if err != nil {
		return nil, err
	}
	if _, err := look(ctx, config, *c.Durable); err != nil && !errors.Is(err, protocol.RunNotFound) {
		return nil, err
	}
	return c.Flags.durably(ctx, undo, tools, config, func(runner *durable.Runner, request durable.Request) (*durable.Result, error) {
		request.Request = c.withProgram(request.Request, sources)
		return runner.Run(ctx, *c.Durable, request)
	})
}

func (c *runCommand) withProgram(request client.Request, sources map[string]terminal.Source) client.Request {
	request.Code, request.Modules, request.RetainHandles = sources[""].Text, moduleTexts(sources), c.Retain
	request.Input = c.input
	if c.Session != nil {
		request.Session = strings.TrimSpace(*c.Session)
	}
	return request
}

// sources reads the modules, and the program under the name "".
func (c *runCommand) sources() (map[string]terminal.Source, error) {
	sources, err := c.Modules.load()
	if err != nil {
		return nil, err
	}
	program := terminal.Source{Name: c.File}
	switch {
	case c.Eval != nil && c.File != "":
		err = usagef("there are two programs, -e and %q; give one, and put the code after -e in quotes", c.File)
	case c.Eval != nil:
		program.Name = "<eval>"
		program.Text, err = textfile.Read(strings.NewReader(*c.Eval), "the code after -e")
	case c.File == "" && terminal.Is(os.Stdin):
		err = usagef("there is no program; give a FILE, -e CODE, or - for standard input")
	case c.File == "" || c.File == "-":
		program.Name = "<stdin>"
		program.Text, err = textfile.Read(os.Stdin, "standard input")
	default:
		program.Text, err = textfile.Load(c.File)
		if errors.Is(err, os.ErrNotExist) && strings.ContainsAny(c.File, " (;\n") {
			err = usagef("%w; if that is the program itself, put -e before it", err)
		}
	}
	sources[""] = program
	return sources, err
}
