package schema

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"unicode/utf8"
)

// inspector walks a value beside its schema, with exact numbers and a budget,
// and finds the first problem.
type inspector struct {
	budget
	depth int
}

func (in *inspector) check(n *Node, value any) *problem {
	if n == nil && in.stopped == nil {
		return nil
	}
	if !in.spend(1) || n.Never {
		return problemf("no value is allowed here")
	}
	if number, ok := value.(json.Number); ok {
		in.spend(len(number) / 8)
	}
	if !n.admitsType(value) || n.Enum != nil && (!n.listed[kindOf(value)] || !n.listed[string(in.key(value))]) {
		return &problem{wanted: []*Node{n}, got: value}
	}
	in.depth++
	if in.depth > maxDepth {
		in.stopped = errIntricate
	}
	var p *problem
	switch v := value.(type) {
	case json.Number:
		p = in.checkNumber(n, v)
	case string:
		p = in.checkString(n, v)
	case []any:
		p = in.checkArray(n, v)
	case map[string]any:
		p = in.checkObject(n, v)
	}
	if p == nil {
		p = in.checkComposition(n, value)
	}
	if p == nil && (n.UnevaluatedProperties != nil || n.UnevaluatedItems != nil) {
		p = in.checkUnevaluated(n, value)
	}
	in.depth--
	return p
}

func (in *inspector) key(value any) []byte {
	key := appendKey(nil, value)
	in.spend(len(key) / 8)
	return key
}

func (in *inspector) checkNumber(n *Node, number json.Number) *problem {
	var value *big.Rat
	for _, rule := range [...]struct {
		bound json.Number
		words string
		holds func(value, bound *big.Rat) bool
	}{
		{n.Minimum, "at least", func(v, b *big.Rat) bool { return v.Cmp(b) >= 0 }},
		{n.Maximum, "at most", func(v, b *big.Rat) bool { return v.Cmp(b) <= 0 }},
		{n.ExclusiveMinimum, "more than", func(v, b *big.Rat) bool { return v.Cmp(b) > 0 }},
		{n.ExclusiveMaximum, "less than", func(v, b *big.Rat) bool { return v.Cmp(b) < 0 }},
		{n.MultipleOf, "a multiple of", func(v, b *big.Rat) bool { return b.Quo(v, b).IsInt() }},
	} {
		if rule.bound == "" {
			continue
		}
		in.spend(len(rule.bound) / 8)
		if value == nil {
			if value = exact(number); value == nil {
				return problemf("expected a number of at most %d digits, with an exponent within ±%d", maxDigits, maxExponent)
			}
		}
		if !rule.holds(value, exact(rule.bound)) {
			return problemf("expected %s %s, got %s", rule.words, rule.bound, show(number))
		}
	}
	return nil
}

func checkCount(count int, least, most *int, unit string) *problem {
	switch {
	case least != nil && count < *least:
		return problemf("too few %s: expected at least %d, got %d", unit, *least, count)
	case most != nil && count > *most:
		return problemf("too many %s: expected at most %d, got %d", unit, *most, count)
	}
	return nil
}

func (in *inspector) checkString(n *Node, text string) *problem {
	in.spend(len(text) / 8)
	if n.MinLength != nil || n.MaxLength != nil {
		if p := checkCount(utf8.RuneCountInString(text), n.MinLength, n.MaxLength, "characters"); p != nil {
			return p
		}
	}
	if n.Pattern.compiled() && !in.matches(&n.Pattern, text) {
		return problemf("expected a string that matches /%s/, got %s", n.Pattern.Text, show(text))
	}
	return nil
}

func (in *inspector) checkArray(n *Node, items []any) *problem {
	if p := checkCount(len(items), n.MinItems, n.MaxItems, "items"); p != nil {
		return p
	}
	in.spend(len(items))
	matches, seen := 0, map[string]int{}
	for i, item := range items {
		if p := in.check(n.item(i), item); p != nil {
			return p.under(i)
		}
		if n.Contains != nil && in.check(n.Contains, item) == nil {
			matches++
		}
		if n.UniqueItems {
			key := string(in.key(item))
			if first, repeated := seen[key]; repeated {
				return problemf("expected unique items, but items %d and %d are equal", first, i)
			}
			seen[key] = i
		}
	}
	if n.Contains == nil {
		return nil
	}
	least := n.MinContains
	if least == nil {
		least = new(1)
	}
	return checkCount(matches, least, n.MaxContains, `items that match the schema's "contains"`)
}

// fieldSchemas lists the schemas that n has for a field, additionalProperties aside.
func (in *inspector) fieldSchemas(n *Node, name string) []*Node {
	var schemas []*Node
	if schema := n.Properties[name]; schema != nil {
		schemas = append(schemas, schema)
	}
	for _, p := range n.PatternProperties {
		if in.matches(&p.Pattern, name) {
			schemas = append(schemas, p.Schema)
		}
	}
	return schemas
}

