package schema

import (
	"math/rand/v2"
	"testing"
)

type generator struct{ *rand.Rand }

func newGenerator() generator { return generator{rand.New(rand.NewPCG(1, 2))} }

func (g generator) pick(choices ...any) any { return choices[g.IntN(len(choices))] }

func (g generator) name() string { return string(rune('a' + g.IntN(3))) }

func (g generator) value(depth int) any {
	switch kind := g.IntN(3); {
	case depth == 0 || kind == 0:
		return g.pick(nil, true, 0, 1, 2.5, "", "a", "ab")
	case kind == 1:
		items := []any{}
		for range g.IntN(4) {
			items = append(items, g.value(depth-1))
		}
		return items
	}
	fields := map[string]any{}
	for range g.IntN(4) {
		fields[g.name()] = g.value(depth - 1)
	}
	return fields
}

func (g generator) schema(depth int) any {
	if depth == 0 {
		return g.pick(true, false, map[string]any{"type": g.pick("integer", "string")})
	}
	s := map[string]any{}
	set := func(value any, keywords ...string) { s[keywords[g.IntN(len(keywords))]] = value }
	for range 1 + g.IntN(4) {
		switch g.IntN(10) {
		case 0:
			set(g.pick("object", "array", "number", []string{"integer", "null"}), "type")
		case 1:
			set(g.IntN(3), "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength",
				"minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains")
		case 2:
			set([]any{g.name()}, "enum", "required", "const")
		case 3:
			set(true, "uniqueItems")
		case 4, 5:
			set(map[string]any{g.name(): g.schema(depth - 1)}, "properties", "patternProperties", "dependentSchemas")
		case 6:
			set([]any{g.schema(depth - 1), g.schema(depth - 1)}, "allOf", "anyOf", "oneOf", "prefixItems")
		default:
			set(g.schema(depth-1), "items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else",
				"unevaluatedProperties", "unevaluatedItems")
		}
	}
	return s
}

func TestVerdictsAgreeWithTheLibrary(t *testing.T) {
	g := newGenerator()
	for range 800 {
		text := Literal(g.schema(3))
		s, reference := mustCompile(t, text), compileWithLibrary(t, text)
		for range 15 {
			value := g.value(2)
			input, want := []byte(Literal(value)), reference.Validate(value)
			if _, got := s.Check(input); (got == nil) != (want == nil) {
				t.Fatalf("%s on %s:\nthe library: %v\nCheck: %v", text, input, want, got)
			}
		}
	}
}
