package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/paddock/paddock/cmd/paddock/internal/admin"
	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

type statusCommand struct {
	JSON   bool        `name:"json" help:"Print a JSON array, with one object for each node."`
	Caller callerFlags `embed:"" group:"nats"`
}

func (*statusCommand) Help() string {
	return `Example:

    paddock status --server nats://127.0.0.1:4222`
}

func (c *statusCommand) Run() error {
	var undo cleanup
	defer undo.run()
	ctx := interruptible()
	caller, err := c.Caller.dial(ctx, &undo, warnings())
	if err != nil {
		return err
	}
	nodes, err := caller.Nodes(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		return printNodesJSON(nodes)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "NAME\tID\tSTATE\tVERSION\tENGINE\tSANDBOX\tSLOTS\tQUEUE\tRETAINED\tCHILDREN\tUPTIME")
	for _, n := range nodes {
		state := "ready"
		if n.Draining {
			state = "draining"
		} else if n.Unready != "" {
			state = "unready"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%d/%d\t%d/%d\t%d/%d\t%d\t%v\n",
			cell(n.Name), cell(n.ID), state, cell(n.Version), cell(n.Engine), cell(n.Sandbox),
			n.Busy, n.Slots, n.Queued, n.QueueLimit, n.Retained, n.RetainLimit, n.Children, n.Uptime.Round(time.Second))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, n := range nodes {
		if n.Packages != "" {
			_, _ = fmt.Printf("%s has packages: %s\n", cell(n.Name), terminal.EscapeLine(format.Clip(n.Packages, 8<<10)))
		}
		if n.Unready != "" && !n.Draining {
			terminal.NewPrinter(os.Stderr).Notef("%s is unready: %s", cell(n.Name), terminal.EscapeLine(format.Clip(n.Unready, 300)))
		}
	}
	return nil
}

// cell makes a peer's text safe for a table.
func cell(text string) string { return cmp.Or(terminal.EscapeLine(format.Clip(text, 80)), "-") }

func printNodesJSON(nodes []protocol.NodeStatus) error {
	var rows []map[string]any
	for _, n := range nodes {
		rows = append(rows, map[string]any{
			"id": n.ID, "name": n.Name, "version": n.Version, "engine": n.Engine, "sandbox": n.Sandbox,
			"uptimeSeconds": int(n.Uptime.Seconds()), "draining": n.Draining, "unready": n.Unready, "children": n.Children,
			"slots": n.Slots, "busy": n.Busy, "queueLimit": n.QueueLimit, "queued": n.Queued,
			"retainLimit": n.RetainLimit, "retained": n.Retained, "retainedMemoryLimit": n.RetainedMemoryLimit, "retainedMemory": n.RetainedMemory,
			"packages": n.PackageVersions(),
		})
	}
	text, err := json.Marshal(rows)
	if err != nil {
		return err
	}
	return printJSON(text)
}

type healthCommand struct {
	Admin address `placeholder:"HOST:PORT" help:"The admin listener. Default: 127.0.0.1:9464."`
	Live  bool    `help:"Ask only whether the process is alive (/healthz), not whether it is ready for jobs (/readyz)."`
}

func (*healthCommand) Help() string {
	return `Exits with 0 if the node is ready for jobs, and with 3 if it is not. It serves as a probe in an image that has no shell.

Example:

    paddock health --admin 127.0.0.1:9464`
}

func (c *healthCommand) Run() error {
	path := "/readyz"
	if c.Live {
		path = "/healthz"
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if err := admin.Probe(ctx, cmp.Or(string(c.Admin), admin.DefaultAddress), path); err != nil {
		return retryableError{err}
	}
	_, err := fmt.Println("ok")
	return err
}
