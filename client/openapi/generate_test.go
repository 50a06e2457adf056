package openapi_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strings"
)

type object = map[string]any

// generator makes values from a tool's input schema. It shares no code with the product.
type generator struct {
	*rand.Rand
	defs object
	// optional is how many levels get their optional fields.
	optional int
}

func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

// merge folds a schema's reference, its allOf and one branch of its anyOf into one schema. The outermost keyword wins.
func (g *generator) merge(into, schema object) object {
	for keyword, value := range schema {
		switch {
		case keyword == "required":
			into[keyword] = slices.Concat(as[[]any](into[keyword]), as[[]any](value))
		case keyword == "properties":
			properties := maps.Clone(as[object](value))
			maps.Copy(properties, as[object](into[keyword]))
			into[keyword] = properties
		case into[keyword] == nil:
			into[keyword] = value
		}
	}
	parts := slices.Clone(as[[]any](schema["allOf"]))
	if ref, ok := schema["$ref"].(string); ok {
		parts = append(parts, g.defs[strings.TrimPrefix(ref, "#/$defs/")])
	}
	isNull := func(branch any) bool { return as[object](branch)["type"] == "null" }
	if branches := slices.DeleteFunc(slices.Clone(as[[]any](schema["anyOf"])), isNull); len(branches) > 0 {
		// In a query, a lone string cannot be told from a list of one, and a validator takes it for the list.
		if list := slices.IndexFunc(branches, func(branch any) bool { return as[object](branch)["type"] == "array" }); list >= 0 {
			branches = branches[list : list+1]
		}
		parts = append(parts, pick(g, branches))
	}
	for _, part := range parts {
		g.merge(into, as[object](part))
	}
	return into
}

func (g *generator) value(schema any, depth int) any {
	s := g.merge(object{}, as[object](schema))
	bound := func(keyword string, otherwise int64) int64 {
		if n, err := as[json.Number](s[keyword]).Float64(); err == nil && n < 1e15 && n > -1e15 {
			return int64(n)
		}
		return otherwise
	}
	within := func(low, high string, usual int64) int64 {
		return min(max(bound(low, usual), usual), bound(high, 1e15))
	}
	if values := as[[]any](s["enum"]); len(values) > 0 {
		return pick(g, values)
	}
	kind := s["type"]
	if kinds, ok := kind.([]any); ok {
		kind = kinds[0]
	}
	switch {
	case s["const"] != nil, kind == "null":
		return s["const"]
	case kind == "boolean":
		return g.IntN(2) == 0
	case kind == "integer", kind == "number":
		return within("minimum", "maximum", g.Int64N(100))
	case kind == "array":
		items, seen := []any{}, map[string]bool{}
		for tries := 0; int64(len(items)) < within("minItems", "maxItems", 2) && tries < 20; tries++ {
			item := g.value(s["items"], depth+1)
			if text, _ := json.Marshal(item); !seen[string(text)] || s["uniqueItems"] != true {
				items, seen[string(text)] = append(items, item), true
			}
		}
		return items
	case kind == "object", s["properties"] != nil:
		fields, properties := object{}, as[object](s["properties"])
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			if depth < g.optional || int64(len(fields)) < bound("minProperties", 0) || slices.Contains(as[[]any](s["required"]), any(name)) {
				fields[name] = g.value(properties[name], depth+1)
			}
		}
		if int64(len(fields)) < bound("minProperties", 0) {
			fields["0"] = g.value(s["additionalProperties"], depth+1)
		}
		return fields
	case s["pattern"] != nil:
		parsed, _ := syntax.Parse(as[string](s["pattern"]), syntax.Perl)
		return g.match(parsed)
	}
	formats := map[any]string{"date": "2026-01-02", "date-time": "2026-01-02T03:04:05Z", "uri": "https://example.com/a?b=c&d", "base64": "AAH/"}
	awkward := []rune(strings.Repeat("a&b=é +?#%/;", 100))
	return cmp.Or(formats[s["contentEncoding"]], formats[s["format"]], string(awkward[:within("minLength", "maxLength", 12)]))
}

// match makes a text that fits a pattern.
func (g *generator) match(re *syntax.Regexp) (text string) {
	switch re.Op { //nolint:exhaustive // The rest match the empty text, or their parts in turn.
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		return string(pick(g, re.Rune))
	case syntax.OpAlternate:
		return g.match(pick(g, re.Sub))
	}
	for range max(re.Min, 1) {
		for _, sub := range re.Sub {
			text += g.match(sub)
		}
	}
	return text
}
