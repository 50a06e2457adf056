package openapi

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/paddock/paddock/protocol"
)

// Filter chooses operations. Each entry may have the wildcards * and ?, and case does not matter.
type Filter struct {
	Tags    []string
	Methods []string
	// Names are tools', as they are declared or as a program writes them.
	Names []string
}

// lists pairs each list with what an operation has for it.
func (f Filter) lists(op *operation) [3][2][]string {
	return [...][2][]string{{f.Tags, op.Tags}, {f.Methods, {op.Method}}, {f.Names, {op.name, protocol.Alias(op.name), op.ID}}}
}

// filter applies Include and Exclude, and warns of an entry that matches nothing, since it may be misspelt.
func (l *loader) filter(all []*operation) (kept []*operation, err error) {
	plain := strings.NewReplacer("/", "\x00") // A slash is an ordinary character.
	used := map[string]bool{}
	matches := func(list [2][]string) (found bool) {
		for _, pattern := range list[0] {
			for _, text := range list[1] {
				matched, bad := path.Match(plain.Replace(strings.ToLower(pattern)), plain.Replace(strings.ToLower(text)))
				if bad != nil {
					err = fmt.Errorf("the filter %q is malformed; put a backslash before a [ that stands for itself", pattern)
				}
				found, used[pattern] = found || matched, used[pattern] || matched
			}
		}
		return found
	}
	for _, op := range all {
		keep := true
		for i, excluded := range l.Exclude.lists(op) {
			included := l.Include.lists(op)[i]
			isIncluded, isExcluded := matches(included) || len(included[0]) == 0, matches(excluded)
			keep = keep && isIncluded && !isExcluded
		}
		if keep {
			kept = append(kept, op)
		}
	}
	for _, pattern := range slices.Concat(l.Include.Tags, l.Include.Methods, l.Include.Names, l.Exclude.Tags, l.Exclude.Methods, l.Exclude.Names) {
		if !used[pattern] {
			l.warnf("the filter %q matches no operation", pattern)
		}
	}
	return kept, err
}
