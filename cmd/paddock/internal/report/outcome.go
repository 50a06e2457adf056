// Package report has the JSON that --json prints and that `paddock serve` sends. Fields may be added, and never changed.
package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/protocol"
)

// Outcome is how a job or a command ended.
type Outcome struct {
	OK    bool            `json:"ok"`
	Value json.RawMessage `json:"value"`
	Record
}

// Record is all of an outcome but its value.
type Record struct {
	Logs        []Log          `json:"logs"`
	Calls       []Call         `json:"calls"`
	Error       *Error         `json:"error,omitempty"`
	Waiting     []Waiting      `json:"waiting,omitempty"`
	State       durable.State  `json:"state,omitempty"`
	ExecutionID string         `json:"executionId,omitempty"`
	Handles     map[string]int `json:"handles,omitempty"`
	RunID       string         `json:"runId,omitempty"`
}

// NewOutcome converts what a job returned. result is nil if the job was never sent.
func NewOutcome(result *client.Result, failure error) Outcome {
	result = cmp.Or(result, new(client.Result))
	outcome := Outcome{OK: true, Value: result.Value, Record: Record{
		Logs: newLogs(result.Logs), Calls: []Call{}, ExecutionID: result.ExecutionID, Handles: result.Handles, RunID: result.RunID,
	}}
	for _, call := range result.Calls {
		outcome.Calls = append(outcome.Calls, NewCall(call))
	}
	if failure != nil {
		return outcome.Failed(failure)
	}
	return outcome
}

// Failed returns the outcome with an error in place of its value. An error that is no fault counts as INVALID_REQUEST.
func (o Outcome) Failed(failure error) Outcome {
	fault, ok := errors.AsType[*protocol.Fault](failure)
	if !ok {
		fault = protocol.InvalidRequest.Faultf("%s", Redact(failure.Error()))
	}
	o.OK, o.Value, o.Error = false, json.RawMessage("null"), newError(fault)
	return o
}

// Redact hides the credentials of any URL in text. Libraries quote what they were given.
func Redact(text string) string {
	return regexp.MustCompile(`://\S*@`).ReplaceAllString(text, "://***@")
}

// Log is a [client.Log].
type Log struct {
	Level string `json:"level"`
	Text  string `json:"text"`
}

func newLogs(logs []client.Log) []Log {
	lines := []Log{}
	for _, log := range logs {
		lines = append(lines, Log(log))
	}
	return lines
}

// Call is an entry of the call log.
type Call struct {
	Provider   string              `json:"provider"`
	Tool       string              `json:"tool"`
	Status     protocol.CallStatus `json:"status,omitempty"`
	MS         float64             `json:"ms"`
	Number     int                 `json:"number"`
	Input      string              `json:"input,omitempty"`
	HTTPStatus int                 `json:"httpStatus,omitempty"`
	Error      string              `json:"error,omitempty"`
	ErrorCode  string              `json:"errorCode,omitempty"`
}

// NewCall converts one call.
func NewCall(c client.Call) Call {
	return Call{c.Provider, c.Tool, c.Status, float64(c.Duration.Microseconds()) / 1000, c.Number, c.Input, c.HTTPStatus, c.Error, c.ErrorCode}
}

// Error is a [protocol.Fault].
type Error struct {
	Code      protocol.Code `json:"code"`
	Name      string        `json:"name,omitempty"`
	Message   string        `json:"message"`
	Module    string        `json:"module,omitempty"`
	Line      int           `json:"line,omitempty"`
	Column    int           `json:"column,omitempty"`
	Stack     string        `json:"stack,omitempty"`
	Call      int           `json:"call,omitempty"`
	ToolCode  string        `json:"toolCode,omitempty"`
	Retryable bool          `json:"retryable"`
	Operator  string        `json:"operator,omitempty"`
}

func newError(f *protocol.Fault) *Error {
	if f == nil {
		return nil
	}
	return &Error{f.Code, f.Name, f.Message, f.Module, f.Line, f.Column, f.Stack, f.Call, f.ToolCode, f.Retryable(), f.Operator}
}
