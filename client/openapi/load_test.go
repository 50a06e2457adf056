package openapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/openapi"
)

func TestNamesAndAnnotations(t *testing.T) {
	p := load(t, `{openapi: 3.0.3, info: {title: Shop}, paths: {x-note: {get: {}}, "/pets/{id}": {
		get: {summary: Finds a pet., tags: [pets], deprecated: true}, head: {operationId: repos/get}, options: {operationId: same}, put: {operationId: same},
		delete: {operationId: PetsController_remove}, post: {operationId: "then"}, patch: {operationId: "1 */ é\n."}}}}`, openapi.Config{})
	same(t, toolNames(p), "get_pets_id repos/get same same_2 PetsController_remove then 1 */ é\n.")
	same(t, p.Tools[0].Description, "Finds a pet.\n\nGET /pets/{id} (pets). Deprecated")
	for i, tool := range p.Tools {
		same(t, tool.Annotations, client.Annotations{ReadOnly: i < 3, Destructive: i >= 3, Idempotent: i < 5, OpenWorld: true})
	}
	same(t, eval(t, p, "Promise.all([api.repos_get({id: 1}), api['repos/get'].raw({id: 1}).then(r => r.status)])"), "[null,204]")
}

func TestFilters(t *testing.T) {
	const document = `{openapi: 3.0.3, paths: {/a: {get: {operationId: pets/list, tags: [Pets]}, post: {operationId: pets/add, tags: [Pets, Admin]}},
		/b: {get: {operationId: orders, tags: [Store]}, delete: {operationId: orders}}}}`
	type list = []string
	for want, config := range map[string]openapi.Config{
		"pets/list pets/add": {Include: openapi.Filter{Tags: list{"PETS"}}},
		"pets/list":          {Include: openapi.Filter{Tags: list{"pets"}, Methods: list{"get"}}},
		"pets/add orders":    {Include: openapi.Filter{Names: list{"pets_add", "order?"}}, Exclude: openapi.Filter{Methods: list{"DELETE"}}},
		"orders_2":           {Exclude: openapi.Filter{Names: list{"p*"}, Tags: list{"store"}}},
	} {
		same(t, toolNames(load(t, document, config)), want)
	}
	load(t, document, openapi.Config{Exclude: openapi.Filter{Tags: list{"admn"}}}, `"admn" matches no operation`)
}

func TestFaultyOperationIsSkipped(t *testing.T) {
	for item, why := range map[string]string{
		`get: {parameters: [{$ref: "#/none"}]}`:                                            "names nothing",
		`get: {parameters: [{name: a, in: query, schema: {$ref: "#/Broken"}}]}`:            "names nothing",
		`get: {parameters: [{$ref: "#/Loop"}]}`:                                            "leads back to itself",
		`get: {parameters: [{name: a, in: matrix}]}`:                                       `"in"`,
		`get: {parameters: [{name: "a: b", in: header}]}`:                                  "cannot be the name",
		`get: {parameters: [{name: a, in: header, style: label}]}`:                         "style",
		`post: {requestBody: {content: {multipart/mixed: {}}}}`:                            "multipart",
		`get: {parameters: [{name: a, in: query, schema: ` + nested("{not: ", 101) + `}]}`: "levels deep",
		`get: 7`:    "not an object",
		`trace: {}`: "TRACE",
	} {
		p := load(t, `{openapi: 3.1.0, Loop: {$ref: "#/Loop"}, Broken: {items: {$ref: "#/none"}}, paths: {/good: {get: {}}, /bad: {`+item+`}}}`, openapi.Config{}, why)
		same(t, toolNames(p), "get_good")
	}
	load(t, `{openapi: 3.1.0, paths: {/good: {get: {}}, /bad: {$ref: "#/none"}}}`, openapi.Config{}, "the path /bad is skipped")
	load(t, v3("get /x", "parameters: [7]"), openapi.Config{}, "api: op (GET /x) is skipped")
	load(t, `{"openapi": "3.1.0", "paths": {"/`+strings.Repeat("{a}", 700)+`": {"get": {}}}}`, openapi.Config{}, "is skipped: its path is over")
	for _, schema := range []string{`{$ref: "#/none"}`, "{type: 7}"} {
		p := load(t, gives("application/json: {schema: "+schema+"}"), openapi.Config{}, "result of unknown type")
		holds(t, declare(t, p), "Promise<unknown>")
	}
}

func nested(opening string, depth int) string {
	return strings.Repeat(opening, depth) + "{}" + strings.Repeat("}", depth)
}

// numbered repeats a text, with each @ replaced by a count and each ^ by the next.
func numbered(count int, text string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(strings.ReplaceAll(text, "@", fmt.Sprint(i)), "^", fmt.Sprint(i+1)))
	}
	return all.String()
}

