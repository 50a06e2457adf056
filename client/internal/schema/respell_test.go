package schema

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// In each text, Y marks a number that is declared to be of type T, and N one that is not.
var places = [][2]string{
	{`{"type":"T"}`, `Y`},
	{`{"type":["T","null"]}`, ` Y `},
	{`{"type":"T","nullable":true}`, `-Y`},
	{`{"properties":{"z":{"type":"T"},"a":{},"s":{"type":"T"}}}`, `{ "\u007a" : Y, "a":N, "b":[N], "s":"\"N" }`},
	{`{"items":{"$ref":"#/$defs/n"},"$defs":{"n":{"anyOf":[{"type":"T"},{"type":"array","items":{"$ref":"#/$defs/n"}}]}}}`, `[Y,[[],[Y]],1,2.5]`},
	{`{"prefixItems":[{},{"type":"T"}],"unevaluatedItems":{"type":"T"}}`, `[N,Y,Y]`},
	{`{"properties":{"a":{}},"patternProperties":{"^x":{}},"additionalProperties":{"type":"T"}}`, `{"b":Y,"a":N,"x":N}`},
	{`{"allOf":[{"properties":{"a":{"type":"T"}}}],"if":{"required":["c"]},"then":{"properties":{"b":{"type":"T"}}}}`, `{"a":Y,"b":N}`},
	{`{"items":{"oneOf":[{"properties":{"k":{"const":1},"v":{"type":"T"}}},{"properties":{"k":{"const":2}}}]}}`, `[{"v":Y,"k":1},{"v":N,"k":2}]`},
	{`{"anyOf":[{"required":["x"],"properties":{"v":{"type":"T"}}},{"required":["y"]}]}`, `{"v":Y}`},
	{`{"properties":{"a":{"items":{"type":"T"}}}}`, `{"a":[Y],"a":null}`},
}

func TestNumbersAreSpeltAsDeclared(t *testing.T) {
	for _, c := range places {
		spell := func(yes, no string) string { return strings.NewReplacer("Y", yes, "N", no).Replace(c[1]) }
		const digits, float = "1500000000000000000", "1.5e+18"
		result := []byte(spell(digits, digits))
		got := mustCompile(t, strings.ReplaceAll(c[0], `"T"`, `"number"`)).SpellFloats(t.Context(), result)
		if want := spell(digits+".0", digits); string(got) != want || !HoldsLongInteger(result) {
			t.Errorf("%s:\n got %s\nwant %s", c[0], got, want)
		}
		got, err := mustCompile(t, strings.ReplaceAll(c[0], `"T"`, `"integer"`)).SpellIntegers(t.Context(), []byte(spell(float, float)))
		if want := spell(digits, float); string(got) != want {
			t.Errorf("%s:\n got %s, %v\nwant %s", c[0], got, err, want)
		}
	}
}

func TestWhatMayBeAnIntegerKeepsItsDigits(t *testing.T) {
	const id = "1500000000000000001"
	for _, text := range []string{
		`{"type":["number","integer"]}`, `{"anyOf":[{"type":"number"},{"type":"integer"}]}`, `{"type":"number","format":"int64"}`,
	} {
		if got := mustCompile(t, text).SpellFloats(t.Context(), []byte(id)); string(got) != id {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestLongIntegersAreFoundAtAnyOffset(t *testing.T) {
	for offset := range 2 * longDigits {
		for item, want := range map[string]bool{
			`9007199254740993`: true, `900719925474099`: false, `"9007199254740993"`: false, `0.9007199254740993`: false, `9007199254740993e1`: false,
		} {
			if text := fmt.Appendf(nil, "[1,%*s%s]", offset, "", item); HoldsLongInteger(text) != want {
				t.Errorf("%s: want %v", text, want)
			}
		}
	}
}

func TestSpellingBoundsGrowth(t *testing.T) {
	input := "[" + strings.Repeat("1e400,", 3000) + "1]"
	if _, err := mustCompile(t, `{"items":{"type":"integer"}}`).SpellIntegers(t.Context(), []byte(input)); !errors.Is(err, errTooManyDigits) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkSpellFloats(b *testing.B) {
	s := mustCompile(b, `{"items":{"properties":{"id":{"type":"integer"},"usd":{"type":"number"}}}}`)
	for name, usd := range map[string]string{"no long integer": "0.30000000000000004", "one in each row": "1500000000000000000"} {
		result := []byte("[" + series(10_000, func(i int) string { return fmt.Sprintf(`{"id":%d,"name":"a customer","usd":%s}`, i, usd) }) + "]")
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(result)))
			for b.Loop() {
				if HoldsLongInteger(result) {
					s.SpellFloats(b.Context(), result)
				}
			}
		})
	}
}
