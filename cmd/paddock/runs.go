package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"text/tabwriter"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/cmd/paddock/internal/report"
	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
	"github.com/paddock/paddock/cmd/paddock/internal/units"
	"github.com/paddock/paddock/internal/format"
)

type runsCommand struct {
	List    runsListCommand    `cmd:"" help:"List the durable runs of a store."`
	Show    runsShowCommand    `cmd:"" help:"Show a run: its program, what has happened, and what waits."`
	Approve runsApproveCommand `cmd:"" help:"Approve calls that wait for approval."`
	Deny    runsDenyCommand    `cmd:"" help:"Deny calls that wait for approval."`
	Resolve runsResolveCommand `cmd:"" help:"Settle a call that may or may not have taken effect."`
	Resume  runsResumeCommand  `cmd:"" help:"Continue a run from its journal."`
	Delete  runsDeleteCommand  `cmd:"" help:"Delete a run and its journal."`
}

func (*runsCommand) Help() string {
	return `Deciding runs nothing. To go on, use resume, or give the same paddock run again.

Example:

    paddock run --durable refund-7 --ask writes --mcp shop.json refund.js
    paddock runs show refund-7
    paddock runs approve refund-7
    paddock runs resume refund-7 --mcp shop.json`
}

// runsFlags are for the commands that read or change a store, and run nothing.
type runsFlags struct {
	JSON   bool        `name:"json" help:"Print JSON."`
	Store  storeFlags  `embed:""`
	Caller callerFlags `embed:"" group:"nats"`
}

// with opens the store for one piece of work, and reports its failure.
func (f runsFlags) with(work func(context.Context, *durable.Runner) error) error {
	var undo cleanup
	defer undo.run()
	ctx := interruptible()
	store, err := f.Store.open(ctx, &undo, f.Caller, warnings())
	var runner *durable.Runner
	if err == nil {
		runner, err = durable.New(nil, durable.Config{Store: store})
	}
	if err == nil {
		err = work(ctx, runner)
	}
	if err != nil {
		return outputFlags{JSON: f.JSON}.report(nil, err, nil)
	}
	return nil
}

type runsListCommand struct {
	Flags runsFlags `embed:""`
}

func (c *runsListCommand) Run() error {
	return c.Flags.with(func(ctx context.Context, runner *durable.Runner) error {
		runs, err := runner.List(ctx)
		if err != nil {
			return err
		}
		if c.Flags.JSON {
			return printJSON(marshal(report.NewRuns(runs)))
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		_, _ = fmt.Fprintln(table, "ID\tSTATE\tCALLS\tWAITING\tUPDATED\tJOURNAL\tFAULT")
		for _, run := range runs {
			code := ""
			if run.Fault != nil {
				code = string(run.Fault.Code)
			}
			_, _ = fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\t%s\t%s\n",
				terminal.EscapeLine(run.ID), cell(string(run.State)), run.Calls, run.Waiting, terminal.Time(run.Updated), format.Size(run.Size), cell(code))
		}
		return table.Flush()
	})
}

type runsShowCommand struct {
	ID    string    `arg:"" help:"The run's id."`
	Flags runsFlags `embed:""`
}

func (c *runsShowCommand) Run(parsed *kong.Context) error {
	return c.Flags.with(func(ctx context.Context, runner *durable.Runner) error {
		detail, err := runner.Inspect(ctx, c.ID)
		switch {
		case err != nil:
			return err
		case c.Flags.JSON:
			return printJSON(marshal(report.NewDetail(detail)))
		}
		terminal.NewPrinter(os.Stdout).Run(detail, nextSteps(parsed, detail))
		return nil
	})
}

// nextSteps are the commands that take a run further. They name the calls, so that one which comes later is not decided unseen.
func nextSteps(parsed *kong.Context, run *durable.Detail) (lines []string) {
	add := func(words string, args ...any) { lines = append(lines, runsLine(parsed, fmt.Sprintf(words, args...))) }
	approvals := ""
	for _, call := range run.History {
		switch call.Reason {
		case durable.Approval:
			approvals += " " + strconv.Itoa(call.Number)
		case durable.Unknown:
			add("resolve %s %d --value JSON | --error TEXT | --again", run.ID, call.Number)
		}
	}
	if approvals != "" {
		add("approve %s%s", run.ID, approvals)
		add("deny %s%s --reason TEXT", run.ID, approvals)
	}
	if run.State != durable.Running && run.State != durable.Succeeded && run.State != durable.Failed {
		add("resume %s --mcp FILE", run.ID)
	}
	return lines
}

