package packages

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/paddock/paddock/internal/textfile"
)

var (
	// requireCall reads esbuild's output. A match inside a string costs at most a file that is never run.
	requireCall   = regexp.MustCompile("require\\([\"'`]([^\"'`\\\\\\s]+)[\"'`]\\)")
	defaultExport = regexp.MustCompile(`\nexport default ([\w$]+);`)
)

// compile returns a file as the body of a CommonJS module, or as JSON, and what it requires. Its error continues the file's name.
func compile(path string) (code string, specifiers []string, err error) {
	if path == emptyFile {
		return "", nil, nil
	}
	extension := filepath.Ext(path)
	if slices.Contains([]string{".node", ".wasm", ".css", ".ts", ".map"}, extension) {
		return "", nil, errors.New("is neither JavaScript nor JSON")
	}
	text, err := readSource(path)
	if err != nil {
		return "", nil, err
	}
	if extension == ".json" {
		if !json.Valid([]byte(text)) {
			return "", nil, errors.New("is not valid JSON")
		}
		return text, nil, nil
	}
	result := api.Transform(withoutLodashStamps(path, text), api.TransformOptions{
		Format: api.FormatCommonJS, Platform: api.PlatformNeutral, Engines: []api.Engine{{Name: api.EngineChrome, Version: "109"}},
		Supported: map[string]bool{"dynamic-import": false, "import-meta": false, "hashbang": false},
		// Names stay, since code and people read them.
		MinifyWhitespace: true, LegalComments: api.LegalCommentsNone, LogLevel: api.LogLevelSilent,
	})
	if len(result.Errors) > 0 {
		first := result.Errors[0]
		if strings.HasPrefix(first.Text, "Top-level await") {
			return "", nil, errors.New("has a top-level await, which a package may not")
		}
		if first.Location != nil {
			first.Text += fmt.Sprintf(" (line %d)", first.Location.Line)
		}
		return "", nil, errors.New("cannot be compiled: " + first.Text)
	}
	code = string(result.Code)
	if strings.HasPrefix(code, "#!") {
		code = "//" + code
	}
	// esbuild does not keep an ES module strict.
	if strings.Contains(code, "=__toCommonJS(") && !strings.Contains(text, "__toCommonJS") {
		code = `"use strict";` + code
	}
	for _, match := range requireCall.FindAllStringSubmatch(code, -1) {
		specifiers = append(specifiers, match[1])
	}
	return code, specifiers, nil
}

// withoutLodashStamps keeps lodash from reading the clock in a template, for which every run would have to load it.
// It times the making of its functions only to skip some bookkeeping when that is frequent.
func withoutLodashStamps(path, text string) string {
	if !strings.Contains(path, "/lodash") {
		return text
	}
	return strings.Replace(text, "var stamp = nativeNow(),", "var stamp = __paddock_inTemplate() ? 0 : nativeNow(),", 1)
}

// readSource lets bytes that are not UTF-8 through, as Node does: old packages have them in comments.
func readSource(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", errors.Unwrap(err))
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileSize {
		return "", fmt.Errorf("is over the limit of %d MiB for one file", maxFileSize>>20)
	}
	text, err := textfile.ReadUnvalidated(file, "its text")
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	return strings.ToValidUTF8(text, "\uFFFD"), nil
}

// defaultName returns the name that a subpath's ES build also exports as its default, or "".
// Some CommonJS builds lack that default, as date-fns's do.
func defaultName(m *manifest, subpath string) string {
	exports := m.exports()
	target := lookUp(exports, subpath, esConditions)
	if target == "" || target == lookUp(exports, subpath, conditions) {
		return ""
	}
	text, _ := readSource(filepath.Join(m.dir, target)) // it is only a courtesy
	if match := defaultExport.FindStringSubmatch(text); match != nil {
		return strings.Clone(match[1])
	}
	return ""
}
