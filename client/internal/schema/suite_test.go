package schema

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

const suite = "../../../../shared/data/json-schema"

// needsAnotherDocument lists the suite's groups that cannot pass, and what they would have to fetch.
var needsAnotherDocument = map[string]string{
	"draft7/definitions.json: validate definition against metaschema":                                     "the metaschema",
	"draft7/ref.json: remote ref, containing refs itself":                                                 "the metaschema",
	"draft2020-12/defs.json: validate definition against metaschema":                                      "the metaschema",
	"draft2020-12/ref.json: remote ref, containing refs itself":                                           "the metaschema",
	"draft2020-12/dynamicRef.json: strict-tree schema, guards against misspelled properties":              "tree.json",
	"draft2020-12/dynamicRef.json: tests for implementation dynamic anchor and reference link":            "extendible-dynamic-ref.json",
	"draft2020-12/dynamicRef.json: $ref and $dynamicAnchor are independent of order - $defs first":        "extendible-dynamic-ref.json",
	"draft2020-12/dynamicRef.json: $ref and $dynamicAnchor are independent of order - $ref first":         "extendible-dynamic-ref.json",
	"draft2020-12/dynamicRef.json: $ref to $dynamicRef finds detached $dynamicAnchor":                     "detached-dynamicref.json",
	"draft2020-12/vocabulary.json: schema that uses custom metaschema with with no validation vocabulary": "metaschema-no-validation.json",
}

func TestOfficialSuite(t *testing.T) {
	files, _ := filepath.Glob(suite + "/*/*.json")
	if len(files) == 0 {
		t.Skipf("the JSON Schema Test Suite is not at %s", suite)
	}
	passed, total, excluded := 0, 0, 0
	for _, file := range files {
		var groups []struct {
			Description string
			Schema      json.RawMessage
			Tests       []struct {
				Description string
				Data        json.RawMessage
				Valid       bool
			}
		}
		text, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(text, &groups)
		}
		if err != nil {
			t.Fatal(err)
		}
		draft := filepath.Base(filepath.Dir(file))
		for _, group := range groups {
			text := string(group.Schema)
			// The suite names this draft only by its folder.
			if draft == "draft7" && text[0] == '{' && text != "{}" {
				text = `{"$schema":"http://json-schema.org/draft-07/schema#",` + text[1:]
			}
			s := mustCompile(t, text)
			var wrong []string
			for _, test := range group.Tests {
				if _, err := s.Check(test.Data); (err == nil) != test.Valid {
					wrong = append(wrong, test.Description)
				}
			}
			passed, total = passed+len(group.Tests)-len(wrong), total+len(group.Tests)
			name := draft + "/" + filepath.Base(file) + ": " + group.Description
			switch document, listed := needsAnotherDocument[name]; {
			case listed && wrong == nil:
				t.Errorf("%s passes without %s; take it off the list", name, document)
			case listed:
				excluded++
			case wrong != nil:
				t.Errorf("%s: %q", name, wrong)
			}
		}
	}
	if excluded != len(needsAnotherDocument) {
		t.Errorf("only %d of the %d listed groups were seen to fail", excluded, len(needsAnotherDocument))
	}
	t.Logf("%d of %d tests pass", passed, total)
}