// decideFlags are for the commands that record a decision.
type decideFlags struct {
	By   string    `placeholder:"NAME" help:"Who decides, for the record. Default: the user's login name."`
	Runs runsFlags `embed:""`
}

func (f decideFlags) decide(parsed *kong.Context, id string, decision durable.Decision, numbers ...units.Count) error {
	if decision.By = f.By; f.By == "" {
		decision.By = "uid " + strconv.Itoa(os.Getuid())
		if current, err := user.Current(); err == nil {
			decision.By = cmp.Or(current.Username, decision.By)
		}
	}
	var calls []int
	for _, number := range numbers {
		calls = append(calls, int(number))
	}
	return f.Runs.with(func(ctx context.Context, runner *durable.Runner) error {
		decided, err := runner.Decide(ctx, id, decision, calls...)
		switch {
		case err != nil:
			return err
		case f.Runs.JSON:
			return printJSON(marshal(map[string]any{"ok": true, "decided": report.NewHistory(decided)}))
		}
		terminal.NewPrinter(os.Stdout).Decided(decided)
		terminal.NewPrinter(os.Stderr).Notef("to go on: %s", runsLine(parsed, "resume "+id+" --mcp FILE"))
		return nil
	})
}

type runsApproveCommand struct {
	ID    string        `arg:"" help:"The run's id."`
	Calls []units.Count `arg:"" optional:"" name:"call" help:"The calls' numbers. Default: all that wait for approval."`
	Flags decideFlags   `embed:""`
}

func (c *runsApproveCommand) Run(parsed *kong.Context) error {
	return c.Flags.decide(parsed, c.ID, durable.Decision{Verdict: durable.Approve}, c.Calls...)
}

type runsDenyCommand struct {
	ID     string        `arg:"" help:"The run's id."`
	Calls  []units.Count `arg:"" optional:"" name:"call" help:"The calls' numbers. Default: all that wait for approval."`
	Reason string        `env:"-" placeholder:"TEXT" help:"Why. The program gets it in a tool error with the code DENIED."`
	Flags  decideFlags   `embed:""`
}

func (c *runsDenyCommand) Run(parsed *kong.Context) error {
	return c.Flags.decide(parsed, c.ID, durable.Decision{Verdict: durable.Deny, Reason: c.Reason}, c.Calls...)
}

type runsResolveCommand struct {
	ID    string      `arg:"" help:"The run's id."`
	Call  units.Count `arg:"" help:"The call's number."`
	Value *string     `env:"-" required:"" xor:"verdict" placeholder:"JSON" help:"The call took effect, and this is its result."`
	Error *string     `env:"-" required:"" xor:"verdict" placeholder:"TEXT" help:"The call failed. The program gets this as a tool error."`
	Again bool        `env:"-" required:"" xor:"verdict" help:"The call did not take effect. Make it again."`
	Flags decideFlags `embed:""`
}

func (*runsResolveCommand) Help() string {
	return `The call was started, and its outcome was never recorded. Look in the tool's own system for what happened, then give one of the three.`
}

func (c *runsResolveCommand) Run(parsed *kong.Context) error {
	var decision durable.Decision
	switch {
	case c.Value != nil:
		decision = durable.Decision{Verdict: durable.Succeed, Value: json.RawMessage(*c.Value)}
	case c.Error != nil:
		decision = durable.Decision{Verdict: durable.Fail, Reason: *c.Error}
	case c.Again:
		decision = durable.Decision{Verdict: durable.Again}
	default:
		return usagef("give --value JSON, --error TEXT or --again")
	}
	return c.Flags.decide(parsed, c.ID, decision, c.Call)
}

type runsDeleteCommand struct {
	ID    string    `arg:"" help:"The run's id."`
	Flags runsFlags `embed:""`
}

func (*runsDeleteCommand) Help() string {
	return `What the run has done is forgotten. The same id then starts a new run, which repeats its effects.`
}

func (c *runsDeleteCommand) Run() error {
	return c.Flags.with(func(ctx context.Context, runner *durable.Runner) error {
		if err := runner.Delete(ctx, c.ID); err != nil || !c.Flags.JSON {
			return err
		}
		return printJSON([]byte(`{"ok":true}`))
	})
}
