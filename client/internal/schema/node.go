package schema

import (
	"encoding/json"
	"slices"
)

// BytesKeyword is true at the root of an output schema whose
// result reaches the program as a Uint8Array.
const BytesKeyword = "x-paddock-bytes"

// Node is a schema of any draft, in the terms of draft 2020-12, with its
// references resolved. The zero Node accepts anything. Cycles pass through Ref
// and through at least one field or item.
type Node struct {
	// Name is set if a reference leads here. It may be empty even then.
	Name        string
	Title       string
	Description string
	Format      string
	Encoding    string
	Default     json.RawMessage
	Deprecated  bool
	Bytes       bool

	// Never is the schema false.
	Never bool
	Ref   *Node
	// Unresolved is a reference that names nothing in this document, and so constrains nothing.
	Unresolved string
	Types      []string
	// Enum holds const too. Its numbers are json.Numbers.
	Enum []any
	// listed has the key and the kind of each value in Enum.
	listed map[string]bool

	Minimum, Maximum, ExclusiveMinimum, ExclusiveMaximum, MultipleOf json.Number

	MinLength, MaxLength *int
	Pattern              Pattern

	PrefixItems                                  []*Node
	Items, Contains, UnevaluatedItems            *Node
	MinItems, MaxItems, MinContains, MaxContains *int
	UniqueItems                                  bool

	// Order lists the keys of Properties as the author did.
	Order                                            []string
	Properties                                       map[string]*Node
	PatternProperties                                []PatternProperty
	Required                                         []string
	Additional, PropertyNames, UnevaluatedProperties *Node
	MinProperties, MaxProperties                     *int
	Dependents                                       []Dependent

	AllOf, AnyOf, OneOf []*Node
	Not, If, Then, Else *Node

	// partial means that one of the node's own constraints cannot be checked.
	partial bool
}

// PatternProperty is the schema of the fields whose names match a pattern.
type PatternProperty struct {
	Pattern Pattern
	Schema  *Node
}

// Dependent is a schema that an object must pass if it has a certain field.
type Dependent struct {
	Field  string
	Schema *Node
}

func (n *Node) admitsType(value any) bool {
	return n.Types == nil || slices.Contains(n.Types, kindOf(value)) || slices.Contains(n.Types, "integer") && isInteger(value)
}

// item is the schema of an array's item, or nil.
func (n *Node) item(i int) *Node {
	if i < len(n.PrefixItems) {
		return n.PrefixItems[i]
	}
	return n.Items
}

// inPlace lists the schemas that apply to the same value as n.
func (n *Node) inPlace() []*Node {
	nodes := slices.Concat(n.AllOf, n.AnyOf, n.OneOf, []*Node{n.Ref, n.Not, n.If, n.Then, n.Else})
	for _, d := range n.Dependents {
		nodes = append(nodes, d.Schema)
	}
	return slices.DeleteFunc(nodes, isNil)
}

// children lists every schema that n applies, to its value or to a part of it.
func (n *Node) children() []*Node {
	nodes := slices.Concat(n.inPlace(), n.PrefixItems,
		[]*Node{n.Items, n.Contains, n.UnevaluatedItems, n.Additional, n.PropertyNames, n.UnevaluatedProperties})
	for _, name := range n.Order {
		nodes = append(nodes, n.Properties[name])
	}
	for _, p := range n.PatternProperties {
		nodes = append(nodes, p.Schema)
	}
	return slices.DeleteFunc(nodes, isNil)
}

func isNil(n *Node) bool { return n == nil }

// reach lists, once each, the starts and every node that edges lead to from them.
func reach(edges func(*Node) []*Node, starts ...*Node) []*Node {
	var found []*Node
	seen := map[*Node]bool{nil: true}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !seen[n] {
			seen[n] = true
			found = append(found, n)
			queue = append(queue, edges(n)...)
		}
	}
	return found
}

// backEdges calls visit for each edge that closes a cycle, in a depth-first walk from the starts.
func backEdges(edges func(*Node) []*Node, starts []*Node, visit func(path []*Node, to *Node)) {
	var path []*Node
	open := map[*Node]bool{}
	var walk func(*Node)
	walk = func(n *Node) {
		if isOpen, seen := open[n]; seen {
			if isOpen {
				visit(path, n)
			}
			return
		}
		open[n], path = true, append(path, n)
		for _, next := range edges(n) {
			walk(next)
		}
		open[n], path = false, path[:len(path)-1]
	}
	for _, n := range starts {
		walk(n)
	}
}
