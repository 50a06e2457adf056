package mcp

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// filterKind is what a key's list means.
type filterKind int

const (
	allowsTools filterKind = iota + 1
	deniesTools
	asksFirst
	allowsServers
	allowsServersUnlessEmpty
	deniesServers
	// holdsFilters is an object with further keys in it.
	holdsFilters
	// filtersNothing only spares the person a question, or concerns the host's own tools.
	filtersNothing
)

// toolFilterKeys holds the folded paths that mean the same in a server's entry and at the top of a file.
var toolFilterKeys = keyKinds(map[filterKind]string{
	allowsTools: "includetools includedtools enabledtools availabletools tools.include toolconfiguration.allowedtools",
	deniesTools: "excludetools excludedtools disabledtools disallowedtools deniedtools denytools blockedtools " +
		"tools.exclude tools.deny permissions.deny",
	asksFirst:      "permissions.ask tools.confirmationrequired",
	holdsFilters:   "permissions toolconfiguration",
	filtersNothing: "permissions.allow filtermapping defertools",
})

// entryFilterKeys holds those of a server's entry.
var entryFilterKeys = keyKinds(map[filterKind]string{
	allowsTools: "tools allowedtools allowtools tools.allow tools.allowed",
})

// topFilterKeys holds those of the top of a file.
var topFilterKeys = keyKinds(map[filterKind]string{
	allowsTools:              "tools",
	allowsServers:            "allowedmcpservers",
	allowsServersUnlessEmpty: "mcp.allowed allowmcpservers enabledmcpjsonservers",
	deniesServers:            "mcp.excluded excludemcpservers deniedmcpservers disabledmcpservers disabledmcpjsonservers",
	filtersNothing:           "tools.allowed tools.core coretools tools.sandbox tools.sandboxallowedpaths mcpallowlist permissions.additionaldirectories chat.mcp.discovery.enabled",
})

// Other programs use these paths for things that are no filters, so a wrong shape there is only a warning.
var genericKeys = []string{"tools", "availabletools", "permissions", "permissions.ask", "tools.confirmationrequired", "toolconfiguration"}

func keyKinds(paths map[filterKind]string) map[string]filterKind {
	kinds := map[string]filterKind{}
	for kind, list := range paths {
		for path := range strings.FieldsSeq(list) {
			kinds[path] = kind
		}
	}
	return kinds
}

// readFilter reads a key outside the servers' entries, which may be a filter.
func (f *configFile) readFilter(m member, path string) {
	if topFilterKeys[path] == 0 {
		path = strings.TrimPrefix(path, "mcp.") // A key means the same inside "mcp" as beside it.
	}
	kind := max(toolFilterKeys[path], topFilterKeys[path])
	f.hasFilters = f.hasFilters || kind != 0
	switch {
	case path == "permission", path == "permissions" && isRuleList(m): // See readSwitches.
		f.hasFilters = true
	case path == "enabledmcpjsonservers":
		if !f.root.get("enableallprojectmcpservers").isTrue() {
			f.readServerList(m, kind)
		}
	case path == "allowedtools":
		if len(m.children()) > 0 {
			f.warnf(m, `%q at the top of a file only spares a host's question, and hides no tool; to allow only these, write "includeTools"`, m.key)
		}
	case m.isObject() && (kind == holdsFilters || path == "tools"):
		for _, inner := range m.fields() {
			if path != "tools" || !isToolSwitch(inner) {
				f.readFilter(member{m.key + "." + inner.key, inner.value}, path+"."+fold(inner.key))
			}
		}
	case isNoFilter(m, path, kind):
		f.warnOfShape(m)
	case kind == allowsTools:
		f.rules = append(f.rules, onlyTools(f.toolPatterns(m, ownNameFirst)))
	case kind == deniesTools:
		for _, pattern := range f.toolPatterns(m, anyName) {
			if hostTool.MatchString(pattern.text) {
				pattern.label = "" // It still hides a server's tool of that name, but need not match one.
			}
			f.rules = append(f.rules, toolRule{hide: pattern})
		}
	case kind == asksFirst:
		f.readAskList(m)
	case kind == allowsServers, kind == allowsServersUnlessEmpty, kind == deniesServers:
		f.readServerList(m, kind)
	case kind == 0:
		f.warnIfFilter(m, false)
	}
}

