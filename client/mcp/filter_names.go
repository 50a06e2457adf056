package mcp

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/internal/names"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// toolPattern is one entry of a tool filter.
type toolPattern struct {
	text    string
	reading nameReading
	// label is what a warning calls the entry. One with no label need not match.
	label string
	// tally is set where the entry is for every server.
	tally *matchTally
}

// nameReading says how to take an entry such as db_query, which may be a tool's own name or a qualified one.
type nameReading int

const (
	// ownNameFirst takes it as qualified only if it matches no tool as it stands.
	ownNameFirst nameReading = iota
	// qualifiedName takes it only as qualified.
	qualifiedName
	// anyName takes it both ways, and is for denying.
	anyName
)

// qualifiedForms are the ways that hosts put a server's name before a tool's.
var qualifiedForms = []struct{ lead, separator string }{
	{"mcp__", "__"}, {"mcp_", "_"}, {"mcp:", ":"}, {"@", "/"},
	{"", "__"}, {"", "."}, {"", "/"}, {"", ":"}, {"", "_"}, {"", "-"},
}

// match returns the names in listed that the pattern covers.
func (p toolPattern) match(server string, listed map[string]bool) []string {
	var names []string
	if p.reading != qualifiedName {
		// Paddock cannot filter by arguments, so tool(arguments) stands for the whole tool.
		name, _, _ := strings.Cut(p.text, "(")
		names = matchTools([]string{p.text, name}, "", listed)
	}
	if p.reading == ownNameFirst && len(names) > 0 {
		return names
	}
	names = append(names, matchTools(p.toolGlobs(server), "", listed)...)
	if p.reading != ownNameFirst { // In opencode, a wildcard may cover the server's name and the tool's at once.
		names = append(names, matchTools([]string{p.text}, hostSpelling(server)+"_", listed)...)
	}
	return names
}

// toolGlobs returns what the pattern says of tools, for each way in which it names this server.
func (p toolPattern) toolGlobs(server string) (globs []string) {
	spellings := serverSpellings(server)
	text, inside, called := strings.Cut(p.text, "(")
	switch inside = strings.TrimSuffix(inside, ")"); {
	case called && slices.Contains(spellings, text): // Copilot's server(tool).
		return []string{inside}
	case called && strings.EqualFold(text, "mcp"): // Cursor's Mcp(server:tool).
		text = "mcp:" + inside
	case p.reading == anyName && slices.Contains(spellings, text):
		return []string{"*"}
	}
	for _, form := range qualifiedForms {
		rest, ok := strings.CutPrefix(text, form.lead)
		if !ok {
			continue
		}
		serverGlob, tool, separated := strings.Cut(rest, form.separator)
		for _, name := range spellings {
			if tool, ok := strings.CutPrefix(rest, name+form.separator); ok {
				globs = append(globs, tool)
			}
			switch {
			case form.lead != "" && !separated && matchGlob(serverGlob, name), form.lead != "" && rest == name:
				globs = append(globs, "*")
			// Tools' own names are full of _ and -, so there *_table does not mean any server's "table".
			case separated && (form.lead != "" || form.separator != "_" && form.separator != "-") && matchGlob(serverGlob, name):
				globs = append(globs, tool)
			}
		}
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

// matchTools returns the names that match some glob once prefix is put before them.
func matchTools(globs []string, prefix string, listed map[string]bool) (names []string) {
	for name := range listed {
		covers := func(glob string) bool {
			// People copy names from programs, where add-row is add_row. A name that is one tool's own means no other.
			return matchGlob(glob, prefix+name) || !listed[strings.TrimPrefix(glob, prefix)] &&
				(matchGlob(glob, prefix+protocol.Alias(name)) || matchGlob(glob, prefix+hostSpelling(name)))
		}
		if slices.ContainsFunc(globs, covers) {
			names = append(names, name)
		}
	}
	return names
}

func serverSpellings(name string) []string {
	return []string{name, hostSpelling(name), names.Providers([]string{name})[0]}
}

var notInHostNames = regexp.MustCompile(`[^\w-]`)

// hostSpelling is a name as hosts pass it to a model.
func hostSpelling(name string) string { return notInHostNames.ReplaceAllString(name, "_") }

// globSyntax makes a slash an ordinary character, and takes the shell's [!a] for [^a].
var globSyntax = strings.NewReplacer("/", "\x00", "[!", "[^")

func matchGlob(pattern, name string) bool {
	matched, _ := path.Match(globSyntax.Replace(pattern), strings.ReplaceAll(name, "/", "\x00"))
	return matched || pattern == name
}

// notInNames finds where arguments, an assignment or an address begin, any of which may hold a secret.
var notInNames = regexp.MustCompile(`(?s)(\(|=|://|:-).+`)

// quoteName quotes a filter's entry for a warning.
func quoteName(name string) string {
	return strconv.Quote(format.Clip(notInNames.ReplaceAllString(name, "$1…"), 100))
}
