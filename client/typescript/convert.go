package typescript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/internal/schema"
)

const (
	emptyObject = "{ [key: string]: never }"
	openObject  = "{ [key: string]: unknown }"
	// shortType is the length up to which a type stays on one line, and may be repeated rather than named.
	shortType = 72
	// maxNesting is the depth at which a type gets a name, so that indentation stays bounded.
	maxNesting = 24
)

// convert returns n's type. Peers are the schemas that apply to the same value,
// where a field that n only requires may be described.
func (c *converter) convert(n *schema.Node, peers []*schema.Node) expr {
	switch {
	case n == nil:
		return unknown
	case n.Never:
		return never
	}
	c.depth++
	defer func() { c.depth-- }()

	peers = slices.Concat(peers, []*schema.Node{n}, n.AllOf)
	var parts []expr
	if n.Ref != nil {
		parts = append(parts, c.named(n.Ref))
	}
	for _, part := range n.AllOf {
		parts = append(parts, c.convert(part, peers))
	}
	for _, branches := range [...][]*schema.Node{n.AnyOf, n.OneOf} {
		var members []expr
		for _, branch := range branches {
			members = append(members, c.convert(branch, peers))
		}
		if members != nil {
			parts = append(parts, union(members...))
		}
	}
	result := intersection(parts...)
	// Beside parts that list the fields, a bare "object" would only let misspelt ones in.
	if own := c.own(n, peers); result == unknown || own.text != emptyObject && (own.text != openObject || n.Additional != nil) {
		result = intersection(own, result)
	}
	if c.depth%maxNesting == 0 && (len(result.text) > shortType || strings.Contains(result.text, mark)) {
		return c.part(deep, "", result)
	}
	return result
}

// own is the type that n's keywords give, its references and combinations aside.
func (c *converter) own(n *schema.Node, peers []*schema.Node) expr {
	var members []expr
	for _, value := range n.Enum {
		members = append(members, expr{text: literal(value)})
	}
	if members != nil {
		return c.short(union(members...))
	}
	for _, name := range typesOf(n) {
		switch name {
		case "object":
			members = append(members, c.object(n, peers))
		case "array":
			members = append(members, c.array(n))
		case "integer", "number":
			members = append(members, expr{text: "number"})
			if n.Wide() || (c.input || name == "integer") && (beyondNumber(n.Minimum) || beyondNumber(n.Maximum)) {
				members = append(members, expr{text: "bigint"})
			}
		default:
			members = append(members, expr{text: name})
		}
		switch {
		case name != "string" || !c.input:
		case n.Encoding == "base64":
			members = append(members, expr{text: "Uint8Array"})
		case n.Format == "date-time":
			members = append(members, expr{text: "Date"})
		}
	}
	if members == nil {
		return unknown
	}
	return union(members...)
}

// typesOf returns the types that n names, or else those that its keywords imply.
func typesOf(n *schema.Node) []string {
	if n.Types != nil {
		return n.Types
	}
	var types []string
	if n.Properties != nil || n.Required != nil || n.Additional != nil || n.PatternProperties != nil {
		types = append(types, "object")
	}
	if n.Items != nil || n.PrefixItems != nil {
		types = append(types, "array")
	}
	if n.Ref != nil || len(n.AllOf)+len(n.AnyOf)+len(n.OneOf) > 0 { // the bounds below may concern only one branch
		return types
	}
	if n.Pattern.Text != "" || n.MinLength != nil || n.MaxLength != nil {
		types = append(types, "string")
	}
	if n.Minimum+n.Maximum+n.ExclusiveMinimum+n.ExclusiveMaximum+n.MultipleOf != "" {
		types = append(types, "number")
	}
	return types
}

func (c *converter) array(n *schema.Node) expr {
	rest := c.convert(cmp.Or(n.Items, n.UnevaluatedItems), nil)
	if n.PrefixItems == nil {
		return expr{text: rest.operand() + "[]"}
	}
	var items []string
	for i, item := range n.PrefixItems {
		if n.MinItems != nil && i < *n.MinItems {
			items = append(items, c.convert(item, nil).text)
		} else {
			items = append(items, c.convert(item, nil).operand()+"?")
		}
	}
	if rest != never && (n.MaxItems == nil || *n.MaxItems > len(items)) {
		items = append(items, "..."+rest.operand()+"[]")
	}
	return expr{text: "[" + strings.Join(items, ", ") + "]"}
}
