package typescript

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// file writes declarations. A named type precedes the first provider that uses it, and has that one's prefix.
type file struct {
	text     strings.Builder
	provider string
	// wanted counts the types that wanted each name.
	wanted map[string]int
	// undeclared are the parts that have been given a name and are yet to be written.
	undeclared []*part
}

// use returns what stands for a part where it is used: its name, or its body.
func (f *file) use(p *part) (text string, isName bool) {
	if p.name == "" && !f.needsName(p) {
		return f.body(p), false
	}
	if p.kind != definition && p.owner != nil {
		p = p.owner
	}
	if p.name == "" {
		p.name, f.undeclared = f.reserve(cmp.Or(p.title, p.hint)), append(f.undeclared, p)
	}
	return p.name, true
}

func (f *file) needsName(p *part) bool {
	return p.kind == definition || (p.kind == deep || p.uses > 1) && (p.title != "" || isLong(f.body(p)))
}

func isLong(text string) bool { return len(text) > shortType || strings.Contains(text, "\n") }

func (f *file) body(p *part) string {
	if p.body != "" {
		return p.body
	}
	if p.isAlias() && p.refs[0].kind != definition && p.refs[0].owner == p {
		return f.body(p.refs[0])
	}
	text := []byte(p.pieces[0])
	for i, ref := range p.refs {
		used, isName := f.use(ref)
		after := p.pieces[i+1]
		if isName && strings.HasSuffix(p.pieces[i], "(") && strings.HasPrefix(after, ")") {
			text, after = text[:len(text)-1], after[1:]
		}
		text = append(append(text, used...), after...)
	}
	p.body = string(text)
	if p.kind == object {
		p.body = block(strings.Split(p.body, memberBreak))
	}
	return p.body
}

// declareTypes writes the types that have been named, and those that they name in turn.
func (f *file) declareTypes() {
	for ; len(f.undeclared) > 0; f.undeclared = f.undeclared[1:] {
		p := f.undeclared[0]
		fmt.Fprintf(&f.text, "%stype %s = %s;\n", comment(p.doc), p.name, f.body(p))
	}
}

// reserve returns an unused name for a type. The provider's prefix keeps it clear of keywords and built-in types.
func (f *file) reserve(hint string) string {
	letters := []rune(protocol.Alias(format.Clip(hint, 80)))
	letters[0] = unicode.ToUpper(letters[0])
	base := f.provider + "_" + string(letters)
	name := base
	for f.wanted[name] > 0 {
		f.wanted[base]++
		name = base + strconv.Itoa(f.wanted[base])
	}
	f.wanted[name] = 1
	return name
}
