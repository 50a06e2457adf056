package codetool

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/protocol"
)

// unfinishedOutcome is the outcome of a durable run that can be resumed.
func unfinishedOutcome(id string, request client.Request, result *durable.Result, err error, budget int) Outcome {
	outcome := Outcome{Err: err, Operator: operatorOf(err), Result: &result.Result, DurableID: id}
	// The advice is never cut.
	advice := fmt.Sprintf("Do not write this program, or any part of it, again: that would repeat its calls. "+
		"To continue it, call resume with {\"id\": %q}", id)
	sections := []section{cuttable("Interrupted: " + errorText(err))}
	switch {
	case errors.Is(err, protocol.Paused):
		advice = "Paused: the run waits for a person, and has not failed. " + advice + " once they have decided. Until then, tell the user what waits."
		sections[0] = cuttable(describeWaiting(result.Waiting))
	case result.State == durable.Blocked:
		advice += " once a person has mended the cause. Until then, tell the user."
	default:
		advice += "."
	}
	waits := map[int]bool{}
	for _, call := range result.Waiting {
		waits[call.Number] = true
	}
	if made := slices.DeleteFunc(slices.Clone(result.Calls), func(call client.Call) bool { return waits[call.Number] }); len(made) > 0 {
		sections = append(sections, callsSection(request.Providers, made, protocol.Paused))
	}
	sections = append(sections, consoleSection(result.Logs))
	outcome.Text = advice + "\n\n" + fit(sections, budget-len(advice)-2)
	return outcome
}

func describeWaiting(calls []durable.Call) string {
	var text strings.Builder
	text.WriteString("Waiting:")
	for _, call := range calls {
		reason := "needs approval, no effect yet"
		if call.Reason == durable.Unknown {
			reason = "may or may not have taken effect; a person must say which"
		}
		text.WriteString("\n  " + describeCall(client.Call{Provider: call.Provider, Tool: call.Tool, Input: string(call.Input)}, reason))
	}
	return text.String()
}