func TestRefusals(t *testing.T) {
	for document, why := range map[string]string{
		"":                            "empty",
		"<!doctype html><p>Docs":      "no OpenAPI document",
		`{"name": "package"}`:         "no OpenAPI document",
		"a: [":                        "neither JSON nor YAML",
		"openapi: 4.0.0":              `"4.0.0"`,
		"swagger: '1.2'":              `"1.2"`,
		"openapi: 3.1.0":              "no operations",
		"a: &a [*a]":                  "stands for what holds it",
		nested(`{"a": `, 1001):        "levels deep",
		v3("get /x", "") + "\n\tx: 1": "line",
		`{"openapi": "3.1.0", "paths": {` + numbered(20_001, `"/@": {"get": {}},`) + `"x-end": 0}}`: "20000 operations",
	} {
		_, _, err := tryLoad(t.Context(), document, openapi.Config{})
		holds(t, fmt.Sprint(err), `OpenAPI provider "api": api.yaml: `, why)
	}
	for why, config := range map[string]openapi.Config{
		"http://":         {URL: "ftp://ada:hunter2@api.test"},
		"malformed query": {URL: "http://api.test?key=hunter2%"},
		"line break":      {Headers: map[string]string{"A": "hunter2\nB: c"}},
		"MaxResponse":     {MaxResponse: -1},
		"filter":          {Include: openapi.Filter{Names: []string{"["}}},
	} {
		_, _, err := tryLoad(t.Context(), gives(""), config)
		holds(t, fmt.Sprint(err), why)
		lacks(t, fmt.Sprint(err), "hunter2")
	}
}

func TestYAML(t *testing.T) {
	r := sends(t, `
openapi: 3.0
x-query: &query {in: query, required: True, schema: {type: string}}
x-limit: &limit {schema: {type: integer, minimum: 0x10, maximum: 18446744073709551617}}
x-verb: &verb get
paths:
  /x:
    *verb :
      operationId: op
      parameters:
        - {<<: *query, name: no, schema: {enum: [2026-01-02]}}
        - {name: b, <<: [*limit, *query]}`, `{no: "2026-01-02", b: 18446744073709551617n}`)
	same(t, r.RequestURI, "/x?no=2026-01-02&b=18446744073709551617")
}

// Each of these would take gigabytes, or minutes, if it were read to its end.
func TestSmallDocumentCannotBlowUp(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 200_000)
	operations := func(item string) string { return "paths: {" + numbered(3000, "/@: "+item+",") + "}\n" }
	for name, document := range map[string]string{
		"aliases":    "a0: &a0 [x]\n" + numbered(40, "a^: &a^ [*a@, *a@]\n"),
		"merges":     "a: &a {" + numbered(3000, "k@: 0,") + "}\nb: [" + numbered(3000, "{<<: *a},") + "]",
		"path items": operations("{$ref: '#/a'}") + "a: {get: {description: " + long + "}}",
		"parameters": operations("{get: {parameters: [{$ref: '#/a'}]}}") + "a: {name: a, in: query, description: " + long + "}",
		"fields":     operations("{get: {parameters: [{name: a, in: query, schema: {$ref: '#/a'}}]}}") + "a: {properties: {" + numbered(3000, "k@: {},") + "}}",
		"branches":   operations("{get: {parameters: [{name: a, in: query, schema: {$ref: '#/a'}}]}}") + "a: {anyOf: [" + numbered(3000, "{},") + "]}",
		"variables":  operations("{get: {}}") + "servers: [{url: '" + numbered(1000, "{a}") + "', variables: {a: {default: " + long + "}}}]",
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := tryLoad(t.Context(), "openapi: 3.1.0\n"+document, openapi.Config{})
			holds(t, fmt.Sprint(err), "repeat too much")
		})
	}
}

// As in Stripe's document, every type leads to every other.
func TestDenselyCyclicTypesAreCutShort(t *testing.T) {
	t.Parallel()
	document := "openapi: 3.0.0\npaths: {" + numbered(200, "/@: {post: {requestBody: {content: {application/json: {schema: {$ref: '#/T@'}}}}}},") + "}\nT200: {$ref: '#/T0'}\n" +
		numbered(200, "T@: {description: "+strings.Repeat("x", 2000)+", properties: {n: {type: integer}, next: {$ref: '#/T^'}}}\n")
	p, size := load(t, document, openapi.Config{}, "neither declared nor checked"), 0
	for _, tool := range p.Tools {
		size += len(tool.InputSchema)
	}
	same(t, len(p.Tools) == 200 && size <= 64<<20, true)
	p.Tools = p.Tools[:1]
	holds(t, eval(t, p, `api.post_0({body: {next: {next: {n: "x"}}}})`), "input.body.next.next.n")
}
