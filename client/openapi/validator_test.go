package openapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"go.yaml.in/yaml/v3"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/internal/testkit"
)

// unjudged lists the operations whose requests kin-openapi rejects through no fault of theirs, by a text in its complaint.
var unjudged = map[string]string{
	// The document consumes one media type, and declares a Content-Type header that allows only another. No request passes both.
	"docker.ImageBuild": `header Content-Type has unexpected value "application/x-tar"`,
	// It cannot decode a form's field that has no type.
	"twilio.CreatePayments": `"/Parameter": Value is not nullable`,
	// It cannot decode a query's list whose items are a oneOf of constants.
	"discord.guild_search": "decoding oneOf failed",
}

// judge is kin-openapi's reading of a document, by operationId.
type judge map[string]*routers.Route

func newJudge(t *testing.T, path string) judge {
	text := testkit.Must(os.ReadFile(path))(t)
	var document *openapi3.T
	if strings.Contains(path, "swagger") {
		var tree object
		var old openapi2.T
		// JSON has no numbers for keys.
		if err := yaml.Unmarshal(regexp.MustCompile(`(?m)^( +)(\d+):`).ReplaceAll(text, []byte(`$1"$2":`)), &tree); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(testkit.Must(json.Marshal(tree))(t), &old); err != nil {
			t.Fatal(err)
		}
		document = testkit.Must(openapi2conv.ToV3(&old))(t)
	} else {
		document = testkit.Must(openapi3.NewLoader().LoadFromData(text))(t)
	}
	j := judge{}
	for path, item := range document.Paths.Map() {
		for method, op := range item.Operations() {
			j[op.OperationID] = &routers.Route{Spec: document, Path: path, PathItem: item, Method: method, Operation: op}
		}
	}
	return j
}

func (j judge) check(t *testing.T, id string, r request) error {
	route := j[id]
	pattern := regexp.MustCompile(`\\\{(\w+)\\\}`).ReplaceAllString(regexp.QuoteMeta(route.Path), `(?P<$1>[^/]+)`)
	template := regexp.MustCompile("^" + pattern + "$")
	match := template.FindStringSubmatch(r.URL.EscapedPath())
	if match == nil || r.Method != route.Method {
		return fmt.Errorf("%s %s is not %s %s", r.Method, r.URL, route.Method, route.Path)
	}
	inPath := map[string]string{}
	for i, name := range template.SubexpNames() {
		inPath[name], _ = url.PathUnescape(match[i])
	}
	sent := r.Clone(t.Context())
	sent.Body = io.NopCloser(strings.NewReader(r.body))
	return openapi3filter.ValidateRequest(t.Context(), &openapi3filter.RequestValidationInput{Request: sent, PathParams: inPath, Route: route,
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true, ExcludeReadOnlyValidations: true}})
}

// generated returns a tool's inputs: one with the required fields only, and two with optional ones.
func generated(t *testing.T, tool client.Tool) (inputs [][]byte) {
	var root object
	decoder := json.NewDecoder(bytes.NewReader(tool.InputSchema))
	decoder.UseNumber()
	if err := decoder.Decode(&root); err != nil {
		t.Fatal(err)
	}
	compiled := testkit.Must(schema.Compile(tool.InputSchema))(t)
	same(t, compiled.Unchecked(), "")
	for seed, optional := range []int{0, 2, 5} {
		g := generator{rand.New(rand.NewPCG(1, uint64(seed))), as[object](root["$defs"]), optional}
		input, err := compiled.Check(testkit.Must(json.Marshal(g.value(root, 0)))(t))
		if err != nil {
			t.Errorf("%s: %v", tool.Name, err)
			continue
		}
		inputs = append(inputs, input)
	}
	return inputs
}

func TestValidatorAcceptsGeneratedCalls(t *testing.T) {
	t.Parallel()
	for name := range realDocuments {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, j, accepted, total := newMock(t, nil), newJudge(t, realPath(t, name)), 0, 0
			tools := loadFile(t, name, realPath(t, name), m.URL).Tools
			same(t, len(tools), len(j))
			for _, tool := range tools {
				excuse, excused := unjudged[name+"."+tool.Name], false
				for _, input := range generated(t, tool) {
					if _, err := tool.Handler(t.Context(), input); err != nil {
						t.Errorf("%s: %v", tool.Name, err)
						continue
					}
					total++
					switch err := j.check(t, tool.Name, m.only(t)); {
					case err == nil:
						accepted++
					case excuse != "" && strings.Contains(err.Error(), excuse):
						excused = true
					default:
						t.Errorf("%s: %.500q", tool.Name, err)
					}
				}
				if excuse != "" && !excused {
					t.Errorf("%s passes now; take it out of the list", tool.Name)
				}
			}
			t.Logf("%d of %d requests accepted", accepted, total)
		})
	}
}

func TestValidatorCanFail(t *testing.T) {
	j := newJudge(t, realPath(t, "petstore"))
	for _, c := range []struct{ id, method, target, body, want string }{
		{"findPetsByStatus", "GET", "/pet/findByStatus?status=eaten", "", "allowed values"},
		{"getPetById", "GET", "/pet/seven", "", "invalid integer"},
		{"getPetById", "GET", "/pet/7/more", "", "is not GET /pet/{petId}"},
		{"addPet", "POST", "/pet", `{"name":"Rex"}`, "photoUrls"},
	} {
		r := testkit.Must(http.NewRequestWithContext(t.Context(), c.method, c.target, nil))(t)
		r.Header.Set("Content-Type", "application/json")
		holds(t, fmt.Sprint(j.check(t, c.id, request{r, c.body})), c.want)
	}
}
