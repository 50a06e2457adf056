package main

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/telemetry"
	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
	"github.com/paddock/paddock/internal/textfile"
	"github.com/paddock/paddock/worker"
)

type runCommand struct {
	File   string   `arg:"" optional:"" help:"The program, or - for standard input."`
	Eval   *string  `short:"e" placeholder:"CODE" help:"The program itself."`
	Module []string `sep:"none" placeholder:"NAME=FILE" help:"A module that the program can import as NAME. May be repeated."`
	Retain bool     `help:"Keep the execution alive, and turn functions in the result into handles. Needs --server."`

	Output   outputFlags   `embed:""`
	Tools    toolFlags     `embed:""`
	Executor executorFlags `embed:""`
}

func (*runCommand) Help() string {
	return `The program is the body of an async function, in JavaScript or TypeScript. Its value goes to standard output, ` +
		`and its logs and calls to standard error. It runs on a node in this process, unless --server names a fleet.

Examples:

    paddock run -e 'return [1, 2, 3].map(n => n * n)'
    paddock run --mcp mcp.json --timeout 10s --memory 256MiB report.ts
    paddock run --module stats.js=lib/stats.js main.js
    paddock run --server nats://127.0.0.1:4222 --json - < program.js`
}

func (c *runCommand) Run(parsed *kong.Context) error {
	var undo cleanup
	defer undo.run()
	sources, err := c.sources()
	if err != nil {
		return c.Output.report(nil, usage(err), nil)
	}
	result, err := c.execute(parsed, &undo, sources)
	return c.Output.report(result, err, sources)
}

func (c *runCommand) execute(parsed *kong.Context, undo *cleanup, sources map[string]terminal.Source) (*client.Result, error) {
	if c.Retain && c.Executor.Caller.NATS.Server == "" {
		return nil, usagef("--retain needs --server: an embedded node ends with this command, and its handles with it; " +
			"start `paddock dev`, and add --server nats://127.0.0.1:4222")
	}
	servers, err := c.Tools.load()
	if err := cmp.Or(c.Executor.checkPlacement(parsed), err); err != nil {
		return nil, err
	}
	ctx := telemetry.WithParent(interruptible())
	caller, err := c.Executor.open(ctx, undo, warnings(), func(node *worker.Config) { node.Spares = cmp.Or(node.Spares, 1) })
	if err != nil {
		return nil, err
	}
	onEvent, shown := c.Output.watch()
	defer shown()
	request := client.Request{
		Code:          sources[""].Text,
		Modules:       map[string]string{},
		Limits:        c.Executor.Limits.limits(),
		Outbound:      c.Executor.Outbound,
		RetainHandles: c.Retain,
		OnEvent:       onEvent,
	}
	for name, source := range sources {
		if name != "" {
			request.Modules[name] = source.Text
		}
	}
	if request.Providers, err = startTools(ctx, undo, servers); err != nil {
		return nil, err
	}
	return caller.Execute(ctx, request)
}

// sources reads the modules, and the program under the name "".
func (c *runCommand) sources() (map[string]terminal.Source, error) {
	sources := map[string]terminal.Source{}
	for _, module := range c.Module {
		// The last sign, because a URL as a name may hold others.
		at := strings.LastIndex(module, "=")
		if at <= 0 || at == len(module)-1 {
			return nil, usagef("--module %q is not NAME=FILE; write, for example, --module stats.js=lib/stats.js", module)
		}
		name, path := module[:at], module[at+1:]
		if _, taken := sources[name]; taken {
			return nil, usagef("--module gives %q twice; keep one", name)
		}
		text, err := textfile.Load(path)
		if err != nil {
			return nil, usagef("module %q: %w", name, err)
		}
		sources[name] = terminal.Source{Name: path, Text: text}
	}
	var err error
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