// readServerFilter reads a key of a server's entry, which may be a filter.
func (f *configFile) readServerFilter(s *Server, m member, path string) {
	switch kind := max(toolFilterKeys[path], entryFilterKeys[path]); {
	case m.isObject() && (kind == holdsFilters || path == "tools"):
		var switches []member
		for _, inner := range m.fields() {
			innerPath := path + "." + fold(inner.key)
			if path == "tools" && max(toolFilterKeys[innerPath], entryFilterKeys[innerPath]) == 0 {
				switches = append(switches, inner)
			} else {
				f.readServerFilter(s, member{m.key + "." + inner.key, inner.value}, innerPath)
			}
		}
		s.rules = append(s.rules, f.switchRules(f.toolSwitches(m, switches, ownNameFirst))...)
	case isNoFilter(m, path, kind):
		f.warnOfShape(m)
	case path == "toolconfiguration.enabled" && m.isBool():
		if m.isFalse() {
			s.rules = append(s.rules, onlyTools(nil))
		}
	case kind == allowsTools && s.IncludeTools != nil: // A second allow list narrows the first.
		s.rules = append(s.rules, onlyTools(f.toolPatterns(m, ownNameFirst)))
	case kind == allowsTools:
		s.IncludeTools = f.toolNames(s, m, path == "includetools")
	case kind == deniesTools:
		s.ExcludeTools = append(s.ExcludeTools, f.toolNames(s, m, path == "excludetools" || path == "disabledtools")...)
	case kind == asksFirst:
		f.readAskList(m)
	case kind == 0:
		f.warnIfFilter(m, true)
	}
}

// isNoFilter reports whether a generic key that holds no object of filters holds no list of names either.
func isNoFilter(m member, path string, kind filterKind) bool {
	isNames := m.written() == "*" || m.isList() && !slices.ContainsFunc(m.elements(), func(item member) bool { return !item.isText() })
	return slices.Contains(genericKeys, path) && (kind == holdsFilters || !isNames)
}

func (f *configFile) readAskList(list member) {
	for _, pattern := range f.toolPatterns(list, anyName) {
		if !hostTool.MatchString(pattern.text) {
			f.warnOfAsking(pattern.label)
		}
	}
}

// toolNames reads a list for the exported fields of s.
func (f *configFile) toolNames(s *Server, list member, needsVariables bool) []string {
	names := []string{}
	for _, item := range f.toolItems(list) {
		name := f.namePattern(item, needsVariables)
		if name != item.written() {
			if s.labels == nil {
				s.labels = map[string]string{}
			}
			s.labels[name] = f.label(item)
		}
		names = append(names, name)
	}
	return names
}

func (f *configFile) toolPatterns(list member, reading nameReading) (patterns []toolPattern) {
	for _, item := range f.toolItems(list) {
		patterns = append(patterns, toolPattern{text: f.namePattern(item, false), reading: reading, label: f.label(item)})
	}
	return patterns
}

func (f *configFile) toolItems(list member) []member {
	if list.written() == "*" { // Copilot takes "*" for ["*"].
		return []member{list}
	}
	return f.items(list)
}

func (f *configFile) label(item member) string {
	return fmt.Sprintf("%s: %s in %q", f.place(item), quoteName(item.written()), item.key)
}

// namePattern reads an entry of a filter list. A host's own rules hold text such as Bash(echo ${X}),
// so a variable that is not set stays as written, unless the list needs its variables.
func (f *configFile) namePattern(item member, needsVariables bool) string {
	if !item.isText() && item.kind() != '0' {
		f.failf(item, "each entry of %q must be a name in double quotes", item.key)
	}
	return strings.TrimSpace(variables{file: f, script: true, optional: !needsVariables}.expand(item))
}

// hostTool matches the rules for the own tools of Claude Code, Cursor and Gemini CLI, such as Bash(rm:*).
var hostTool = regexp.MustCompile(`^(Agent|AskUserQuestion|Bash|Edit|Glob|Grep|LS|MultiEdit|NotebookEdit|PowerShell|Read|Shell|ShellTool|Skill|Task|` +
	`TodoWrite|WebFetch|WebSearch|Write|run_shell_command|google_web_search|save_memory|web_fetch|write_file|replace)(\(|$)`)

// shareRules gives every server the rules from the top of the files.
func (c *configSet) shareRules(servers []Server) {
	for i := range c.rules {
		c.rules[i].hide.tally = c.tally(c.rules[i].hide, servers)
		for j, pattern := range c.rules[i].except {
			c.rules[i].except[j].tally = c.tally(pattern, servers)
		}
	}
	for i := range servers {
		servers[i].rules = append(servers[i].rules, c.rules...)
	}
}

// tally starts the count of a pattern's matches. One that names a server which is switched off is no mistake.
func (c *configSet) tally(pattern toolPattern, servers []Server) *matchTally {
	t := &matchTally{waiting: map[string]bool{}}
	for _, server := range servers {
		t.waiting[server.Name] = true
	}
	t.settled = slices.ContainsFunc(c.entries, func(e serverEntry) bool {
		return !t.waiting[e.key] && len(pattern.toolGlobs(e.key)) > 0
	})
	return t
}
