package typescript

import "strings"

// expr is a type expression.
type expr struct {
	text string
	// compound is a union or an intersection, which needs brackets inside another operator.
	compound bool
}

var (
	unknown = expr{text: "unknown"}
	never   = expr{text: "never"}
)

func (e expr) operand() string {
	if e.compound {
		return "(" + e.text + ")"
	}
	return e.text
}

func union(members ...expr) expr { return combine(members, " | ", never, unknown) }

func intersection(members ...expr) expr { return combine(members, " & ", unknown, never) }

func combine(members []expr, operator string, identity, absorbing expr) expr {
	only := identity
	var texts []string
	seen := map[expr]bool{identity: true}
	for _, member := range members {
		if member == absorbing {
			return absorbing
		}
		if seen[member] {
			continue
		}
		seen[member], only = true, member
		if operator == " & " {
			texts = append(texts, member.operand())
		} else {
			texts = append(texts, member.text)
		}
	}
	if len(texts) <= 1 {
		return only
	}
	return expr{strings.Join(texts, operator), true}
}
