// Package ask matches calls against the patterns that say which need approval.
package ask

import (
	"path"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// Writes is the pattern for every tool that is not read-only. Any other is a glob over provider.tool.
const Writes = "writes"

// Match reports whether some pattern covers a tool, by its name or its alias.
func Match(patterns []string, provider, tool string, readOnly bool) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return pattern == Writes && !readOnly || glob(pattern, provider+"."+tool) || glob(pattern, provider+"."+protocol.Alias(tool))
	})
}

// glob is path.Match, except that a slash is an ordinary character.
func glob(pattern, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}

// Check refuses a pattern that covers no tool, since a misspelt one would let calls through unasked.
// The providers that are named in open have tools of any name.
func Check(patterns []string, program *protocol.Program, open []string) *protocol.Fault {
	providers := program.Providers
	if program.Outbound == protocol.OutboundCaller {
		providers, open = append(slices.Clip(providers), protocol.Provider{Name: "fetch"}), append(slices.Clip(open), "fetch")
	}
	for _, pattern := range patterns {
		covers := func(p protocol.Provider) bool {
			if slices.Contains(open, p.Name) {
				provider, _, dotted := strings.Cut(pattern, ".")
				return glob(provider, p.Name) && (dotted || strings.Contains(provider, "*"))
			}
			return slices.ContainsFunc(p.Tools, func(tool string) bool { return Match([]string{pattern}, p.Name, tool, true) })
		}
		if _, err := path.Match(pattern, ""); err != nil || pattern != Writes && !slices.ContainsFunc(providers, covers) {
			return protocol.InvalidRequest.Faultf("the pattern %q (--ask) matches no tool; write provider.tool, with * for any text, or %q for every tool that is not read-only",
				format.Clip(pattern, 256), Writes)
		}
	}
	return nil
}
