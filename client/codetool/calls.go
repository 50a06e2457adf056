package codetool

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/hop"
	"github.com/paddock/paddock/protocol"
)

const maxCallText = 200

// The verdicts say what a call means for the world.
const (
	succeeded   = "succeeded"
	undelivered = "took effect, but the program got an error"
	httpError   = "got an HTTP error"
	interrupted = "cancelled midway, effect unknown"
	unanswered  = "got no answer, effect unknown"
	failed      = "failed"
	refused     = "refused, no effect"
	notStarted  = "not started, no effect"
)

// verdicts has the weightiest first.
var verdicts = []string{succeeded, undelivered, interrupted, unanswered, httpError, failed, refused, notStarted}

func verdictOf(call client.Call) string {
	switch call.Status {
	case protocol.CallOK:
		switch {
		case call.HTTPStatus >= http.StatusBadRequest:
			return httpError
		case call.Error != "":
			return undelivered
		}
		return succeeded
	case protocol.CallFailed:
		return failed
	case protocol.CallRefused:
		return refused
	case protocol.CallNotStarted:
		return notStarted
	}
	if call.Error == "" {
		return interrupted
	}
	return unanswered
}

// readOnly returns a test for the calls that change nothing.
func readOnly(providers []client.Provider) func(client.Call) bool {
	tools := map[[2]string]bool{}
	for _, p := range providers {
		for _, tool := range p.Tools {
			tools[[2]string{p.Name, tool.Name}] = tool.Annotations.ReadOnly
		}
	}
	return func(call client.Call) bool {
		reads, declared := tools[[2]string{call.Provider, call.Tool}]
		if !declared {
			reads = tools[[2]string{call.Provider, strings.TrimSuffix(call.Tool, host.RawSuffix)}]
		}
		return reads || call.Provider == "fetch" && hop.IsSafe(call.Tool)
	}
}

// mayHaveWritten reports whether running the program again could repeat an effect.
func mayHaveWritten(providers []client.Provider, calls []client.Call) bool {
	isRead := readOnly(providers)
	return slices.ContainsFunc(calls, func(call client.Call) bool { return wasPerformed(call) && !isRead(call) })
}

func wasPerformed(call client.Call) bool {
	return call.Status != protocol.CallRefused && call.Status != protocol.CallNotStarted
}

// callsSection says what a second run would repeat. After a success it lists only what went wrong.
func callsSection(providers []client.Provider, calls []client.Call, err error) section {
	isRead := readOnly(providers)
	var counts []string
	var groups []group
	for _, verdict := range verdicts {
		var listed []client.Call
		count, reads := 0, 0
		for _, call := range calls {
			if verdictOf(call) != verdict {
				continue
			}
			count++
			if verdict == succeeded && isRead(call) {
				reads++
			} else if verdict != succeeded || err != nil {
				listed = append(listed, call)
			}
		}
		groups = append(groups, groupAlike(listed)...)
		if reads > 0 {
			counts = append(counts, fmt.Sprintf("%d %s (%d read-only)", count, verdict, reads))
		} else if count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, verdict))
		}
	}
	if err == nil && len(groups) == 0 {
		return section{}
	}
	heading := callsHeading(strings.Join(counts, "; "), err)
	var details, summaries strings.Builder
	for _, g := range groups {
		details.WriteString(g.describe(wasPerformed(g[0]) && !isRead(g[0])))
		summaries.WriteString(g.summary())
	}
	full, brief := heading+details.String(), heading+summaries.String()
	return section{size: len(full), write: func(limit int) string {
		// The weightiest calls come first. If the inputs would crowd one of them out, the inputs go.
		if len(full) <= limit || len(groups) == 1 {
			return cutEnd(full, limit)
		}
		return cutEnd(brief, limit)
	}}
}

func callsHeading(tally string, err error) string {
	switch {
	case err == nil:
		return "Calls: " + tally + "."
	case errors.Is(err, protocol.Paused):
		return "Calls so far, which will not be repeated: " + cmp.Or(tally, "none") + "."
	case errors.Is(err, protocol.WorkerLost):
		return "Calls are not undone, and logs and fetches may be missing here. Known calls: " + cmp.Or(tally, "none") + "."
	case tally == "":
		return "No tool was called."
	}
	return "Calls before the failure, which are not undone: " + tally + "."
}

// describeCall writes a call, and its error if it has one.
func describeCall(call client.Call, verdict string) string {
	text := fmt.Sprintf("%s(%s): %s", nameOf(call), inputOf(call), verdict)
	if call.Error != "" {
		text += ": " + errorOf(call)
	}
	return text
}

func nameOf(call client.Call) string {
	tool := strings.TrimSuffix(call.Tool, host.RawSuffix)
	return printable(format.Clip(call.Provider, maxCallText) + "." + protocol.Alias(format.Clip(tool, maxCallText)) + call.Tool[len(tool):])
}

func inputOf(call client.Call) string { return printable(format.Clip(call.Input, maxCallText)) }
func errorOf(call client.Call) string { return printable(format.Clip(call.Error, maxCallText)) }

// endingOf is a call's verdict, with the status of a fetch.
func endingOf(call client.Call) string {
	switch verdict := verdictOf(call); {
	case call.HTTPStatus != 0 && (verdict == succeeded || verdict == httpError):
		return fmt.Sprintf("answered HTTP %d", call.HTTPStatus)
	case call.HTTPStatus != 0:
		return fmt.Sprintf("%s (HTTP %d)", verdict, call.HTTPStatus)
	case call.Provider == "fetch" && verdict == succeeded:
		return "answered" // an old node does not report the status
	default:
		return verdict
	}
}
