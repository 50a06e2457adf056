package codetool

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

//go:embed rules.txt
var commonRules string

const durableRules = "- A call may need a person's approval. The run then pauses, and you are told how to continue it. " +
	"A denied call throws an error whose `code` is \"DENIED\".\n"

// describeExecute is the description of the tool execute.
func describeExecute(config Config, catalog *catalog, declarations string, discovery bool) string {
	description := rules(config)
	if config.Durable != nil {
		description += durableRules
	}
	switch {
	case discovery:
		description += "\n" + catalog.overview()
	case declarations != "":
		description += "\nThese globals are the tools:\n\n```ts\n" + declarations + "```\n"
	}
	return description
}

// rules tells a model how to write a program for this request.
func rules(config Config) string {
	request, text := config.Request, commonRules
	if config.Stateful {
		text += "- Programs run in one session: top-level variables, functions, classes and imports stay for the next program, even after an error, " +
			"and any name can be declared again. Keep what you fetch in a variable, and use it later without fetching it again. " +
			"A program that is only one function without parameters calls it; to declare it and no more, add `return`.\n"
	} else {
		text += "- Each run starts afresh.\n"
	}
	if len(config.Packages) > 0 {
		text += "- These npm packages, and no others, can be imported: " + format.Clip(fmt.Sprintf("%q", config.Packages), 2000) + "\n"
	} else {
		text += "- There are no npm packages.\n"
	}
	if request.Input != nil {
		text += "- The global `input` holds data for the program.\n"
	}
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
