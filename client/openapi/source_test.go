package openapi_test

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/internal/testkit"
)

func refersTo(ref string) string { return takes("application/json: {schema: {$ref: '" + ref + "'}}") }

// split is laid out as Redocly does it.
var split = map[string]string{
	"openapi.yaml":           "{openapi: 3.1.0, servers: [{url: v1}], paths: {'/pets/{id}': {$ref: 'paths/pets_{id}.yaml'}}, Name: {type: string}}",
	"paths/pets_{id}.yaml":   "put: {operationId: op, requestBody: {content: {application/json: {schema: {$ref: ../components/Pet.yaml}}}}}",
	"components/Pet.yaml":    "properties: {name: {$ref: '../openapi.yaml#/Name'}, parent: {$ref: ./Pet.yaml}, age: {$ref: 'my%20age.json#/a~1b/0'}}",
	"components/my age.json": `{"a/b": [{"type": "integer"}]}`,
}

func TestFilesBesideTheDocument(t *testing.T) {
	files := fstest.MapFS{}
	for name, text := range split {
		files["docs/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	m, dir := newMock(t, http.FileServerFS(files).ServeHTTP), testkit.Folder(t, split)
	for _, config := range []openapi.Config{
		{Document: filepath.Join(dir, "openapi.yaml"), URL: m.URL + "/docs/v1"},
		{Document: "./docs/openapi.yaml", FS: files, URL: m.URL + "/docs/v1"},
		{Document: m.URL + "/docs/openapi.yaml"},
	} {
		config.Name = "api"
		p, warnings, err := openapi.Load(t.Context(), config)
		if err != nil || warnings != nil {
			t.Fatal(err, warnings)
		}
		holds(t, declare(t, p), "name?: api_Name", "parent?: api_Pet")
		holds(t, eval(t, p, `api.op({id: 1, body: {parent: {age: "old"}}})`), "input.body.parent.age")
		m.take()
		eval(t, p, "api.op({id: 1})")
		same(t, m.only(t).RequestURI, "/docs/v1/pets/1")
	}
}

func TestReferencesStayInTheFolder(t *testing.T) {
	other := newMock(t, answer(200, "{}"))
	for ref, want := range map[string]string{
		"../out.yaml": "outside", "%2e%2e/out.yaml": "outside", "/out.yaml": "outside", "out-link.yaml": "outside", "up/out.yaml": "outside",
		strings.Replace(other.URL, "//", "//ada:hunter2@", 1) + "/a?key=hunter2": "another host",
		"in-link.yaml": "<nil> []", "absent.yaml": "no such file", "folder": "not a regular file",
	} {
		dir := testkit.Folder(t, map[string]string{
			"out.yaml": "{}", "in/api.yaml": refersTo(ref), "in/folder/a.yaml": "{}",
			"in/out-link.yaml": "-> ../out.yaml", "in/up": "-> ..", "in/in-link.yaml": "-> folder/a.yaml",
		})
		config := openapi.Config{Name: "api", Document: filepath.Join(dir, "in/api.yaml"), URL: other.URL}
		_, warnings, err := openapi.Load(t.Context(), config)
		holds(t, fmt.Sprint(err, " ", warnings), want)
		lacks(t, fmt.Sprint(err), "hunter2")
		same(t, err != nil, want == "outside" || want == "another host")

		config.Exclude.Names = []string{"op"}
		_, _, err = openapi.Load(t.Context(), config)
		same(t, err, nil)
	}
	_, _, err := tryLoad(t.Context(), refersTo("../api.yaml"), openapi.Config{})
	holds(t, fmt.Sprint(err), "outside")
	_, _, err = openapi.Load(t.Context(), openapi.Config{Name: "api", Document: newMock(t, answer(200, refersTo(other.URL))).URL})
	holds(t, fmt.Sprint(err), "another host")
	same(t, len(other.take()), 0)
}

func TestDocumentAtAURL(t *testing.T) {
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) { answer(200, v2("get /x", "", "host: "+r.Host))(w, r) })
	for url, want := range map[string]string{"": "", newMock(t, nil).URL: "", m.URL: "Bearer hunter2"} {
		p, _, err := openapi.Load(t.Context(), openapi.Config{Name: "api", Document: m.URL, URL: url, Headers: bearer})
		same(t, err, nil)
		same(t, m.only(t).Header.Get("Authorization"), want)
		lacks(t, eval(t, p, "api.op()"), "not sent") // With no schemes, it has the document's.
		m.take()
	}
	locked := strings.Replace(newMock(t, answer(401, "")).URL, "//", "//ada:hunter2@", 1) + "/a?key=hunter2"
	_, _, err := openapi.Load(t.Context(), openapi.Config{Name: "api", Document: locked})
	holds(t, fmt.Sprint(err), "401", "--openapi-url")
	lacks(t, fmt.Sprint(err), "hunter2")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cut := newMock(t, inTurn(answer(200, refersTo("more.yaml")), func(http.ResponseWriter, *http.Request) { cancel() }))
	_, _, err = openapi.Load(ctx, openapi.Config{Name: "api", Document: cut.URL})
	holds(t, fmt.Sprint(err), "context canceled")
}

// endless has files that never end.
type endless struct{ fs.File }

func (e endless) Open(string) (fs.File, error) { return e, nil }
func (endless) Read(into []byte) (int, error)  { return len(into), nil }
func (endless) Close() error                   { return nil }

func TestEndlessDocumentIsRefused(t *testing.T) {
	_, _, err := openapi.Load(t.Context(), openapi.Config{Name: "api", Document: "a", FS: endless{}})
	holds(t, fmt.Sprint(err), "64 MiB")
}

func TestTooManyFilesAreRefused(t *testing.T) {
	files := fstest.MapFS{"api.yaml": {Data: []byte(refersTo("0"))}}
	for i := range 10_000 {
		files[fmt.Sprint(i)] = &fstest.MapFile{Data: fmt.Appendf(nil, `{"items": {"$ref": "%d"}}`, i+1)}
	}
	_, _, err := openapi.Load(t.Context(), openapi.Config{Name: "api", Document: "api.yaml", FS: files})
	holds(t, fmt.Sprint(err), "10000 files")
}
