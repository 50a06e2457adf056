package codetool

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

const maxCallText = 200

// verdicts say what each status means for the world, the weightiest first.
var verdicts = []struct {
	status protocol.CallStatus
	words  string
}{
	{protocol.CallOK, "succeeded"},
	{protocol.CallUnknown, "cancelled midway, effect unknown"},
	{protocol.CallFailed, "failed"},
	{protocol.CallRefused, "refused, no effect"},
	{protocol.CallNotStarted, "not started, no effect"},
}

// describeCalls says what a second run would repeat. After a success it lists only what went wrong.
func describeCalls(providers []client.Provider, calls []client.Call, err error) string {
	readOnly := map[[2]string]bool{}
	for _, p := range providers {
		for _, tool := range p.Tools {
			if tool.Annotations.ReadOnly {
				readOnly[[2]string{p.Name, tool.Name}] = true
			}
		}
	}
	var counts []string
	var list strings.Builder
	for _, verdict := range verdicts {
		succeeded := verdict.status == protocol.CallOK
		count, reads := 0, 0
		for _, call := range calls {
			if call.Status != verdict.status {
				continue
			}
			count++
			if succeeded && readOnly[[2]string{call.Provider, call.Tool}] {
				reads++
			} else if !succeeded || err != nil {
				list.WriteString("\n  " + describeCall(call, verdict.words))
			}
		}
		if reads > 0 {
			counts = append(counts, fmt.Sprintf("%d %s (%d read-only)", count, verdict.words, reads))
		} else if count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, verdict.words))
		}
	}
	tally := strings.Join(counts, "; ")
	switch {
	case err == nil && list.Len() == 0:
		return ""
	case err == nil:
		return "Calls: " + tally + "." + list.String()
	case errors.Is(err, protocol.WorkerLost):
		return "Calls are not undone, and logs and fetches may be missing here. Known calls: " + cmp.Or(tally, "none") + "." + list.String()
	case len(calls) == 0:
		return "No tool was called."
	}
	return "Calls before the failure, which are not undone: " + tally + "." + list.String()
}

func describeCall(call client.Call, verdict string) string {
	text := fmt.Sprintf("%s.%s(%s): %s", format.Clip(call.Provider, maxCallText), protocol.Alias(format.Clip(call.Tool, maxCallText)),
		format.Clip(call.Input, maxCallText), verdict)
	if call.Error != "" {
		text += ": " + format.Clip(call.Error, maxCallText)
	}
	return printable(text)
}
