package guest

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/paddock/paddock/protocol"
)

// providers keeps the names of the declared tools outside the isolate, so that
// a program pays only for those that it uses. See js/providers.js.
type providers []protocol.Provider

// names is a JSON array. A provider's name is an identifier, and needs no escaping.
func (p providers) names() string {
	quoted := make([]string, len(p))
	for i := range p {
		quoted[i] = `"` + p[i].Name + `"`
	}
	return "[" + strings.Join(quoted, ",") + "]"
}

// tools is a JSON array that alternates each tool's name and its alias.
func (p providers) tools(provider int) string {
	names := make([]string, 0, 2*len(p[provider].Tools))
	for _, tool := range p[provider].Tools {
		names = append(names, tool, protocol.Alias(tool))
	}
	text, _ := json.Marshal(names) // strings always encode
	return string(text)
}

// tool returns the name of the tool that has this name or alias, or "".
func (p providers) tool(provider int, key string) string {
	tools := p[provider].Tools
	if i := slices.IndexFunc(tools, func(tool string) bool { return tool == key || protocol.Alias(tool) == key }); i >= 0 {
		return tools[i]
	}
	return ""
}

// hintForMissing helps a program that calls a tool without its provider, or guesses at the provider's name.
func (p providers) hintForMissing(global string) string {
	const shown = 20
	guessed := slices.Contains([]string{"tool", "tools", "functions", "mcp", "api", "codemode"}, global)
	names := make([]string, len(p))
	for i := range p {
		if p.tool(i, global) != "" {
			return "the tool is " + p[i].Name + "." + global
		}
		names[i], guessed = p[i].Name, guessed || strings.EqualFold(p[i].Name, global)
	}
	if !guessed || len(names) == 0 {
		return ""
	}
	if len(names) > shown {
		names = append(names[:shown], "...")
	}
	return "the tools are methods of: " + strings.Join(names, ", ")
}
