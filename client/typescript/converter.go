package typescript

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/internal/schema"
)

// converter turns one schema into parts.
type converter struct {
	root *schema.Node
	// input types also take what a program may pass in place of a string.
	input bool
	// hint names the types that the schema does not: it is the tool's name, or the nearest field's.
	hint, rootHint string
	depth          int

	// parts are what marks refer to. A definition is found by its node, and any other part by its content.
	parts     []*part
	byNode    map[*schema.Node]expr
	byContent map[content]expr
	// undefined is a queue, so that a definition's text does not depend on how deep it was met.
	undefined []func()
}

type content struct {
	kind        kind
	title, text string
}

func convertSchema(root *schema.Node, hint string, input bool) *part {
	c := &converter{root: root, input: input, hint: hint, rootHint: hint, byNode: map[*schema.Node]expr{}, byContent: map[content]expr{}}
	whole := expr{text: "Uint8Array"}
	if input || !root.Bytes {
		whole = c.convert(root, nil)
	}
	for ; len(c.undefined) > 0; c.undefined = c.undefined[1:] {
		c.undefined[0]()
	}
	p := &part{kind: phrase, hint: hint}
	if c.fill(p, whole.text); p.isAlias() {
		return p.refs[0]
	}
	return p
}

func (c *converter) mark(p *part) string {
	c.parts = append(c.parts, p)
	return mark + strconv.Itoa(len(c.parts)-1) + mark
}

func (c *converter) fill(p *part, text string) {
	for i, piece := range strings.Split(text, mark) {
		if i%2 == 0 {
			p.pieces = append(p.pieces, piece)
		} else {
			index, _ := strconv.Atoi(piece) // written by mark
			p.refs = append(p.refs, c.parts[index])
		}
	}
}

// part sets a type apart, so that it can be shared.
func (c *converter) part(kind kind, title string, e expr) expr {
	key := content{kind, title, e.text}
	if _, ok := c.byContent[key]; !ok {
		p := &part{kind: kind, title: title, hint: c.hint}
		c.fill(p, e.text)
		c.byContent[key] = expr{c.mark(p), e.compound}
	}
	return c.byContent[key]
}

// named is the type of a reference's target.
func (c *converter) named(n *schema.Node) expr {
	if _, ok := c.byNode[n]; !ok {
		p := &part{kind: definition, title: cmp.Or(n.Name, n.Title), hint: c.hint, doc: notes(n)}
		if n == c.root {
			p.hint = c.rootHint
		}
		c.byNode[n] = expr{text: c.mark(p)}
		c.undefined = append(c.undefined, func() {
			c.hint = cmp.Or(p.title, p.hint)
			c.fill(p, c.convert(n, nil).text)
		})
	}
	return c.byNode[n]
}

// short sets a long type apart.
func (c *converter) short(e expr) expr {
	if len(e.text) <= shortType {
		return e
	}
	return c.part(phrase, "", e)
}
