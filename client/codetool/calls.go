package codetool

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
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
			if tool.Annotations.ReadOnly {
				tools[[2]string{p.Name, tool.Name}] = true
			}
		}
	}
	return func(call client.Call) bool {
		return tools[[2]string{call.Provider, call.Tool}] || call.Provider == "fetch" && hop.IsSafe(call.Tool)
	}
}

// describeCalls says what a second run would repeat. After a success it lists only what went wrong.
func describeCalls(providers []client.Provider, calls []client.Call, err error) string {
	isRead := readOnly(providers)
	var counts []string
	var list strings.Builder
	for _, verdict := range verdicts {
		count, reads := 0, 0
		for _, call := range calls {
			if verdictOf(call) != verdict {
				continue
			}
			count++
			if verdict == succeeded && isRead(call) {
				reads++
			} else if verdict != succeeded || err != nil {
				list.WriteString("\n  " + describeCall(call, verdict))
			}
		}
		if reads > 0 {
			counts = append(counts, fmt.Sprintf("%d %s (%d read-only)", count, verdict, reads))
		} else if count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, verdict))
		}
	}
	tally := strings.Join(counts, "; ")
	switch {
	case err == nil && list.Len() == 0:
		return ""
	case err == nil:
		return "Calls: " + tally + "." + list.String()
	case errors.Is(err, protocol.Paused):
		return "Calls so far, which will not be repeated: " + cmp.Or(tally, "none") + "." + list.String()
	case errors.Is(err, protocol.WorkerLost):
		return "Calls are not undone, and logs and fetches may be missing here. Known calls: " + cmp.Or(tally, "none") + "." + list.String()
	case len(calls) == 0:
		return "No tool was called."
	}
	return "Calls before the failure, which are not undone: " + tally + "." + list.String()
}

func describeCall(call client.Call, verdict string) string {
	switch {
	case call.HTTPStatus != 0 && (verdict == succeeded || verdict == httpError):
		verdict = fmt.Sprintf("answered HTTP %d", call.HTTPStatus)
	case call.HTTPStatus != 0:
		verdict += fmt.Sprintf(" (HTTP %d)", call.HTTPStatus)
	case call.Provider == "fetch" && verdict == succeeded:
		verdict = "answered" // an old node does not report the status
	}
	text := fmt.Sprintf("%s.%s(%s): %s", format.Clip(call.Provider, maxCallText), protocol.Alias(format.Clip(call.Tool, maxCallText)),
		format.Clip(call.Input, maxCallText), verdict)
	if call.Error != "" {
		text += ": " + format.Clip(call.Error, maxCallText)
	}
	return printable(text)
}

// adviseRetry says whether a program that failed through no fault of its own can simply be run again.
func adviseRetry(request client.Request, calls []client.Call, fault *protocol.Fault) string {
	isRead := readOnly(request.Providers)
	wrote := slices.ContainsFunc(calls, func(call client.Call) bool {
		return call.Status != protocol.CallRefused && call.Status != protocol.CallNotStarted && !isRead(call)
	})
	// A node that is lost takes its record of native fetches with it.
	if wrote || fault.Code == protocol.WorkerLost && request.Outbound == protocol.OutboundNative {
		return "The program is not at fault, but running it again would repeat its writes. Run only what is left to do."
	}
	return "The program is not at fault, and may succeed if run again."
}
