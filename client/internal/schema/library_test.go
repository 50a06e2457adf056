package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The library loads nothing here: its loader knows no scheme.
func compileWithLibrary(t testing.TB, text string) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource("schema://local/", decodeForLibrary(t, text)); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("schema://local/")
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func decodeForLibrary(t testing.TB, text string) any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// series joins count items with commas.
func series(count int, item func(i int) string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}

func numbers(count int) string {
	return "[" + series(count, func(i int) string { return fmt.Sprint(i) }) + "]"
}

// filter is a query language as tools declare them: a union, told apart by a tag, that holds itself.
const filter = `{"anyOf":[
	{"properties":{"op":{"const":"and"},"of":{"items":{"$ref":"#"}}}},
	{"properties":{"op":{"const":"or"},"of":{"items":{"$ref":"#"}}}},
	{"properties":{"op":{"const":"not"},"of":{"items":{"$ref":"#"}}}}]}`

func nestedFilter(depth int) string {
	return strings.Repeat(`{"op":"not","of":[`, depth) + strings.Repeat(`]}`, depth)
}

// BenchmarkAgainstLibrary is the reason why the checks are our own.
func BenchmarkAgainstLibrary(b *testing.B) {
	signs := func(i int) string {
		return "[" + series(11, func(bit int) string { return fmt.Sprint(1 - 2*(i>>bit&1)) }) + "]"
	}
	for _, c := range []struct {
		name, schema, input string
		valid               bool
	}{
		{"small", order, `{"customerId":7,"state":"open","line items":[{"qty":2}]}`, true},
		{"filter-10", filter, nestedFilter(10), true},
		{"filter-13", filter, nestedFilter(13), true},
		{"enum", `{"items":{"enum":` + numbers(4000) + `}}`, numbers(4000), true},
		{"unique", `{"uniqueItems":true}`, "[" + series(2000, signs) + "]", true},
		{"wrong-items", `{"items":{"type":"string"}}`, numbers(500_000), false},
	} {
		ours, theirs := mustCompile(b, c.schema), compileWithLibrary(b, c.schema)
		run := func(name string, check func() error) {
			b.Run(c.name+"/"+name, func(b *testing.B) {
				for b.Loop() {
					if err := check(); (err == nil) != c.valid {
						b.Fatal(err)
					}
				}
			})
		}
		run("ours", func() error { _, err := ours.Check([]byte(c.input)); return err })
		run("library", func() error { return theirs.Validate(decodeForLibrary(b, c.input)) })
	}
}
