package schema

import (
	"context"
	"errors"
	"slices"
)

// speller walks a text, its decoded value and its schema side by side.
type speller struct {
	inspector
	scanner
	// spell returns a scalar's new text, or none. place lists the schemas that describe it.
	spell func(token []byte, place func() []*Node) string
	// out is the new text, up to the offset copied of the old.
	out    []byte
	copied int
}

var errTooManyDigits = errors.New("input is too large once its integers are written as digits; send fewer at a time")

func (p *prepared) respell(ctx context.Context, text []byte, spell func([]byte, func() []*Node) string) ([]byte, error) {
	value, err := decode(text)
	if err != nil {
		return nil, err
	}
	s := speller{inspector: inspector{budget: newBudget(ctx, len(text), p.width)}, scanner: scanner{text: text}, spell: spell}
	s.walk(s.next(), value, []*Node{p.root})
	if errors.Is(s.stopped, errIntricate) {
		return text, nil // The values are right, however they are written.
	}
	return append(s.out, text[s.copied:]...), s.stopped
}

// walk reads the rest of the value that starts with token.
func (s *speller) walk(token []byte, value any, schemas []*Node) {
	switch token[0] {
	case '[':
		items, _ := value.([]any)
		schemas = s.describing(schemas, value)
		for i := 0; s.spend(1); i++ {
			if token = s.next(); token[0] == ']' {
				return
			}
			var item any
			if i < len(items) { // not so under a key that is repeated
				item = items[i]
			}
			s.walk(token, item, itemSchemas(schemas, i))
		}
	case '{':
		fields, _ := value.(map[string]any)
		schemas = s.describing(schemas, value)
		for s.spend(1) {
			if token = s.next(); token[0] == '}' {
				return
			}
			name := unquote(token)
			s.walk(s.next(), fields[name], s.memberSchemas(schemas, name))
		}
	default:
		if text := s.spell(token, func() []*Node { return s.describing(schemas, value) }); text != "" {
			s.out = append(append(s.out, s.text[s.copied:s.end-len(token)]...), text...)
			s.copied = s.end
			if len(s.out) > maxGrowth*len(s.text)+baseGrowth {
				s.stopped = errTooManyDigits
			}
		}
	}
}

// describing lists the schemas that say what a value is. Of a union those are
// the branches that the value passes, or all of them if it passes none.
func (s *speller) describing(schemas []*Node, value any) []*Node {
	return reach(func(n *Node) []*Node {
		s.spend(1)
		nodes := s.besideUnions(n, value)
		for _, branches := range [...][]*Node{n.AnyOf, n.OneOf} {
			// Most unions are settled by type, which saves checking all that the value holds.
			branches = slices.DeleteFunc(slices.Clone(branches), func(b *Node) bool { return !b.admitsType(value) })
			if len(branches) > 1 {
				if passed := s.passed(branches, value); passed != nil {
					branches = passed
				}
			}
			nodes = append(nodes, branches...)
		}
		return nodes
	}, schemas...)
}

func itemSchemas(schemas []*Node, i int) (found []*Node) {
	for _, n := range schemas {
		if item := n.item(i); item != nil {
			found = append(found, item)
		}
	}
	return orElse(found, schemas, func(n *Node) *Node { return n.UnevaluatedItems })
}

func (s *speller) memberSchemas(schemas []*Node, name string) (found []*Node) {
	for _, n := range schemas {
		if own := s.fieldSchemas(n, name); own != nil {
			found = append(found, own...)
		} else if n.Additional != nil {
			found = append(found, n.Additional)
		}
	}
	return orElse(found, schemas, func(n *Node) *Node { return n.UnevaluatedProperties })
}

func orElse(found, schemas []*Node, rest func(*Node) *Node) []*Node {
	if found == nil {
		for _, n := range schemas {
			found = append(found, rest(n))
		}
	}
	return found
}
