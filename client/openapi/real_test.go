package openapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/internal/testkit"
)

// The servers of these documents are real hosts, so they are only ever loaded with the URL of a mock.
var realDocuments = map[string]struct {
	file       string
	operations int
}{
	"petstore": {"openapi.yaml", 19}, "docker": {"swagger.yaml", 108}, "discord": {"openapi.json", 242}, "twilio": {"twilio_api_v2010.yaml", 197},
}

func realPath(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join("../../../shared/data/openapi", name, realDocuments[name].file)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the real documents are not part of the repository, and %s is absent", path)
	}
	return path
}

func loadFile(t testing.TB, name, path, url string) client.Provider {
	t.Helper()
	// A mock that closes also closes the default transport's idle connections, which can cut off a parallel test's call.
	own := &http.Client{Transport: new(http.Transport)}
	provider, warnings, err := openapi.Load(t.Context(), openapi.Config{Name: name, Document: path, URL: url, HTTPClient: own})
	if err != nil || warnings != nil {
		t.Fatalf("got %v and the warnings %q", err, warnings)
	}
	return provider
}

func TestRealDocumentsTypeCheck(t *testing.T) {
	t.Parallel()
	var providers []client.Provider
	for name, document := range realDocuments {
		p := loadFile(t, name, realPath(t, name), newMock(t, nil).URL)
		same(t, len(p.Tools), document.operations)
		providers = append(providers, p)
	}
	tsc, err := exec.LookPath("../../node_modules/.bin/tsc")
	if err != nil {
		t.Skip("tsc is absent; run npm ci at the repository's root")
	}
	dir := testkit.Folder(t, map[string]string{
		"tools.d.ts": declare(t, providers...), "calls.ts": string(testkit.Must(os.ReadFile("testdata/calls.ts"))(t)),
		"tsconfig.json": `{"compilerOptions": {"strict": true, "noEmit": true, "target": "es2022", "lib": ["es2022"], "types": []}}`,
	})
	if output, err := exec.CommandContext(t.Context(), tsc, "--project", dir).CombinedOutput(); err != nil {
		t.Errorf("tsc: %v\n%.4000s", err, output)
	}
}

// multiplied writes a document with its paths and its types copied under new names.
func multiplied(b *testing.B, name string, times int) string {
	path := realPath(b, name)
	if times == 1 {
		return path
	}
	var root object
	if err := yaml.Unmarshal(testkit.Must(os.ReadFile(path))(b), &root); err != nil {
		b.Fatal(err)
	}
	text, paths, schemas := testkit.Must(json.Marshal(root))(b), object{}, object{}
	for i := range times {
		var copied object
		renamed := regexp.MustCompile(`"#/components/schemas/|"operationId":"`).ReplaceAll(text, fmt.Appendf(nil, "${0}v%d_", i))
		if err := json.Unmarshal(renamed, &copied); err != nil {
			b.Fatal(err)
		}
		for path, item := range as[object](copied["paths"]) {
			paths[fmt.Sprint("/v", i, path)] = item
		}
		for name, schema := range as[object](as[object](copied["components"])["schemas"]) {
			schemas[fmt.Sprint("v", i, "_", name)] = schema
		}
	}
	root["paths"], as[object](root["components"])["schemas"] = paths, schemas
	var out bytes.Buffer
	if strings.HasSuffix(path, ".json") {
		out.Write(testkit.Must(json.MarshalIndent(root, "", "  "))(b))
	} else {
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		if err := encoder.Encode(root); err != nil {
			b.Fatal(err)
		}
	}
	return filepath.Join(testkit.Folder(b, map[string]string{"api": out.String()}), "api")
}

// BenchmarkLoad has the largest file, and the document with the most operations.
func BenchmarkLoad(b *testing.B) {
	for _, name := range []string{"twilio", "discord"} {
		for _, times := range []int{1, 10} {
			path, url := multiplied(b, name, times), newMock(b, nil).URL
			for _, work := range []string{"load", "declare"} {
				b.Run(fmt.Sprintf("%s/x%d/%s", name, times, work), func(b *testing.B) {
					for b.Loop() {
						p := loadFile(b, name, path, url)
						if same(b, len(p.Tools), times*realDocuments[name].operations); work == "declare" {
							declare(b, p)
						}
					}
				})
			}
		}
	}
}
