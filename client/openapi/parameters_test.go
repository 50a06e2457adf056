package openapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/openapi"
)

// withColor declares one parameter, in the path if it says so.
func withColor(version func(string, string, ...string) string, fields string) string {
	route := "get /x"
	if strings.Contains(fields, "in: path") {
		route = "get /x/{color}"
	}
	return version(route, "parameters: [{name: color, "+fields+"}]")
}

// written is all that a request has of its parameter.
func written(r request) string {
	return strings.TrimLeft(strings.TrimPrefix(r.RequestURI, "/x"), "/?") + r.Header.Get("Color") + r.Header.Get("Cookie")
}

// The rows are the specification's "Style Examples".
func TestStyles(t *testing.T) {
	values := []string{`"blue"`, `["blue", "black", "brown"]`, `{R: 100, G: 200, B: 150}`}
	for fields, wants := range map[string][3]string{
		"in: path, style: matrix":                {";color=blue", ";color=blue,black,brown", ";color=R,100,G,200,B,150"},
		"in: path, style: matrix, explode: true": {";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200;B=150"},
		"in: path, style: label":                 {".blue", ".blue,black,brown", ".R,100,G,200,B,150"},
		"in: path, style: label, explode: true":  {".blue", ".blue.black.brown", ".R=100.G=200.B=150"},
		"in: path":                               {"blue", "blue,black,brown", "R,100,G,200,B,150"},
		"in: path, explode: true":                {"blue", "blue,black,brown", "R=100,G=200,B=150"},
		"in: header":                             {"blue", "blue,black,brown", "R,100,G,200,B,150"},
		"in: header, explode: true":              {"blue", "blue,black,brown", "R=100,G=200,B=150"},
		"in: query, explode: false":              {"color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"},
		"in: query":                              {"color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"},
		"in: query, style: spaceDelimited":       {"", "color=blue%20black%20brown", "color=R%20100%20G%20200%20B%20150"},
		"in: query, style: pipeDelimited":        {"", "color=blue%7Cblack%7Cbrown", "color=R%7C100%7CG%7C200%7CB%7C150"},
		"in: query, style: deepObject":           {"", "", "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"},
		"in: cookie, explode: false":             {"color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"},
		"in: cookie":                             {"color=blue", "color=blue; color=black; color=brown", "R=100; G=200; B=150"},
	} {
		for i, want := range wants {
			if want != "" {
				same(t, written(sends(t, withColor(v3, fields+", schema: {type: [string, array, object]}"), "{color: "+values[i]+"}")), want)
			}
		}
	}
}

func TestCollectionFormats(t *testing.T) {
	for fields, want := range map[string]string{
		"in: query": "color=a,b", "in: header": "a,b", "in: path, collectionFormat: pipes": "a%7Cb",
		"in: query, collectionFormat: csv": "color=a,b", "in: query, collectionFormat: ssv": "color=a%20b",
		"in: query, collectionFormat: tsv": "color=a%09b", "in: query, collectionFormat: pipes": "color=a%7Cb",
		"in: query, collectionFormat: multi": "color=a&color=b",
	} {
		same(t, written(sends(t, withColor(v2, fields+", type: array, items: {type: string}"), `{color: ["a", "b"]}`)), want)
	}
	nested := withColor(v2, "in: query, type: array, items: {type: array, collectionFormat: pipes, items: {type: integer}}")
	same(t, written(sends(t, nested, `{color: [[1, 2], [3]]}`)), "color=1%7C2,3")
}

