package typescript_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
)

func inputs(name string, schemas ...string) client.Provider {
	p := client.Provider{Name: name}
	for i, text := range schemas {
		p.Tools = append(p.Tools, client.Tool{Name: fmt.Sprint("tool", i), InputSchema: []byte(text)})
	}
	return p
}

// sharing has a provider for each way to share a type. Its calls are in testdata/shapes.ts.
func sharing() []client.Provider {
	type customer struct {
		Nickname string `json:"nickname"`
	}
	const (
		address = `{"properties":{"street":{"type":"string","description":"With the number."},"city":{"type":"string"}}}`
		colours = `{"enum":["vermilion","ultramarine","chartreuse","burnt sienna","cerulean","aquamarine"]}`
		tree    = `{"properties":{"twigs":{"type":"array","items":{"$ref":"#"}},"leaves":{"type":"integer","description":"How many there are."}}}`
		cycle   = `{"$ref":"#/$defs/%s","$defs":{"Team":{"properties":{"lead":{"$ref":"#/$defs/User"}}},` +
			`"User":{"properties":{"team":{"$ref":"#/$defs/Team"},"id":{"type":"%s"}}}}}`
	)
	return []client.Provider{
		{Name: "structs", Tools: []client.Tool{
			client.Func("one", "", func(context.Context, int) (customer, error) { return customer{}, nil }),
			client.Func("all", "", func(context.Context, *customer) ([]customer, error) { return nil, nil }),
		}},
		inputs("repeats", `{"properties":{"home":`+address+`,"work":`+address+`,"colour":`+colours+`}}`, `{"items":`+colours+`}`),
		inputs("other", address),
		inputs("trees", tree, tree),
		inputs("cycles", fmt.Sprintf(cycle, "Team", "string"), fmt.Sprintf(cycle, "User", "string"), fmt.Sprintf(cycle, "Team", "number")),
	}
}

func TestASharedTypeIsDeclaredOnce(t *testing.T) {
	text := declare(t, sharing()...)
	for piece, want := range map[string]int{
		"nickname": 1, "structs_Customer": 4,
		"street": 1, "repeats_Home": 4,
		"vermilion": 1, "input?: repeats_Colour[]": 1,
		"twigs": 1,
		// The third tool's Team reads the same, but leads to another User.
		"lead?": 2, "id?: string": 1, "id?: number": 1,
	} {
		if got := strings.Count(text, piece); got != want {
			t.Errorf("%q is there %d times, want %d", piece, got, want)
		}
	}
	if t.Failed() {
		t.Log(text)
	}
}

func TestAReferenceToNothingIsTold(t *testing.T) {
	text := declare(t, inputs("p", `{"properties":{"a":{"$ref":"#/$defs/Gone"}}}`))
	if !strings.Contains(text, `Not checked: the schema refers to "#/$defs/Gone"`) {
		t.Error(text)
	}
}

// api is like an OpenAPI document: every tool carries the same 100 definitions, which all lead to one another.
func api(tools int) client.Provider {
	const count = 100
	defs := make([]string, count)
	for i := range defs {
		defs[i] = fmt.Sprintf(`"T%d":{"properties":{"at":{"type":"string","format":"date-time"},"next":{"$ref":"#/$defs/T%d"},`+
			`"more":{"items":{"$ref":"#/$defs/T%d"}}}}`, i, (i+1)%count, i*7%count)
	}
	p := client.Provider{Name: "api"}
	for i := range tools {
		text := fmt.Appendf(nil, `{"properties":{"body":{"$ref":"#/$defs/T%d"}},"$defs":{%s}}`, i%count, strings.Join(defs, ","))
		p.Tools = append(p.Tools, client.Tool{Name: fmt.Sprint("tool", i), InputSchema: text, OutputSchema: text})
	}
	return p
}

func TestCyclicDefinitionsAreNotRepeatedForEachTool(t *testing.T) {
	// An input takes a Date where a result has a string, so each definition has two forms.
	if got := strings.Count(declare(t, api(10)), "type api_T"); got != 200 {
		t.Errorf("got %d definitions, want 200", got)
	}
}

func BenchmarkCyclicDeclarations(b *testing.B) {
	for _, count := range []int{100, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			p := api(count)
			for b.Loop() {
				declare(b, p)
			}
		})
	}
}
