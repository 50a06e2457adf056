package mcp

import (
	"cmp"
	"regexp"
	"strings"
)

func (f *configFile) warnOfAsking(label string) {
	f.warnings = append(f.warnings, label+" tells a host to ask first, which Paddock does not take from a file; to be asked, pass --ask")
}

// warnOfShape warns of a generic key, such as "tools", that holds something other than a filter.
func (f *configFile) warnOfShape(m member) {
	if len(m.children()) > 0 || m.written() != "" {
		f.warnf(m, `%s does not have the shape of a filter, so Paddock does not apply it; to filter, write "includeTools" or "excludeTools"`, quoteName(m.key))
	}
}

// These find words in a key whose parts are joined by spaces.
var (
	keyWordBreak = regexp.MustCompile(`([a-z])([A-Z])|[\W_]+`)
	filterWord   = regexp.MustCompile(`\b(allow|den[yi]|disallow|inclu|exclu|block|blacklist|whitelist|enable|disable|filter|hid[de]|forbid|restrict|permi|only|ignore)`)
	askWord      = regexp.MustCompile(`\b(ask\b|confirm|approval)`)
	subjectWord  = regexp.MustCompile(`\b(tools?|mcp|mcpjson|servers|permissions)\b`)
	toolWord     = regexp.MustCompile(`\btools?\b`)
	listOfTools  = regexp.MustCompile(`tools$|^(allow|deny|block|black|white) ?list$|^(allow|allowed|deny|denied|exclude|excluded|blocked)$`)
	offIfFalse   = regexp.MustCompile(`^(is )?(active|enabled?)$|\b(enable|allow).*\btool|\btool.*\b(enable|allow)`)
	sparesAsking = regexp.MustCompile(`auto ?(approve|accept|confirm)|always ?allow|trust`)
)

func keyWords(key string) string { return strings.ToLower(keyWordBreak.ReplaceAllString(key, "$1 $2")) }

// warnIfFilter warns of an unknown key that looks like a filter, or has one anywhere inside it.
// It quotes only that key, since those inside may be secrets.
func (f *configFile) warnIfFilter(m member, inEntry bool) {
	switch (keyContext{inEntry: inEntry, relevant: inEntry}).resembles(m) {
	case asksFirst:
		f.warnOfAsking(f.place(m) + ": " + quoteName(m.key))
	case deniesTools:
		f.warnf(m, `%s looks like a filter, but Paddock does not know it and does not apply it; write "includeTools" or "excludeTools"`, quoteName(m.key))
	}
}

// keyContext is what the keys around an unknown key say of it.
type keyContext struct {
	inEntry, nested bool
	// relevant is set in a server's entry, and under a key that mentions tools or servers. Most of an editor's settings do not.
	relevant bool
	// underTools is set under a key that mentions tools.
	underTools bool
}

// resembles returns deniesTools for what looks like any filter, asksFirst for a rule to ask, and otherwise 0.
func (c keyContext) resembles(m member) filterKind {
	words, children := keyWords(m.key), m.children()
	c.relevant = c.relevant || subjectWord.MatchString(words)
	aboutTools := c.underTools || toolWord.MatchString(words)
	// Settings are full of flags, so a single value counts only where it is likely to be about the server's tools.
	counts := len(children) > 0 || m.written() != "" && !m.isFalse() && (c.inEntry && !c.nested || c.nested && aboutTools)
	parent, _, _ := strings.Cut(m.key, ".")
	switch {
	case sparesAsking.MatchString(words):
		return 0
	case counts && c.relevant && askWord.MatchString(words):
		return asksFirst
	case counts && c.relevant && filterWord.MatchString(words), // "blockedServers": ["db"]
		counts && (c.relevant || !c.nested) && listOfTools.MatchString(words), // "denylist": ["drop"]
		m.isBool() && c.underTools,                                                                   // "toolSettings": {"drop": false}
		m.isFalse() && toolFilterKeys[fold(parent)] == holdsFilters,                                  // "permissions": {"drop": false}
		m.isFalse() && c.inEntry && (!c.nested || aboutTools) && offIfFalse.MatchString(words),       // "isActive": false
		c.relevant && (m.written() == "deny" || c.nested && m.isObject() && effectOf(m) == denyTool): // "x": {"drop": {"enabled": false}}
		return deniesTools
	}
	c.nested, c.underTools = true, aboutTools
	var kind filterKind
	for _, child := range children {
		if kind != deniesTools {
			kind = cmp.Or(c.resembles(child), kind)
		}
	}
	return kind
}
