// Package names turns the names that others chose for providers and tools into ones that a request can use.
package names

import (
	"fmt"
	"strings"

	"github.com/paddock/paddock/protocol"
)

// longestName leaves room for a suffix within the protocol's bound on names.
const longestName = 240

// Providers gives each server a global of its own.
func Providers(servers []string) []string {
	wanted := make([]string, len(servers))
	for i, server := range servers {
		name := protocol.Alias(shorten(server))
		if strings.HasPrefix(name, "__") {
			name = "_" + strings.TrimLeft(name, "_")
		}
		if protocol.Reserved(name) {
			name += "Tools"
		}
		wanted[i] = name
	}
	return distinct(servers, wanted)
}

// Tools keeps each tool's own name unless its alias is another's too.
func Tools(tools []string) []string {
	wanted := make([]string, len(tools))
	for i, tool := range tools {
		wanted[i] = shorten(tool)
	}
	return distinct(tools, wanted)
}

func shorten(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), longestName)], "")
}

// distinct numbers the wanted names whose aliases collide. A name that is an
// identifier as given is served first, so that it never leads to another's tool.
func distinct(given, wanted []string) []string {
	names := make([]string, len(given))
	taken := make(map[string]bool, len(given))
	for _, exactOnly := range []bool{true, false} {
		for i, name := range wanted {
			alias := protocol.Alias(name)
			if names[i] == "" && !taken[alias] && (!exactOnly || alias == given[i]) {
				names[i], taken[alias] = name, true
			}
		}
	}
	// used counts the numbers that each stem has tried, so that none is tried twice.
	used := map[string]int{}
	for i, name := range wanted {
		for stem := strings.TrimRight(protocol.Alias(name), "_"); names[i] == ""; used[stem]++ {
			numbered := fmt.Sprintf("%s_%d", stem, used[stem]+2)
			if !taken[numbered] {
				names[i], taken[numbered] = numbered, true
			}
		}
	}
	return names
}
