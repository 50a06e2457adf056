package typescript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/internal/schema"
)

type field struct {
	name, doc string
	typ       expr
	required  bool
}

// object lists the fields that n describes. Others are admitted only where the
// schema says so, or lists none, so that a misspelt field is a type error.
func (c *converter) object(n *schema.Node, peers []*schema.Node) expr {
	fields := c.fields(n, peers)
	others := never
	if additional := cmp.Or(n.Additional, n.UnevaluatedProperties); additional != nil {
		others = c.convert(additional, nil)
	}
	for _, p := range n.PatternProperties {
		others = union(others, c.convert(p.Schema, nil))
	}
	if len(fields) == 0 {
		takesNothing := c.input && n == c.root && n.Properties != nil
		if n.Additional == nil && n.UnevaluatedProperties == nil && n.PatternProperties == nil && !takesNothing {
			others = unknown
		}
		if n.PropertyNames != nil && n.PropertyNames.Enum != nil {
			keys := intersection(c.convert(n.PropertyNames, nil), expr{text: "string"})
			return c.part(object, "", expr{text: "[key in " + keys.text + "]?: " + others.text + ";"})
		}
		switch others {
		case never:
			return expr{text: emptyObject}
		case unknown:
			return expr{text: openObject}
		}
		return c.part(object, "", expr{text: "[key: string]: " + others.text + ";"})
	}

	// An index signature has to admit the types of the named fields too.
	admitted := []expr{others}
	var members []string
	for _, f := range fields {
		if others != never && others != unknown {
			f.typ = c.short(f.typ)
		}
		admitted = append(admitted, f.typ)
		separator := ": "
		if !f.required {
			separator = "?: "
			admitted = append(admitted, expr{text: "undefined"})
		}
		members = append(members, comment(f.doc)+key(f.name)+separator+f.typ.text+";")
	}
	if others != never {
		members = append(members, "[key: string]: "+union(admitted...).text+";")
	}
	return c.part(object, n.Title, expr{text: strings.Join(members, memberBreak)})
}

func (c *converter) fields(n *schema.Node, peers []*schema.Node) []field {
	var fields []field
	index := map[string]int{}
	add := func(f field) {
		index[f.name], fields = len(fields), append(fields, f)
	}
	outer := c.hint
	for _, name := range n.Order {
		c.hint = cmp.Or(name, outer)
		add(field{name: name, doc: notes(n.Properties[name]), typ: c.convert(n.Properties[name], nil)})
	}
	c.hint = outer
	// A type cannot state a condition, so the fields that one brings are optional.
	for _, conditional := range conditionals(n) {
		for _, name := range conditional.Order {
			described := conditional.Properties[name]
			if i, ok := index[name]; !ok {
				add(field{name: name, doc: notes(described), typ: c.elsewhere(described)})
			} else if i >= len(n.Order) {
				fields[i].typ = union(fields[i].typ, c.elsewhere(described))
			}
		}
	}
	for _, name := range n.Required {
		if _, ok := index[name]; !ok {
			add(field{name: name, typ: c.borrowed(name, n, peers)})
		}
		fields[index[name]].required = true
	}
	return fields
}

func conditionals(n *schema.Node) []*schema.Node {
	nodes := []*schema.Node{n.Then, n.Else}
	for _, d := range n.Dependents {
		nodes = append(nodes, d.Schema)
	}
	for _, part := range n.AllOf {
		if typesOf(part) == nil { // or else it has an object type of its own
			nodes = append(nodes, part.Then, part.Else)
		}
	}
	nodes = slices.DeleteFunc(nodes, func(n *schema.Node) bool { return n == nil })
	for i, node := range nodes {
		nodes[i] = cmp.Or(node.Ref, node)
	}
	return nodes
}

// borrowed is the type of a field that n requires and a peer describes.
func (c *converter) borrowed(name string, n *schema.Node, peers []*schema.Node) expr {
	for _, peer := range peers {
		for ; peer != nil; peer = peer.Ref {
			if described := peer.Properties[name]; described != nil {
				return c.elsewhere(described)
			}
		}
	}
	return c.elsewhere(n.Additional)
}

// elsewhere is the type of a schema that is also converted in its own place.
// Naming all but the simplest converts it once more at most, even if it holds itself.
func (c *converter) elsewhere(n *schema.Node) expr {
	if n == nil || n.Types != nil && !slices.Contains(n.Types, "object") && !slices.Contains(n.Types, "array") && n.Enum == nil {
		return c.convert(n, nil)
	}
	return c.named(n)
}
