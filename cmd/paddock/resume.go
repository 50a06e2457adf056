package main

import (
	"cmp"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/cmd/paddock/internal/telemetry"
	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
)

type runsResumeCommand struct {
	ID    string   `arg:"" help:"The run's id."`
	Flags jobFlags `embed:""`
}

func (*runsResumeCommand) Help() string {
	return `The program comes from the journal, and the tools from --mcp and --openapi, as when the run started. A run that has finished prints its outcome again.

Example:

    paddock runs resume refund-7 --mcp shop.json`
}

func (c *runsResumeCommand) Run(parsed *kong.Context) error {
	var undo cleanup
	defer undo.run()
	sources := map[string]terminal.Source{}
	result, err := c.resume(parsed, &undo, sources)
	return c.Flags.Output.reportDurable(parsed, c.ID, result, err, sources)
}

// resume fills sources from the journal.
func (c *runsResumeCommand) resume(parsed *kong.Context, undo *cleanup, sources map[string]terminal.Source) (*durable.Result, error) {
	tools, err := c.Flags.Tools.load(warnings())
	if err := cmp.Or(c.Flags.Executor.checkPlacement(parsed), err); err != nil {
		return nil, err
	}
	ctx := telemetry.WithParent(interruptible())
	config, err := c.Flags.Journal.Runner.open(ctx, undo, c.Flags.Executor.Caller, warnings())
	if err != nil {
		return nil, err
	}
	detail, err := look(ctx, config, c.ID)
	if err != nil {
		return nil, err
	}
	sources[""] = terminal.Source{Text: detail.Code}
	for name, text := range detail.Modules {
		sources[name] = terminal.Source{Name: name, Text: text}
	}
	return c.Flags.durably(ctx, undo, tools, config, func(runner *durable.Runner, request durable.Request) (*durable.Result, error) {
		return runner.Resume(ctx, c.ID, request)
	})
}