// checkObject looks at tags, then names, then values, so that the wrong branch
// of a recursive union fails before it descends.
func (in *inspector) checkObject(n *Node, fields map[string]any) *problem {
	for _, name := range n.Order {
		if value, ok := fields[name]; ok && n.Properties[name].Enum != nil {
			if p := in.check(n.Properties[name], value); p != nil {
				return p.under(name)
			}
		}
	}
	in.spend(4 * len(fields))
	names := slices.Sorted(maps.Keys(fields))
	if p := in.checkNames(n, names, fields); p != nil {
		return p
	}
	for _, name := range names {
		schemas := in.fieldSchemas(n, name)
		if schemas == nil {
			schemas = []*Node{n.Additional}
		}
		for _, schema := range schemas {
			if p := in.check(schema, fields[name]); p != nil {
				return p.under(name)
			}
		}
	}
	for _, d := range n.Dependents {
		if _, ok := fields[d.Field]; ok {
			if p := in.check(d.Schema, fields); p != nil {
				return &problem{path: p.path, merged: p.merged, say: func() string { return p.reason() + ", since " + quote(d.Field) + " is given" }}
			}
		}
	}
	return nil
}

func (in *inspector) checkNames(n *Node, names []string, fields map[string]any) *problem {
	for _, name := range names {
		if n.Additional != nil && n.Additional.Never && in.fieldSchemas(n, name) == nil {
			return unknownField(name, n.Order)
		}
		if p := in.check(n.PropertyNames, name); p != nil {
			return &problem{merged: p.merged, say: func() string { return "the key " + quote(name) + " is not allowed: " + p.reason() }}
		}
	}
	for _, name := range n.Required {
		if _, ok := fields[name]; !ok {
			return missingFields(n, fields)
		}
	}
	return checkCount(len(fields), n.MinProperties, n.MaxProperties, "fields")
}

func (in *inspector) checkComposition(n *Node, value any) *problem {
	if p := in.check(n.Ref, value); p != nil {
		return p
	}
	for _, part := range n.AllOf {
		if p := in.check(part, value); p != nil {
			return p
		}
	}
	if p := in.checkUnion(n.AnyOf, value, false); p != nil {
		return p
	}
	if p := in.checkUnion(n.OneOf, value, true); p != nil {
		return p
	}
	if n.Not != nil && in.check(n.Not, value) == nil {
		if _, ok := value.(map[string]any); ok && n.Not.Required != nil {
			return problemf("must not have the fields %q together", n.Not.Required)
		}
		return problemf(`got %s, which the schema's "not" rules out`, show(value))
	}
	if in.check(n.If, value) == nil {
		return in.check(n.Then, value)
	}
	return in.check(n.Else, value)
}

func (in *inspector) checkUnion(branches []*Node, value any, exclusive bool) *problem {
	var problems []*problem
	passed := 0
	for i, branch := range branches {
		switch p := in.check(branch, value); {
		case p != nil:
			problems = append(problems, p)
		case !exclusive:
			return nil
		case passed > 0:
			return problemf("matches alternatives %d and %d of the schema's \"oneOf\", and must match only one", passed, i+1)
		default:
			passed = i + 1
		}
	}
	if passed > 0 || len(problems) == 0 {
		return nil
	}
	return likeliest(problems)
}

// applied lists n and the schemas under it that apply to the whole of a value that has passed n.
func (in *inspector) applied(n *Node, value any) []*Node {
	return reach(func(n *Node) []*Node {
		return append(in.besideUnions(n, value), in.passed(slices.Concat(n.AnyOf, n.OneOf), value)...)
	}, n)
}

// besideUnions lists the schemas that n applies to the whole of this value, its unions aside.
func (in *inspector) besideUnions(n *Node, value any) []*Node {
	fields, _ := value.(map[string]any)
	nodes := append([]*Node{n.Ref}, n.AllOf...)
	for _, d := range n.Dependents {
		if _, ok := fields[d.Field]; ok {
			nodes = append(nodes, d.Schema)
		}
	}
	if in.check(n.If, value) == nil {
		return append(nodes, n.If, n.Then)
	}
	return append(nodes, n.Else)
}

func (in *inspector) passed(branches []*Node, value any) (passed []*Node) {
	for _, branch := range branches {
		if in.check(branch, value) == nil {
			passed = append(passed, branch)
		}
	}
	return passed
}

func (in *inspector) checkUnevaluated(n *Node, value any) *problem {
	applied := in.applied(n, value)
	items, _ := value.([]any)
	for i, item := range items {
		evaluated := slices.ContainsFunc(applied, func(a *Node) bool {
			return !in.spend(1) || a.item(i) != nil || a != n && a.UnevaluatedItems != nil ||
				a.Contains != nil && in.check(a.Contains, item) == nil
		})
		if !evaluated {
			if p := in.check(n.UnevaluatedItems, item); p != nil {
				return p.under(i)
			}
		}
	}
	var known []string
	for _, a := range applied {
		known = append(known, a.Order...)
	}
	fields, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.ContainsFunc(applied, func(a *Node) bool {
			return !in.spend(1) || a.Additional != nil || a != n && a.UnevaluatedProperties != nil || in.fieldSchemas(a, name) != nil
		}) {
			continue
		}
		if p := in.check(n.UnevaluatedProperties, fields[name]); p != nil {
			if in.stopped == nil && n.UnevaluatedProperties.Never {
				return unknownField(name, known)
			}
			return p.under(name)
		}
	}
	return nil
}
