package codetool

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// maxNames bounds a list of packages or modules, and maxProviderNames the list among the essentials.
const (
	maxNames         = 2000
	maxProviderNames = 100
)

// describeExecute is the description of the tool execute.
func describeExecute(config Config, catalog *catalog, declarations string, discovery bool) string {
	description := "Runs a JavaScript or TypeScript program, and gives back its result and console output.\n\n- " +
		strings.Join(append(essentials(config, discovery), details(config)...), "\n- ") + "\n"
	switch {
	case discovery:
		description += "\n" + catalog.overview()
	case declarations != "":
		description += "\nThese globals are the tools:\n\n```ts\n" + declarations + "```\n"
	}
	return description
}

// essentials are enough to work from. Hosts cut descriptions, so they must end within the first 1,000 characters.
func essentials(config Config, discovery bool) []string {
	rules := []string{"Write the body of an async function: `await` at the top level, and `return` the result."}
	if providers := config.Request.Providers; len(providers) > 0 {
		rules = append(rules, "Tools are methods of the globals "+providerNames(providers)+". Each takes one input: `await provider.tool({ field: 1 })`.")
		if discovery {
			rules = append(rules, "First call `search` to find tools and `describe` to read their declarations. Call those as you call this tool, not from a program.")
		} else {
			rules = append(rules, "They are declared below. If that is cut off, use your `search` and `describe` tools if you have them, or return `Object.keys(provider)`.")
		}
	}
	rules = append(rules, "Do a whole task in one program. A failed call throws. Calls that succeeded are not undone, and a new run repeats them.")
	switch {
	case config.Stateful:
		rules = append(rules, "Programs run in one session: top-level variables stay for the next.")
	case config.Durable != nil:
		rules = append(rules, "Each run starts afresh. If one pauses for approval, continue it with `resume`.")
	default:
		rules = append(rules, "Each run starts afresh.")
	}
	fetch := "`fetch` is disabled."
	if canFetch(config.Request) {
		fetch = "`fetch` is available."
	}
	return append(rules, "There are no Node modules (fs, process) and no DOM. "+fetch, describeLimits(config))
}

// details are the pitfalls that cost turns, and what else the request offers.
func details(config Config) []string {
	request := config.Request
	rules := []string{
		"Await every call, with `Promise.all` for independent ones: `forEach(async …)` does not wait, and work left at the return is dropped.",
		"Values cross as JSON, so a tool's answer needs no `JSON.parse`. Dates become ISO strings, bytes become base64, and integers beyond 2^53 are BigInts.",
		"A call's error may have `code` and `data`. Types are not checked.",
		"Return an image or a file, as a tool gave it or as bytes, to have it attached. Do not log it.",
		"Standard built-ins are there, and console, timers, URL, TextEncoder, Buffer, web streams and crypto.",
	}
	if config.Stateful {
		rules = append(rules, "Functions, classes and imports stay too, even after an error, and any name can be declared again. "+
			"Keep what you fetch in a variable, and use it later without fetching it again. "+
			"A program that is only one function without parameters calls it; to declare it and no more, add `return`.")
	}
	if config.Durable != nil {
		rules = append(rules, "A call that a person denies throws an error whose `code` is \"DENIED\".")
	}
	if len(config.Packages) > 0 {
		rules = append(rules, "These npm packages, and no others, can be imported: "+format.Clip(fmt.Sprintf("%q", config.Packages), maxNames))
	} else {
		rules = append(rules, "There are no npm packages.")
	}
	if len(request.Modules) > 0 {
		rules = append(rules, "These modules can be imported: "+format.Clip(fmt.Sprintf("%q", slices.Sorted(maps.Keys(request.Modules))), maxNames))
	}
	if request.Input != nil {
		rules = append(rules, "The global `input` holds data for the program.")
	}
	if canFetch(request) {
		rules = append(rules, "A fetch's response arrives whole, even if it is read as a stream.")
	}
	return rules
}

func canFetch(request client.Request) bool {
	return request.Outbound == protocol.OutboundCaller || request.Outbound == protocol.OutboundNative
}

func providerNames(providers []client.Provider) string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.Name
	}
	return format.Clip(strings.Join(names, ", "), maxProviderNames)
}
