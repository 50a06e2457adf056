package openapi_test

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/internal/testkit"
)

func takes(content string, more ...string) string {
	return v3("post /x", "requestBody: {content: {"+content+"}}", more...)
}

// content gives a body's media type and text, and a multipart one as name|filename|type|content for each part.
func content(t *testing.T, r request) string {
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		return mediaType + " " + r.body
	}
	var parts []string
	for reader := multipart.NewReader(strings.NewReader(r.body), parameters["boundary"]); ; {
		p, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return strings.Join(parts, " ")
		} else if err != nil {
			t.Fatal(err)
		}
		parts = append(parts, fmt.Sprintf("%s|%s|%s|%s", p.FormName(), p.FileName(), p.Header.Get("Content-Type"), testkit.Must(io.ReadAll(p))(t)))
	}
}

const (
	form      = "application/x-www-form-urlencoded"
	binary    = "{type: string, format: binary}"
	twoBytes  = "new Uint8Array([0, 255])"
	asFile    = "f|f|application/octet-stream|\x00\xff"
	formWithF = "multipart/form-data: {schema: {properties: {f: " + binary + "}}}"
)

func TestBodies(t *testing.T) {
	withFile := func(schema string) string {
		return takes("multipart/form-data: {schema: {properties: {f: " + schema + "}}}")
	}
	for name, c := range map[string]struct{ document, input, want string }{
		"JSON":      {takes("text/xml: {}, application/json: {}"), `body: {id: 2n ** 64n, a: "<"}`, `application/json {"id":18446744073709551616,"a":"<"}`},
		"null":      {takes("application/json: {}"), `body: null`, "application/json null"},
		"none":      {takes("application/json: {}"), ``, " "},
		"null form": {takes(form + ": {}"), `body: null`, " "},
		"patch":     {takes("application/merge-patch+json: {}"), `body: {}`, "application/merge-patch+json {}"},
		"ASP.NET":   {takes("application/json-patch+json: {}, application/json: {}, text/json: {}"), `body: 1`, "application/json 1"},
		"wildcard":  {takes("application/*+json: {}"), `body: 1`, "application/json 1"},
		"springdoc": {takes("'*/*': {schema: {type: object}}"), `body: {}`, "application/json {}"},
		"form":      {takes(form + ": {}"), `body: {"a&": "b=c", l: [1, 2], o: {k: 1}, n: null}`, form + " a%26=b%3Dc&l=1&l=2&o=%7B%22k%22%3A1%7D"},
		"Stripe": {takes(form + ": {encoding: {items: {style: deepObject, explode: true}}}"), `body: {items: [{price: "p", meta: {k: 1}}]}`,
			form + " items%5B0%5D%5Bprice%5D=p&items%5B0%5D%5Bmeta%5D%5Bk%5D=1"},
		"JSON field": {takes(form + ": {encoding: {l: {contentType: application/json}}}"), `body: {l: [1]}`, form + " l=%5B1%5D"},
		"text":       {takes("application/xml: {schema: {type: object}}"), `body: "<é/>"`, "application/xml <é/>"},
		"bytes":      {takes("application/pdf: {}"), "body: " + twoBytes, "application/pdf \x00\xff"},
		"base64":     {takes("application/pdf: {}"), `body: "AP8="`, "application/pdf \x00\xff"},
		"shown":      {takes("image/png: {}, image/gif: {}"), `body: new TextEncoder().encode("GIF89a")`, "image/gif GIF89a"},
		"first":      {takes("image/png: {}, image/gif: {}"), "body: " + twoBytes, "image/png \x00\xff"},
		"chosen":     {takes("image/*: {}"), `contentType: "image/avif", body: ` + twoBytes, "image/avif \x00\xff"},
		"multipart": {takes(formWithF), `body: {l: [1, 2], o: {k: 1}, f: {data: ` + twoBytes + `, filename: 'a".png', contentType: "image/png"}}`,
			`l|||1 l|||2 o||application/json|{"k":1} f|a".png|image/png|` + "\x00\xff"},
		"with a file":    {takes("application/json: {}, " + formWithF), "body: {f: " + twoBytes + "}", asFile},
		"without a file": {takes("application/json: {}, " + formWithF), "body: {a: 1}", `application/json {"a":1}`},
		"FastAPI files":  {withFile("{anyOf: [{type: array, items: " + binary + "}, {type: 'null'}]}"), "body: {f: [" + twoBytes + "]}", asFile},
		"3.1 file":       {withFile("{type: string, contentMediaType: application/octet-stream}"), "body: {f: " + twoBytes + "}", asFile},
		"3.1 untyped": {takes("multipart/form-data: {schema: {properties: {f: {}}}, encoding: {f: {contentType: image/png}}}"), "body: {f: " + twoBytes + "}",
			"f|f|image/png|\x00\xff"},
		"ASP.NET file": {takes("multipart/form-data: {schema: {properties: {f: {$ref: '#/IFormFile'}}}, encoding: {f: {style: form}, l: {style: form}}}", "IFormFile: "+binary),
			"body: {l: [1, 2], f: " + twoBytes + "}", "l|||1 l|||2 " + asFile},
		"Swagger JSON":  {v2("post /x", "parameters: [{in: body, name: pet, schema: {}}]"), `body: [1]`, "application/json [1]"},
		"go-swagger":    {v2("post /x", "parameters: [{in: body, name: b, schema: {type: string, x-nullable: true}}]"), `body: null`, "application/json null"},
		"Swagger form":  {v2("post /x", "parameters: [{in: formData, name: l, type: array, required: true}]"), `body: {l: [1, 2]}`, form + " l=1,2"},
		"Swagger file":  {v2("post /x", "parameters: [{in: formData, name: f, type: file}]"), "body: {f: " + twoBytes + "}", asFile},
		"Swagger bytes": {v2("post /x", "parameters: [{in: body, name: b, schema: "+binary+"}]", "consumes: [text/plain, application/json]"), "body: " + twoBytes, "application/octet-stream \x00\xff"},
		"Swagger header": {v2("post /x", "parameters: [{in: body, name: b, schema: "+binary+"}, {in: header, name: Content-type, enum: [application/x-tar]}]"),
			"body: " + twoBytes, "application/x-tar \x00\xff"},
	} {
		t.Run(name, func(t *testing.T) { same(t, content(t, sends(t, c.document, "{"+c.input+"}")), c.want) })
	}
}

