package schema

import (
	"fmt"
	"slices"
)

func unchecked(nodes []*Node) string {
	var faults []string
	pattern := func(p Pattern) {
		if p.Text != "" && !p.compiled() {
			faults = append(faults, "the pattern "+quote(p.Text)+" cannot be used")
		}
	}
	for _, n := range nodes {
		if n.Unresolved != "" {
			faults = append(faults, "the reference "+quote(n.Unresolved)+" names nothing in it")
		}
		pattern(n.Pattern)
		for _, p := range n.PatternProperties {
			pattern(p.Pattern)
		}
	}
	switch len(faults) {
	case 0:
		return ""
	case 1:
		return faults[0]
	}
	return fmt.Sprintf("%s, the first of %d such faults", faults[0], len(faults))
}

// loosen drops the constraints that would turn an unchecked one into a refusal:
// under "not", say, accepting more means refusing more.
func loosen(nodes []*Node) {
	parents := map[*Node][]*Node{}
	var partial []*Node
	for _, n := range nodes {
		for _, child := range n.children() {
			parents[child] = append(parents[child], n)
		}
		if n.partial {
			partial = append(partial, n)
		}
	}
	unsure := map[*Node]bool{}
	for _, n := range reach(func(n *Node) []*Node { return parents[n] }, partial...) {
		unsure[n] = true
	}
	for n := range unsure {
		if slices.ContainsFunc(reach((*Node).inPlace, n), func(m *Node) bool { return m.partial || unsure[m.If] }) {
			n.UnevaluatedProperties, n.UnevaluatedItems = nil, nil
		}
	}
	for n := range unsure {
		if unsure[n.Not] {
			n.Not = nil
		}
		if unsure[n.If] {
			n.If, n.Then, n.Else = nil, nil, nil
		}
		if unsure[n.Contains] {
			n.MaxContains = nil
		}
		if slices.ContainsFunc(n.OneOf, func(branch *Node) bool { return unsure[branch] }) {
			n.AllOf, n.OneOf = append(n.AllOf, &Node{AnyOf: n.OneOf}), nil
		}
		if slices.ContainsFunc(n.PatternProperties, func(p PatternProperty) bool { return !p.Pattern.compiled() }) {
			n.Additional = nil
		}
	}
}
