package openapi_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/internal/testkit"
)

func TestToolWithManyTypesIsDescribedInParts(t *testing.T) {
	const budget = 4000
	p := load(t, takes("application/json: {schema: {$ref: '#/T0'}}", "T100: {type: boolean}",
		numbered(100, "T@: {type: object, description: \"About @.\\n\\n"+strings.Repeat("x", 100)+"\", properties: {next: {$ref: '#/T^'}}}\n")), openapi.Config{})
	set := testkit.Must(codetool.New(testkit.Must(node())(t).Client, codetool.Config{MaxOutput: budget, Request: client.Request{Providers: []client.Provider{p}}}))(t)
	var all string
	for names := `"api.op"`; ; {
		text := set.Describe.Call(t.Context(), []byte(`{"names": [`+names+`]}`)).Text
		cut := regexp.MustCompile(`this tool's: (\w+)`).FindStringSubmatch(text)
		if all += text; len(text) > budget || len(all) > 20*budget {
			t.Fatalf("got %d bytes, and %d in all", len(text), len(all))
		}
		if cut == nil {
			break
		}
		names = `"api.op", "` + cut[1] + `"`
	}
	for line := range strings.Lines(declare(t, p)) {
		holds(t, all, line)
	}
	same(t, strings.Count(all, "type api_T"), 101)
}