func TestParameterValues(t *testing.T) {
	for _, c := range []struct{ fields, value, want string }{
		{"in: path", `"a/b?c#d%2F é"`, "a%2Fb%3Fc%23d%252F%20%C3%A9"},
		{"in: path, style: matrix", `"a;b=c"`, ";color=a%3Bb%3Dc"},
		{"in: path, style: matrix", `""`, ";color"},
		{"in: path, schema: {type: integer}", "18446744073709551615n", "18446744073709551615"},
		{"in: query", `"a&b=c#d+e;"`, "color=a%26b%3Dc%23d%2Be%3B"},
		{"in: query", `""`, "color="},
		{"in: query", `false`, "color=false"},
		{"in: query", `[]`, ""},
		{"in: query, schema: {type: integer}", "1e21", "color=1000000000000000000000"},
		{"in: query, allowReserved: true", `"a/b:c&d=e#"`, "color=a/b:c%26d%3De%23"},
		{"in: query, explode: false", `["a,b", "c"]`, "color=a%2Cb,c"},
		{"in: query, schema: {type: object}", `{"a&b": 1}`, "a%26b=1"},
		{"in: query, schema: {type: object}", `{page: 1, sort: ["a", "b"]}`, "page=1&sort=a&sort=b"},
		{"in: query, content: {application/json: {}}", `{a: [1]}`, "color=%7B%22a%22%3A%5B1%5D%7D"},
		{"in: query, schema: {anyOf: [{type: string}, {type: 'null'}]}", `null`, ""},
		{"in: query, schema: {type: string, enum: [1.10, true]}", `"1.10"`, "color=1.10"},
		{"in: query, schema: {type: string, enum: [], oneOf: []}", `"a"`, "color=a"},
		{"in: cookie", `"a; admin=1\r\n"`, "color=a%3B%20admin=1%0D%0A"},
	} {
		same(t, written(sends(t, withColor(v3, c.fields), "{color: "+c.value+"}")), c.want)
	}
}

func TestParameterStaysAValue(t *testing.T) {
	for _, c := range []struct{ fields, value, why string }{
		{"in: path", `""`, "empty"},
		{"in: path", `[]`, "empty"},
		{"in: path", `".."`, "another path"},
		{"in: path", `"."`, "another path"},
		{"in: path", `"a/../b"`, "another path"},
		{"in: path", `"..\\b"`, "another path"},
		{"in: path", `"..;x"`, "another path"},
		{"in: path, style: label", `"."`, "another path"},
		{"in: header", `"a\r\nX-Admin: 1"`, "line break"},
		{"in: header", `["a,b"]`, "between items"},
		{"in: query, style: pipeDelimited", `["a|b"]`, "between items"},
		{"in: query", `{admin: 1}`, "got an object"},
		{"in: query, schema: {properties: {R: {}}}", `{admin: 1}`, "not one of its fields"},
		{"in: cookie, schema: {properties: {R: {}}}", `{admin: 1}`, "not one of its fields"},
		{"in: query, schema: {type: object}}, {name: user, in: query", `{user: 1}`, "not one of its fields"},
		{"in: query, style: deepObject}, {name: 'color[user]', in: query", `{user: 1}`, "not one of its fields"},
		{"in: query, style: deepObject", `{"a][b": 1}`, "square bracket"},
		{"in: query, schema: {type: object}", `{["k".repeat(300)]: [1, 2]}`, "bytes long"},
		{"in: query, style: deepObject", `{["k".repeat(300)]: [1]}`, "bytes long"},
	} {
		refuses(t, withColor(v3, c.fields), "{color: "+c.value+"}", c.why)
	}
	fixed := v3("get /x?Action=Read#1", "parameters: [{name: more, in: query, schema: {type: object}}]")
	refuses(t, fixed, `{more: {Action: "Delete"}}`, "not one of its fields")
	same(t, sends(t, fixed, `{more: {a: 1}}`).RequestURI, "/x?Action=Read&a=1")
	refuses(t, v3("get /x/{a}{b}", ""), `{a: ".", b: "."}`, "another path")
	refuses(t, v3("get /x", ""), `{other: 1}`, "other")
}

func TestOneNameInSeveralPlaces(t *testing.T) {
	r := sends(t, `{openapi: 3.0.3, paths: {"/{id}/{undeclared}": {
		parameters: [{name: id, in: cookie}, {name: id, in: path}, {name: id, in: query, schema: {type: boolean}}],
		post: {operationId: op, requestBody: {content: {application/json: {}}},
			parameters: [{name: id, in: query}, {name: id, in: header}, {name: body, in: query}, {name: header_id, in: query}]}}}}`,
		`{id: 1, query_id: 2, header_header_id: 3, cookie_id: 4, query_body: 5, body: 6, header_id: 7, undeclared: 8}`)
	same(t, fmt.Sprint([]string{r.RequestURI, r.Header.Get("Id"), r.Header.Get("Cookie"), r.body}), "[/1/8?id=2&body=5&header_id=7 3 id=4 6]")
}

func TestHeadersOfHTTPAreNoInput(t *testing.T) {
	for _, name := range []string{"Authorization", "accept", "Content-Type", "Host", "Cookie", "Proxy-Authorization", "Transfer-Encoding"} {
		lacks(t, string(load(t, v3("get /x", "parameters: [{in: header, required: true, name: "+name+"}]"), openapi.Config{}).Tools[0].InputSchema), name)
	}
}
