package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/internal/nearest"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// The bounds, in bytes, of an error message and of its parts.
const (
	maxMessage = 1000
	maxList    = 400
	maxPath    = 200
	maxName    = 60
)

// maxMerged bounds the alternatives that one message tells.
const maxMerged = 32

// problem is why a value fails a schema. Its message is not formatted until it is
// needed, because most problems arise in a branch of a union that another passes.
type problem struct {
	// path leads from the wrong value outwards: field names and array indexes.
	path []any
	// A value of the wrong type, or outside an enum, has wanted and got; any other has say.
	wanted []*Node
	got    any
	say    func() string
	// merged counts the other problems that say keeps in memory.
	merged int
}

func problemf(format string, args ...any) *problem {
	return &problem{say: func() string { return fmt.Sprintf(format, args...) }}
}

func (p *problem) under(step any) *problem {
	p.path = append(p.path, step)
	return p
}

func (p *problem) message() string {
	path := []byte("input")
	for _, step := range slices.Backward(p.path) {
		switch name, isField := step.(string); {
		case !isField:
			path = fmt.Appendf(path, "[%d]", step)
		case len(name) <= maxName && protocol.Alias(name) == name:
			path = append(append(path, '.'), name...)
		default:
			path = fmt.Appendf(path, "[%s]", quote(name))
		}
	}
	return format.Clip(format.Clip(string(path), maxPath)+": "+p.reason(), maxMessage)
}

func (p *problem) reason() string {
	if p.say != nil {
		return p.say()
	}
	text := "expected " + expectation(p.wanted...) + ", got " + show(p.got)
	if got, ok := p.got.(string); ok {
		var choices []string
		for _, n := range p.wanted {
			choices = append(choices, texts(n.Enum)...)
		}
		text += suggestion(got, choices)
	}
	return text
}

// expectation describes the types or values that any of the nodes takes. It is empty if they do not say.
func expectation(nodes ...*Node) string {
	untyped := func(n *Node) []*Node {
		if n.Enum != nil || n.Types != nil {
			return nil
		}
		return slices.Concat(n.AnyOf, n.OneOf, n.AllOf, []*Node{n.Ref})
	}
	var choices []string
	seen := map[string]bool{}
	add := func(choice string) {
		if !seen[choice] {
			seen[choice], choices = true, append(choices, choice)
		}
	}
	for _, n := range reach(untyped, nodes...) {
		for _, value := range n.Enum {
			add(Literal(value))
		}
		if n.Enum == nil {
			for _, name := range n.Types {
				add(articles[name])
			}
		}
	}
	if len(choices) > 2 {
		return "one of " + format.Clip(strings.Join(choices, ", "), maxList)
	}
	return format.Clip(strings.Join(choices, " or "), maxList)
}

func quote(name string) string { return strconv.Quote(format.Clip(name, maxName)) }

func suggestion(wanted string, known []string) string {
	if names := nearest.Names(wanted, known, 1); len(names) > 0 {
		return "; did you mean " + quote(names[0]) + "?"
	}
	return ""
}

func unknownField(name string, known []string) *problem {
	return &problem{say: func() string {
		text := "unknown field " + quote(name)
		if hint := suggestion(name, known); hint != "" {
			return text + hint
		}
		if len(known) == 0 {
			return text + "; leave it out"
		}
		return text + "; the fields are " + format.Clip(strings.Join(known, ", "), maxList)
	}}
}

func missingFields(n *Node, fields map[string]any) *problem {
	return &problem{say: func() string {
		var missing, strays []string
		for name := range fields {
			if n.Properties[name] == nil && len(strays) < 100 {
				strays = append(strays, name)
			}
		}
		for _, name := range n.Required {
			if _, ok := fields[name]; ok {
				continue
			}
			text := quote(name)
			if expected := expectation(n.Properties[name]); expected != "" {
				text += " (" + expected + ")"
			}
			if near := nearest.Names(name, strays, 1); len(near) > 0 {
				text += ", perhaps misnamed " + quote(near[0])
			}
			missing = append(missing, text)
		}
		if len(missing) == 1 {
			return "missing required field " + missing[0]
		}
		return "missing required fields " + strings.Join(missing, " and ")
	}}
}

// likeliest explains a value that fails every branch of a union, by the branch that was probably meant.
func likeliest(problems []*problem) *problem {
	rank := func(p *problem) int {
		switch {
		case p.say == nil && len(p.path) == 0: // another type altogether
			return 0
		case p.say == nil && len(p.path) == 1 && len(p.wanted[0].Enum) == 1: // another tag
			return 1
		}
		return 2 + len(p.path)
	}
	best := slices.MaxFunc(problems, func(a, b *problem) int { return rank(a) - rank(b) })
	var rivals []*problem
	for _, p := range problems {
		if rank(p) == rank(best) && slices.Equal(p.path, best.path) && (p.say == nil) == (best.say == nil) {
			rivals = append(rivals, p)
		}
	}
	merged := &problem{path: best.path, got: best.got}
	if best.say == nil {
		for _, p := range rivals {
			merged.wanted = append(merged.wanted, p.wanted...)
		}
		merged.wanted = reach(func(*Node) []*Node { return nil }, merged.wanted...) // each once
	} else {
		// Nested unions would otherwise keep, and then word, every problem that they met.
		var told []*problem
		for _, p := range rivals[:min(len(rivals), 4)] {
			if told == nil || merged.merged+p.merged < maxMerged {
				told = append(told, p)
				merged.merged += 1 + p.merged
			}
		}
		merged.say = func() string {
			var reasons []string
			for _, p := range told {
				reasons = append(reasons, p.reason())
			}
			return format.Clip(strings.Join(slices.Compact(reasons), "; or else "), maxMessage)
		}
	}
	return merged
}
