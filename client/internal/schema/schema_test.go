package schema

import (
	"fmt"
	"strings"
	"testing"
)

const order = `{"type":"object","additionalProperties":false,"required":["customerId"],"properties":{
	"customerId":{"type":"integer"},"state":{"enum":["open","closed"]},"note":{"type":["string","null"],"maxLength":3},
	"line items":{"type":"array","items":{"type":"object","properties":{"qty":{"type":"integer","minimum":1}}}}}}`

const tagged = `{"oneOf":[
	{"type":"object","properties":{"op":{"const":"set"},"value":{"type":"string"}},"required":["op","value"]},
	{"type":"object","properties":{"op":{"const":"drop"},"key":{"type":"string"}},"required":["op","key"]}]}`

func mustCompile(t testing.TB, text string) *Schema {
	t.Helper()
	s, err := Compile([]byte(text))
	if err != nil {
		t.Fatalf("Compile(%s): %v", text, err)
	}
	return s
}

func TestRefusalsSayWhatToMend(t *testing.T) {
	for _, c := range [][3]string{
		{order, ``, `input: missing required field "customerId" (an integer) (the call passed no input)`},
		{order, `7`, `input: expected an object, got the number 7`},
		{order, `{"customerId":"7"}`, `input.customerId: expected an integer, got the string "7"`},
		{order, `{"customer_id":7}`, `input: unknown field "customer_id"; did you mean "customerId"?`},
		{order, `{"zzz":7}`, `input: unknown field "zzz"; the fields are customerId, state, note, line items`},
		{order, `{"customerId":7,"state":"OPEN"}`, `input.state: expected "open" or "closed", got the string "OPEN"; did you mean "open"?`},
		{order, `{"customerId":7,"note":"long"}`, `input.note: too many characters: expected at most 3, got 4`},
		{order, `{"customerId":7,"line items":[{},{"qty":0}]}`, `input["line items"][1].qty: expected at least 1, got the number 0`},
		{order, `{} x`, `input is not JSON: text follows the value`},
		{`{"required":["path"]}`, `{"Path":1}`, `input: missing required field "path", perhaps misnamed "Path"`},
		{tagged, `{"op":"drop"}`, `input: missing required field "key" (a string)`},
		{tagged, `{"op":"zap"}`, `input.op: expected "set" or "drop", got the string "zap"`},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `[]`, `input: expected a string or null, got an array`},
		{`{"anyOf":[{"required":["a"]},{"required":["b"]}]}`, `{}`, `input: missing required field "a"; or else missing required field "b"`},
	} {
		if _, err := mustCompile(t, c[0]).Check([]byte(c[1])); err == nil || err.Error() != c[2] {
			t.Errorf("%s:\n got %v\nwant %s", c[1], err, c[2])
		}
	}
}

func TestVerdicts(t *testing.T) {
	const faulty = `{"type":"string","pattern":"^(x"}`
	for _, c := range []struct{ schema, passes, fails string }{
		{`{"type":"integer","maximum":9223372036854775807}`, `9223372036854775807`, `9223372036854775808`},
		{`{"type":"integer","maximum":9007199254740992}`, `9007199254740992`, `9007199254740993`},
		{`{"type":"integer"}`, `123456789012345678901234567890`, `12345678901234567890.5`},
		{`{"type":"integer"}`, `1e21`, `1e999999999`},
		{`{"enum":[9007199254740993]}`, `9007199254740993`, `9007199254740992`},
		{`{"uniqueItems":true}`, `[9007199254740993,9007199254740992]`, `[1,1.0]`},
		{`{"multipleOf":0.01}`, `19.99`, `19.999`},
		{`{"minimum":1,"exclusiveMinimum":true}`, `2`, `1`},
		{`{"type":"string","enum":["a"],"nullable":true}`, `null`, `"b"`},
		{`{"items":[{"type":"string"}],"additionalItems":false}`, `["a"]`, `["a",1]`},
		{`{"dependencies":{"a":["b"]}}`, `{"b":1}`, `{"a":1}`},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","$ref":"#/definitions/a~1b","minimum":5,"definitions":{"a/b":{"type":"number"}},"$defs":{}}`, `1`, `""`},
		{`{"$id":"https://example.com/r","items":{"$ref":"s#n"},"$defs":{"s":{"$id":"s","$defs":{"n":{"$anchor":"n","type":"null"}}}}}`, `[null]`, `[1]`},
		{`{"type":"array","items":{"$ref":"#"}}`, `[[[]]]`, `[[1]]`},
		{`{"type":"array","items":{"$ref":"https://example.com/item.json"}}`, `[1]`, `1`},
		{`{"type":"string","allOf":[{"$ref":"#"}]}`, `""`, `1`},
		{`{"pattern":"^[\\u0041-\\u005A]\\\\u$"}`, `"A\\u"`, `"a\\u"`},
		{`{"pattern":"^(?!x)"}`, `"y"`, `"x"`},
		{`{"patternProperties":{"^(?!x)":{}},"additionalProperties":false}`, `{"a":1}`, `{"x":1}`},
		{`{"properties":{"a":{"$ref":"#/$defs/gone"},"b":{"type":"string"}}}`, `{"a":1}`, `{"b":1}`},
		{`{"$ref":"#/$defs/gone","required":["a"]}`, `{"a":1}`, `{}`},
		{`{"$ref":"#/$defs/a","$dynamicRef":"#/$defs/b","$defs":{"a":{"minimum":1},"b":{"maximum":2}}}`, `2`, `3`},
		{`{"$id":"strict","$recursiveAnchor":true,"$ref":"list","maxItems":1,"$defs":{"l":{"$id":"list","$recursiveAnchor":true,"items":{"$recursiveRef":"#"}}}}`, `[[[]]]`, `[[1,2]]`},
		{`{"enum":[100,0,-0.5]}`, `1.00e2`, `0.5`},
		{`{"minimum":1}`, `1e400`, `1e999999999`},
		{`{"uniqueItems":true}`, `[1e999999999,2e999999999]`, `[0,-0.0]`},
		{faulty, `"x"`, `1`},
		{`{"type":"string","not":` + faulty + `}`, `"x"`, `1`},
		{`{"oneOf":[` + faulty + `,{"const":"x"}]}`, `"x"`, `1`},
		{`{"type":"object","patternProperties":{"^(x":{}},"additionalProperties":false}`, `{"a":1}`, `1`},
		{`{"properties":{"a":{"type":"any","required":true},"b":{"type":"string"}}}`, `{"a":1}`, `{"b":1}`},
	} {
		s := mustCompile(t, c.schema)
		if got, err := s.Check([]byte(c.passes)); err != nil || string(got) != c.passes {
			t.Errorf("%s turned %s into %s, %v", c.schema, c.passes, got, err)
		}
		if _, err := s.Check([]byte(c.fails)); err == nil {
			t.Errorf("%s passed %s", c.schema, c.fails)
		}
	}
}

func TestWhatIsUncheckedIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		order:                               ``,
		`{"items":{"$ref":"#/$defs/gone"}}`: `the reference "#/$defs/gone" names nothing in it`,
		`{"pattern":"(","patternProperties":{")":{"$ref":"file:///a.json"}}}`: `the pattern "(" cannot be used, the first of 3 such faults`,
	} {
		if got := mustCompile(t, text).Unchecked(); got != want {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestOmittedInput(t *testing.T) {
	for text, want := range map[string]string{
		`{"type":"object"}`: `{}`, `{"properties":{}}`: `{}`, `{"$ref":"#/$defs/a","$defs":{"a":{"type":"object"}}}`: `{}`,
		`{}`: `null`, `{"type":["string","null"]}`: `null`, `{"type":["object","null"],"required":["a"]}`: `null`,
	} {
		if got, err := mustCompile(t, text).Check(nil); string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestTextThatIsNoSchema(t *testing.T) {
	for _, text := range []string{`{`, `[]`, `"object"`, `1`, `{} {}`, `{"type":5}`} {
		if _, err := Compile([]byte(text)); err == nil {
			t.Errorf("%s compiled", text)
		}
	}
}

func TestCostAndMessageAreBounded(t *testing.T) {
	// Each level doubles the work of trying both branches.
	doubling := mustCompile(t, `{"anyOf":[{"type":"array","items":{"$ref":"#"}},{"type":"array","items":{"$ref":"#"},"minItems":1}]}`)
	_, err := doubling.Check([]byte(strings.Repeat("[", 200) + "1" + strings.Repeat("]", 200)))
	if err == nil || !strings.Contains(err.Error(), "too intricate") {
		t.Errorf("got %v", err)
	}
	long := strings.Repeat("é\\u001b", 1<<16)
	for _, input := range []string{`{"` + long + `":1}`, `{"customerId":"` + long + `"}`} {
		_, err := mustCompile(t, order).Check([]byte(input))
		if err == nil || len(err.Error()) > maxMessage || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("got %.200q", err)
		}
	}
}

func TestAWideUnionIsNotTooIntricate(t *testing.T) {
	var branches []string
	for i := range 300 {
		branches = append(branches, fmt.Sprintf(`{"const":"c%d"}`, i))
	}
	codes := mustCompile(t, `{"items":{"oneOf":[`+strings.Join(branches, ",")+`]}}`)
	if _, err := codes.Check([]byte("[" + strings.Repeat(`"c7",`, 2000) + `"c7"]`)); err != nil {
		t.Error(err)
	}
}

func BenchmarkCheck(b *testing.B) {
	s, input := mustCompile(b, order), []byte(`{"customerId":7,"state":"open","line items":[{"qty":2}]}`)
	for b.Loop() {
		if _, err := s.Check(input); err != nil {
			b.Fatal(err)
		}
	}
}
