package main

import (
	"encoding/json"
	"time"

	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/protocol"
)

type jsonWaiting struct {
	Call     int             `json:"call"`
	Provider string          `json:"provider"`
	Tool     string          `json:"tool"`
	Input    json.RawMessage `json:"input"`
	Reason   durable.Reason  `json:"reason,omitempty"`
}

func newJSONWaiting(calls []durable.Call) []jsonWaiting {
	waiting := []jsonWaiting{}
	for _, c := range calls {
		if c.Reason != "" {
			waiting = append(waiting, jsonWaiting{c.Number, c.Provider, c.Tool, c.Input, c.Reason})
		}
	}
	return waiting
}

type jsonDecision struct {
	Verdict durable.Verdict `json:"verdict"`
	By      string          `json:"by"`
	Reason  string          `json:"reason,omitempty"`
	Value   json.RawMessage `json:"value,omitempty"`
	Time    time.Time       `json:"time"`
}

type jsonHistory struct {
	jsonWaiting
	Status    protocol.CallStatus `json:"status"`
	Value     json.RawMessage     `json:"value,omitempty"`
	Error     string              `json:"error,omitempty"`
	ErrorCode string              `json:"errorCode,omitempty"`
	Decisions []jsonDecision      `json:"decisions,omitempty"`
}

func newJSONHistory(calls []durable.Call) []jsonHistory {
	history := []jsonHistory{}
	for _, c := range calls {
		entry := jsonHistory{jsonWaiting{c.Number, c.Provider, c.Tool, c.Input, c.Reason}, c.Status, c.Value, c.Error, c.ErrorCode, nil}
		for _, d := range c.Decisions {
			entry.Decisions = append(entry.Decisions, jsonDecision(d))
		}
		history = append(history, entry)
	}
	return history
}

type jsonRun struct {
	ID           string        `json:"id"`
	State        durable.State `json:"state"`
	RunID        string        `json:"runId,omitempty"`
	Created      time.Time     `json:"created,omitzero"`
	Updated      time.Time     `json:"updated,omitzero"`
	CallCount    int           `json:"callCount"`
	WaitingCount int           `json:"waitingCount"`
	JournalBytes int64         `json:"journalBytes"`
	Error        *jsonError    `json:"error,omitempty"`
}

func newJSONRun(s durable.Summary) jsonRun {
	return jsonRun{s.ID, s.State, s.RunID, s.Created, s.Updated, s.Calls, s.Waiting, s.Size, newJSONError(s.Fault)}
}

type jsonDetail struct {
	jsonRun
	Code    string            `json:"code"`
	Modules map[string]string `json:"modules,omitempty"`
	Ask     []string          `json:"ask,omitempty"`
	Calls   []jsonHistory     `json:"calls"`
	Waiting []jsonWaiting     `json:"waiting"`
	Logs    []jsonLog         `json:"logs"`
	Value   json.RawMessage   `json:"value,omitempty"`
}

func newJSONDetail(d *durable.Detail) jsonDetail {
	return jsonDetail{newJSONRun(d.Summary), d.Code, d.Modules, d.Ask, newJSONHistory(d.History), newJSONWaiting(d.History), newJSONLogs(d.Logs), d.Value}
}
