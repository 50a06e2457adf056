package typescript

import (
	"slices"
	"strconv"
	"strings"
)

// While a schema is converted, its text has a mark, with an index, in the place of each part.
// Text from the schema holds no control character, so it cannot be taken for one.
const (
	mark        = "\x00"
	memberBreak = "\x01"
)

// kind says when a part gets a name.
type kind byte

const (
	// A definition is the target of a reference, and always has a name. Every cycle passes through one.
	definition kind = iota
	// An object or a phrase has one if it is used twice, and is long or has a title.
	object
	phrase
	// A deep part has one if it is long.
	deep
)

// part is a type that may be declared under a name. Whether it is can only be known once every tool has been seen.
type part struct {
	kind kind
	// title is what the schema calls it, if anything, and hint what to call it otherwise.
	title, hint, doc string
	// Its text is pieces, with one of refs between each two.
	pieces []string
	refs   []*part

	// same is the first part of the file that has this meaning. The fields below are set only on that one.
	same *part
	id   int
	uses int
	// owner is a definition that consists of this part alone, and can lend its name.
	owner *part
	// body and name are set when it is written.
	body, name string
}

func (p *part) isAlias() bool { return len(p.refs) == 1 && p.pieces[0]+p.pieces[1] == "" }

// label is all that a part means, but for its refs.
func (p *part) label() string {
	return strings.Join(append([]string{strconv.Itoa(int(p.kind)), strconv.Quote(p.title), strconv.Quote(p.doc)}, p.pieces...), mark)
}

// parts finds which parts of a file mean the same. It takes each group of parts
// that refer to one another as a whole, after the parts that the group uses.
type parts struct {
	groups map[string][]*part
	count  int
}

// add notes one use of p.
func (ps *parts) add(p *part) *part {
	// This is Tarjan's search for strongly connected components.
	var stack []*part
	place := map[*part]int{}
	var visit func(*part) int
	visit = func(p *part) int {
		at := len(stack)
		place[p], stack = at, append(stack, p)
		lowest := at
		for _, ref := range p.refs {
			switch i, seen := place[ref]; {
			case !seen:
				lowest = min(lowest, visit(ref))
			case ref.same == nil:
				lowest = min(lowest, i)
			}
		}
		if lowest == at {
			ps.addGroup(stack[at:])
			stack = stack[:at]
		}
		return lowest
	}
	visit(p)
	p.same.uses++
	return p.same
}

func (ps *parts) addGroup(group []*part) {
	group, key := describe(group)
	first, known := ps.groups[key]
	if !known {
		first, ps.groups[key] = group, group
	}
	for i, p := range group {
		p.same = first[i]
	}
	if known {
		return
	}
	for _, p := range group {
		ps.count++
		p.id = ps.count
		for i, ref := range p.refs {
			p.refs[i] = ref.same
			ref.same.uses++
		}
		if p.kind == definition && p.isAlias() && p.refs[0].owner == nil {
			p.refs[0].owner = p
		}
	}
}

// describe returns a group in an order that does not depend on where it was entered, and a text that only its equals have.
func describe(group []*part) ([]*part, string) {
	labels := make(map[*part]string, len(group))
	for _, p := range group {
		labels[p] = p.label()
	}
	ordered := []*part{slices.MinFunc(group, func(a, b *part) int { return strings.Compare(labels[a], labels[b]) })}
	index := map[*part]int{ordered[0]: 0}
	var key []byte
	for i := 0; i < len(ordered); i++ {
		p := ordered[i]
		key = append(append(strconv.AppendInt(key, int64(len(labels[p])), 10), ':'), labels[p]...)
		for _, ref := range p.refs {
			if ref.same != nil {
				key = strconv.AppendInt(append(key, '#'), int64(ref.same.id), 10)
				continue
			}
			if _, ok := index[ref]; !ok {
				index[ref], ordered = len(ordered), append(ordered, ref)
			}
			key = strconv.AppendInt(append(key, '@'), int64(index[ref]), 10)
		}
		key = append(key, ';')
	}
	return ordered, string(key)
}
