package codetool

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

//go:embed rules.txt
var commonRules string

// rules tells a model how to write a program for this request.
func rules(request client.Request) string {
	text := commonRules
	if request.Outbound == protocol.OutboundCaller || request.Outbound == protocol.OutboundNative {
		text += "- `fetch` is available. A response arrives whole, even if it is read as a stream.\n"
	} else {
		text += "- `fetch` is disabled.\n"
	}
	if len(request.Modules) > 0 {
		text += "- These modules can be imported: " + format.Clip(fmt.Sprintf("%q", slices.Sorted(maps.Keys(request.Modules))), 2000) + "\n"
	}
	if request.Limits.Timeout > 0 {
		text += fmt.Sprintf("- A program may run for %s, not counting its waits for tools.\n", request.Limits.Timeout)
	}
	return text
}
