package helper

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
)

// listTools is a JSON array that alternates each tool's name and its alias. js/providers.js parses it when it has to.
func listTools(provider protocol.Provider) pipe.Text {
	names := make([]string, 0, 2*len(provider.Tools))
	for _, tool := range provider.Tools {
		names = append(names, tool, protocol.Alias(tool))
	}
	text, _ := json.Marshal(names) // strings always encode
	return text
}

// hintForProviders helps a program that calls a tool without its provider, or guesses at the provider's name.
func hintForProviders(providers []protocol.Provider, global string) string {
	const shown = 20
	guessed := slices.Contains([]string{"tool", "tools", "functions", "mcp", "api", "codemode"}, global)
	var names []string
	for _, p := range providers {
		if slices.ContainsFunc(p.Tools, func(tool string) bool { return protocol.Alias(tool) == global }) {
			return "the tool is " + p.Name + "." + global
		}
		names = append(names, p.Name)
		guessed = guessed || strings.EqualFold(p.Name, global)
	}
	if !guessed || len(names) == 0 {
		return ""
	}
	if len(names) > shown {
		names = append(names[:shown], "...")
	}
	return "the tools are methods of: " + strings.Join(names, ", ")
}
