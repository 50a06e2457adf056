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
		if err := printJSON(outcome(result, failure, waiting)); err != nil || failure == nil {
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

type jsonLog struct {
	Level string `json:"level"`
	Text  string `json:"text"`
}

func newJSONLogs(logs []client.Log) []jsonLog {
	lines := []jsonLog{}
	for _, log := range logs {
		lines = append(lines, jsonLog{log.Level, log.Text})
	}
	return lines
}

type jsonCall struct {
	Provider   string              `json:"provider"`
	Tool       string              `json:"tool"`
	Status     protocol.CallStatus `json:"status"`
	MS         float64             `json:"ms"`
	Number     int                 `json:"number"`
	HTTPStatus int                 `json:"httpStatus,omitempty"`
	Error      string              `json:"error,omitempty"`
	ErrorCode  string              `json:"errorCode,omitempty"`
}

type jsonError struct {
	Code      protocol.Code `json:"code"`
	Name      string        `json:"name,omitempty"`
	Message   string        `json:"message"`
	Module    string        `json:"module,omitempty"`
	Line      int           `json:"line,omitempty"`
	Column    int           `json:"column,omitempty"`
	Call      int           `json:"call,omitempty"`
	ToolCode  string        `json:"toolCode,omitempty"`
	Retryable bool          `json:"retryable"`
	Operator  string        `json:"operator,omitempty"`
}

func newJSONError(fault *protocol.Fault) *jsonError {
	if fault == nil {
		return nil
	}
	return &jsonError{fault.Code, fault.Name, fault.Message, fault.Module, fault.Line, fault.Column, fault.Call, fault.ToolCode, fault.Retryable(), fault.Operator}
}

// marshal is for values that always encode. It leaves <, > and & as they are.
func marshal(v any) []byte {
	text, _ := format.JSON(v)
	return text
}

// outcome is the object that --json prints.
func outcome(result *client.Result, failure error, waiting []durable.Call) []byte {
	if result == nil {
		result = &client.Result{}
	}
	rest := struct {
		Logs        []jsonLog      `json:"logs"`
		Calls       []jsonCall     `json:"calls"`
		Error       *jsonError     `json:"error,omitempty"`
		Waiting     []jsonWaiting  `json:"waiting,omitempty"`
		ExecutionID string         `json:"executionId,omitempty"`
		Handles     map[string]int `json:"handles,omitempty"`
		RunID       string         `json:"runId,omitempty"`
	}{Logs: newJSONLogs(result.Logs), Calls: []jsonCall{}, Waiting: newJSONWaiting(waiting), ExecutionID: result.ExecutionID, Handles: result.Handles, RunID: result.RunID}
	for _, call := range result.Calls {
		rest.Calls = append(rest.Calls, jsonCall{
			call.Provider, call.Tool, call.Status, float64(call.Duration.Microseconds()) / 1000, call.Number, call.HTTPStatus, call.Error, call.ErrorCode,
		})
	}
	value := result.Value
	if failure != nil {
		var fault *protocol.Fault
		if !errors.As(failure, &fault) {
			fault = protocol.InvalidRequest.Faultf("%s", redact(failure.Error()))
		}
		rest.Error = newJSONError(fault)
		value = json.RawMessage("null")
	}
	// The value is spliced in, as the text that the program gave.
	return fmt.Appendf(nil, `{"ok":%t,"value":%s,%s`, failure == nil, value, marshal(rest)[1:])
}
