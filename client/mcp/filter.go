package mcp

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/paddock/paddock/client/mcp/internal/session"
)

// toolRule hides the tools that match hide and none of except. Every filter comes down
// to such rules, and none can show a tool that another hides: deny wins over allow.
type toolRule struct {
	hide   toolPattern
	except []toolPattern
}

// onlyTools is the rule for an allow list.
func onlyTools(allowed []toolPattern) toolRule {
	return toolRule{hide: toolPattern{text: "*"}, except: allowed}
}

// offered leaves out what the configuration hides, and what is listed twice or without a name.
func (s Server) offered(tools []session.Tool) (kept []session.Tool, warnings []string) {
	listed := map[string]bool{}
	for _, tool := range tools {
		if tool.Name != "" && !listed[tool.Name] {
			listed[tool.Name] = true
			kept = append(kept, tool)
		}
	}
	match := func(pattern toolPattern) []string {
		names := pattern.match(s.Name, listed)
		if warning := pattern.warning(s.Name, len(names) > 0); warning != "" && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
		return names
	}
	hidden := map[string]bool{}
	for _, rule := range s.toolRules() {
		spared := map[string]bool{}
		for _, pattern := range rule.except {
			for _, name := range match(pattern) {
				spared[name] = true
			}
		}
		for _, name := range match(rule.hide) {
			hidden[name] = hidden[name] || !spared[name]
		}
	}
	kept = slices.DeleteFunc(kept, func(tool session.Tool) bool { return hidden[tool.Name] })
	if len(kept) == 0 && len(listed) > 0 {
		warnings = append(warnings, fmt.Sprintf("the filters hide every tool of MCP server %q", s.Name))
	}
	return kept, warnings
}

func (s Server) toolRules() []toolRule {
	rules := slices.Clone(s.rules)
	var allowed []toolPattern
	for _, text := range s.IncludeTools {
		allowed = append(allowed, toolPattern{text: text, label: cmp.Or(s.labels[text], quoteName(text)+" in the list of allowed tools")})
	}
	if s.IncludeTools != nil {
		rules = append(rules, onlyTools(allowed))
	}
	for _, text := range s.ExcludeTools {
		rules = append(rules, toolRule{hide: toolPattern{text: text, label: cmp.Or(s.labels[text], quoteName(text)+" in the list of excluded tools")}})
	}
	return rules
}

// warning is empty unless the pattern is now known to match nothing.
func (p toolPattern) warning(server string, matched bool) string {
	switch {
	case p.label == "" || p.text == "*":
	case p.tally == nil && !matched:
		return fmt.Sprintf("%s matches no tool of MCP server %q; check its spelling", p.label, server)
	case p.tally != nil && p.tally.missedByAll(server, matched):
		return fmt.Sprintf("%s matches no tool of MCP server %q or of any other; check its spelling", p.label, server)
	}
	return ""
}

// matchTally follows a pattern that all servers share, which is a mistake only if it matches on none.
type matchTally struct {
	mu      sync.Mutex
	waiting map[string]bool // The servers that have not listed their tools.
	settled bool
}

// missedByAll notes a server's result. It is true once, when the last server has had no match either.
func (t *matchTally) missedByAll(server string, matched bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.waiting, server)
	missed := !t.settled && !matched && len(t.waiting) == 0
	t.settled = t.settled || matched || missed
	return missed
}
