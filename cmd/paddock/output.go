package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/cmd/paddock/internal/report"
	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

type outputFlags struct {
	JSON  bool `name:"json" help:"Print one JSON object with the value, logs, calls and error."`
	Quiet bool `short:"q" help:"Show no logs or calls."`
}

// watch shows a job's events as they happen, if they are wanted. wait returns once all have been shown.
func (f outputFlags) watch() (onEvent func(client.Event), wait func()) {
	if f.JSON || f.Quiet {
		return nil, func() {}
	}
	return terminal.NewPrinter(os.Stderr).Watch()
}

// report prints a job's outcome. result is nil if the job was never sent.
func (f outputFlags) report(result *client.Result, failure error, sources map[string]terminal.Source, waiting ...durable.Call) error {
	stderr := terminal.NewPrinter(os.Stderr)
	var fault *protocol.Fault
	switch {
	case f.JSON:
		if err := printJSON(outcomeJSON(result, failure, waiting)); err != nil || failure == nil {
			return err
		}
		return reportedError{failure}
	case errors.As(failure, &fault):
		stderr.Fault(fault, sources)
		return reportedError{failure}
	case failure != nil:
		return failure
	}
	if err := printJSON(result.Value); err != nil {
		return err
	}
	// The id is a secret, so an invocation repeats it only where it has new handles.
	if len(result.Handles) > 0 {
		stderr.Notef("execution %s", result.ExecutionID)
	}
	for _, pointer := range slices.Sorted(maps.Keys(result.Handles)) {
		stderr.Notef("handle %d at %q", result.Handles[pointer], pointer)
	}
	return nil
}

// printJSON writes one line, or indents for a person at a terminal.
func printJSON(text []byte) error {
	var indented bytes.Buffer
	if terminal.Is(os.Stdout) && json.Indent(&indented, text, "", "  ") == nil {
		text = indented.Bytes()
	}
	if _, err := fmt.Println(terminal.EscapeJSON(string(text))); err != nil {
		return fmt.Errorf("writing the result: %w", err)
	}
	return nil
}

// marshal is for values that always encode. It leaves <, > and & as they are.
func marshal(v any) []byte {
	text, _ := format.JSON(v)
	return text
}

// outcomeJSON splices the value in, as the text that the program gave, which may be too deep for encoding/json.
func outcomeJSON(result *client.Result, failure error, waiting []durable.Call) []byte {
	outcome := report.NewOutcome(result, failure)
	outcome.Waiting = report.NewWaiting(waiting)
	// Stacks and inputs are for SDKs. This output often ends up in a log.
	if outcome.Error != nil {
		outcome.Error.Stack = ""
	}
	for i := range outcome.Calls {
		outcome.Calls[i].Input = ""
	}
	return fmt.Appendf(nil, `{"ok":%t,"value":%s,%s`, outcome.OK, outcome.Value, marshal(outcome.Record)[1:])
}
