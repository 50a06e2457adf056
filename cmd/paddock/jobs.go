package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/paddock/paddock/protocol"
)

type jobsCommand struct {
	JSON   bool        `name:"json" help:"Print a JSON array, with one object for each job."`
	Caller callerFlags `embed:"" group:"nats"`
}

func (*jobsCommand) Help() string {
	return `Shows every caller's running and queued jobs, oldest first, and never their code or values.

Example:

    paddock jobs --server nats://127.0.0.1:4222`
}

func (c *jobsCommand) Run() error {
	var undo cleanup
	defer undo.run()
	ctx, logger := interruptible(), warnings()
	caller, err := c.Caller.dial(ctx, &undo, logger)
	if err != nil {
		return err
	}
	jobs, err := caller.Jobs(ctx)
	if jobs == nil {
		return err
	}
	if err != nil {
		logger.Warn("the list is incomplete", "cause", err)
	}
	if c.JSON {
		return printJobsJSON(jobs)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "RUN ID\tNODE\tIDENTITY\tSTATE\tAGE\tCPU\tMEMORY\tWAITING FOR")
	for _, j := range jobs {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%v\t%v\t%.1f MiB\t%s\n",
			cell(j.RunID), cell(j.Node), cell(j.Identity), jobState(j), j.Age.Round(100*time.Millisecond), j.CPU.Round(time.Millisecond),
			float64(j.Memory)/(1<<20), cell(strings.Join(j.WaitingFor, ", ")))
	}
	return table.Flush()
}

func jobState(j protocol.JobStatus) string {
	if j.Queued {
		return "queued"
	}
	return "running"
}

func printJobsJSON(jobs []protocol.JobStatus) error {
	rows := []map[string]any{}
	for _, j := range jobs {
		rows = append(rows, map[string]any{
			"runId": j.RunID, "action": j.Action, "node": j.Node, "nodeId": j.NodeID, "identity": j.Identity, "state": jobState(j),
			"ageSeconds": float64(j.Age.Milliseconds()) / 1e3, "cpuSeconds": float64(j.CPU.Microseconds()) / 1e6, "memoryBytes": j.Memory,
			"waitingFor": append([]string{}, j.WaitingFor...),
		})
	}
	text, err := json.Marshal(rows)
	if err != nil {
		return err
	}
	return printJSON(text)
}

type cancelCommand struct {
	RunID  string      `arg:"" name:"run-id" help:"The job's id, as paddock jobs shows it."`
	Caller callerFlags `embed:"" group:"nats"`
}

func (*cancelCommand) Help() string {
	return `The job's caller gets CANCELLED. Calls that the job has made are not undone.

Example:

    paddock cancel --server nats://127.0.0.1:4222 RUN_ID`
}

func (c *cancelCommand) Run() error {
	var undo cleanup
	defer undo.run()
	ctx := interruptible()
	caller, err := c.Caller.dial(ctx, &undo, warnings())
	if err != nil {
		return err
	}
	return caller.Cancel(ctx, strings.TrimSpace(c.RunID))
}
