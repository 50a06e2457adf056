package mcp

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/paddock/paddock/internal/format"
)

func (f *configFile) warnOfAsking(pattern toolPattern) {
	f.warnings = append(f.warnings, pattern.label+" tells a host to ask first, which Paddock does not take from a file; to be asked, pass --ask")
}

// These find words in a key whose parts are joined by spaces.
var (
	keyWordBreak = regexp.MustCompile(`([a-z])([A-Z])|[\W_]+`)
	filterWord   = regexp.MustCompile(`\b(allow|den[yi]|disallow|inclu|exclu|block|blacklist|whitelist|enable|disable|filter|hid[de]|forbid|restrict|permi|only|ignore)`)
	askWord      = regexp.MustCompile(`\b(ask\b|confirm|approval)`)
	subjectWord  = regexp.MustCompile(`\b(tools?|mcp|mcpjson|servers|permissions)\b`)
	listOfTools  = regexp.MustCompile(`tools$|^(allow|deny|block|black|white) ?list$|^(allow|allowed|deny|denied|exclude|excluded|blocked)$`)
	sparesAsking = regexp.MustCompile(`auto ?(approve|accept|confirm)|always ?allow|trust`)
)

// warnIfFilter warns of an unknown key that looks like a filter. Among all of an editor's
// settings, only one that mentions tools or servers does.
func (f *configFile) warnIfFilter(m member, inEntry bool) {
	words := strings.ToLower(keyWordBreak.ReplaceAllString(m.key, "$1 $2"))
	// An editor has many flags about its tools, so outside an entry only a list or an object counts.
	mayFilter := !m.isEmpty() && (m.isList() || m.isObject() || inEntry && !m.isFalse())
	relevant := inEntry || subjectWord.MatchString(words)
	switch {
	case !mayFilter, sparesAsking.MatchString(words):
	case relevant && askWord.MatchString(words):
		f.warnOfAsking(toolPattern{label: fmt.Sprintf("%s: %q", f.place(m), format.Clip(m.key, 100))})
	case relevant && filterWord.MatchString(words), listOfTools.MatchString(words):
		f.warnf(m, `%q looks like a filter, but Paddock does not know it and does not apply it; write "includeTools" or "excludeTools"`, format.Clip(m.key, 100))
	}
}