func TestRefusedBodies(t *testing.T) {
	refuses(t, takes("application/pdf: {}"), `{body: "plain text"}`, "TextEncoder")
	refuses(t, takes(form+": {}"), `{body: "a=1"}`, "expected an object")
	refuses(t, takes("image/*: {}"), `{body: "", contentType: "text/html"}`, "image/*")
	refuses(t, takes("image/*: {}"), `{body: "", contentType: "image/png;\r\n a=b"}`, "image/*")
	refuses(t, takes(formWithF), `{body: {f: {data: "", contentType: "a/b\r\nX: y"}}}`, "control character")
	refuses(t, v3("post /x", "requestBody: {required: true, content: {application/json: {}}}"), `{}`, "body")
}

func TestConfiguredContentTypeKeepsTheBoundary(t *testing.T) {
	m := newMock(t, nil)
	eval(t, load(t, takes(formWithF), openapi.Config{URL: m.URL, Headers: map[string]string{"content-type": "application/json"}}), "api.op({body: {a: 1}})")
	same(t, content(t, m.only(t)), "a|||1")
}

func TestReadOnlyFieldsAreNotRequired(t *testing.T) {
	const types = `
Id: {type: integer, readOnly: true}
Flags: {properties: {id: {$ref: "#/Id"}}}
Needs: {required: [id, name]}`
	for _, schema := range []string{
		`{required: [id, name], properties: {id: {readOnly: true}}}`,
		`{required: [id, name], properties: {id: {$ref: "#/Id"}}}`,
		`{required: [id, name], properties: {id: {allOf: [{$ref: "#/Id"}]}}}`,
		`{allOf: [{$ref: "#/Flags"}, {required: [id, name]}]}`,
		`{allOf: [{$ref: "#/Needs"}, {$ref: "#/Flags"}]}`,
		`{properties: {id: {readOnly: true}}, oneOf: [{$ref: "#/Needs"}, {required: [id, name]}]}`,
	} {
		document := takes("application/json: {schema: "+schema+"}", types)
		same(t, sends(t, document, `{body: {name: "a"}}`).body, `{"name":"a"}`)
		refuses(t, document, `{body: {id: 1}}`, "name")
	}
	refuses(t, takes(`application/json: {schema: {$ref: "#/Needs"}}`, types), `{body: {name: "a"}}`, "id")
}

func TestSchemas(t *testing.T) {
	tree := v3("post /x", `requestBody: {content: &tree {application/json: {schema: {$ref: "#/Tree"}}}}, responses: {200: {content: *tree}}`,
		`Tree: {type: object, properties: {size: {type: integer}, children: {type: array, items: {$ref: "#/Tree"}}}}`)
	refuses(t, tree, `{body: {children: [{children: [{size: "big"}]}]}}`, "input.body.children[0].children[0].size")
	declared := declare(t, load(t, tree, openapi.Config{}))
	holds(t, declared, "children?: api_Tree[]", "Promise<api_Tree>")
	same(t, strings.Count(declared, "children?"), 1)

	same(t, sends(t, takes("application/json: {schema: {oneOf: [{type: number}, {type: integer}]}}"), "{body: 1}").body, "1")
	same(t, sends(t, takes("application/json: {schema: {$ref: '#/A'}}", "A: {allOf: [{$ref: '#/A'}], required: [a]}"), "{body: {a: 1}}").body, `{"a":1}`)
	beside := takes("application/json: {schema: {$ref: '#/A', maximum: 1, nullable: true}}", "A: {type: integer}")
	refuses(t, beside, "{body: 2}", "at most 1")
	same(t, sends(t, strings.Replace(beside, "3.1.0", "3.0.3", 1), "{body: 2}").body, "2")
	same(t, sends(t, strings.Replace(beside, "3.1.0", "3.0.3", 1), "{body: null}").body, "null")
}
