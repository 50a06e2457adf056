package report

import (
	"encoding/json"
	"time"

	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/protocol"
)

// Waiting is a call of a durable run, with its whole input.
type Waiting struct {
	Call     int             `json:"call"`
	Provider string          `json:"provider"`
	Tool     string          `json:"tool"`
	Input    json.RawMessage `json:"input"`
	Reason   durable.Reason  `json:"reason,omitempty"`
}

// NewWaiting returns those of the calls that wait.
func NewWaiting(calls []durable.Call) []Waiting {
	waiting := []Waiting{}
	for _, c := range calls {
		if c.Reason != "" {
			waiting = append(waiting, Waiting{c.Number, c.Provider, c.Tool, c.Input, c.Reason})
		}
	}
	return waiting
}

// Decision is what someone decided about a call.
type Decision struct {
	Verdict durable.Verdict `json:"verdict"`
	By      string          `json:"by"`
	Reason  string          `json:"reason,omitempty"`
	Value   json.RawMessage `json:"value,omitempty"`
	Time    time.Time       `json:"time"`
}

// History is all that a journal has of a call.
type History struct {
	Waiting
	Status    protocol.CallStatus `json:"status"`
	Value     json.RawMessage     `json:"value,omitempty"`
	Error     string              `json:"error,omitempty"`
	ErrorCode string              `json:"errorCode,omitempty"`
	Decisions []Decision          `json:"decisions,omitempty"`
}

// NewHistory returns all the calls.
func NewHistory(calls []durable.Call) []History {
	history := []History{}
	for _, c := range calls {
		entry := History{Waiting{c.Number, c.Provider, c.Tool, c.Input, c.Reason}, c.Status, c.Value, c.Error, c.ErrorCode, nil}
		for _, d := range c.Decisions {
			entry.Decisions = append(entry.Decisions, Decision(d))
		}
		history = append(history, entry)
	}
	return history
}

// Run is a durable run in brief.
type Run struct {
	ID           string        `json:"id"`
	State        durable.State `json:"state"`
	RunID        string        `json:"runId,omitempty"`
	Created      time.Time     `json:"created,omitzero"`
	Updated      time.Time     `json:"updated,omitzero"`
	CallCount    int           `json:"callCount"`
	WaitingCount int           `json:"waitingCount"`
	JournalBytes int64         `json:"journalBytes"`
	Error        *Error        `json:"error,omitempty"`
}

// NewRuns converts a store's list.
func NewRuns(summaries []durable.Summary) []Run {
	runs := []Run{}
	for _, s := range summaries {
		runs = append(runs, newRun(s))
	}
	return runs
}

func newRun(s durable.Summary) Run {
	return Run{s.ID, s.State, s.RunID, s.Created, s.Updated, s.Calls, s.Waiting, s.Size, newError(s.Fault)}
}

// Detail is all that is known of a durable run.
type Detail struct {
	Run
	Code    string            `json:"code"`
	Modules map[string]string `json:"modules,omitempty"`
	Ask     []string          `json:"ask,omitempty"`
	Calls   []History         `json:"calls"`
	Waiting []Waiting         `json:"waiting"`
	Logs    []Log             `json:"logs"`
	Value   json.RawMessage   `json:"value,omitempty"`
}

// NewDetail converts one run.
func NewDetail(d *durable.Detail) Detail {
	return Detail{newRun(d.Summary), d.Code, d.Modules, d.Ask, NewHistory(d.History), NewWaiting(d.History), newLogs(d.Logs), d.Value}
}
