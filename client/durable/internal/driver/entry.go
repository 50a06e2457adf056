package driver

import (
	"cmp"
	"encoding/json"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable/internal/journal"
	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// maxLogged bounds a call's input and its error in the call log.
const maxLogged = 1 << 10

func started(c *journal.CallState) client.Call {
	input := c.Input
	if c.Provider == journal.FetchProvider && c.ID != 0 {
		var request journal.HTTP
		_ = json.Unmarshal([]byte(input), &request) // it is what NewCall wrote
		input = request.URL
	}
	return client.Call{Number: c.Number, Provider: c.Provider, Tool: c.Tool, Input: format.Clip(input, maxLogged)}
}

// Entry is a call as the call log has it.
func Entry(c *journal.CallState) client.Call {
	entry := started(c)
	switch o := c.Outcome; {
	case o != nil:
		entry.Status, entry.HTTPStatus, entry.Duration = o.Status, o.HTTPStatus, o.Took
		if o.Error != nil {
			entry.Error, entry.ErrorCode = format.Clip(o.Error.Message, maxLogged), o.Error.Code
		}
	case c.Starts > 0:
		entry.Status = protocol.CallUnknown
	default:
		entry.Status = cmp.Or(c.Unsent, protocol.CallNotStarted)
	}
	return entry
}

// verdictOutcome is the outcome that a person has given a call.
func verdictOutcome(c *journal.CallState) ended {
	switch d := c.Verdict; {
	case d.Verdict == journal.Deny:
		return failure(protocol.CallRefused, "DENIED", cmp.Or(d.Reason, "the call was denied"))
	case d.Verdict == journal.Fail:
		return failure(protocol.CallFailed, "", d.Reason)
	case c.Provider == journal.FetchProvider:
		var response journal.HTTP
		_ = json.Unmarshal([]byte(d.Value), &response) // it was checked when it was decided
		answer := (&journal.Outcome{HTTP: &response}).Answer()
		return ended{outcome: host.Outcome{Answer: answer, HTTPStatus: response.Status}, status: protocol.CallOK}
	default:
		return ended{outcome: host.Outcome{Answer: message.Answer{Value: []byte(d.Value)}}, status: protocol.CallOK}
	}
}
