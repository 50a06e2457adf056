package packages

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// Conditions are tried in this order, whatever the package's own. Every importer gets the same
// build, so that a package has one state. That is CommonJS where there is a choice, since it
// can be imported faithfully, and an ES module cannot always be required so.
var (
	conditions   = []string{"worker", "browser", "production", "require", "default", "import", "module", "node"}
	esConditions = []string{"worker", "browser", "production", "import", "default"}
)

// exports returns the "exports" field with subpaths as its keys, or nil if there is none.
func (m *manifest) exports() map[string]any {
	for key := range m.object("exports") {
		if strings.HasPrefix(key, ".") {
			return m.object("exports")
		}
	}
	if m.fields["exports"] == nil {
		return nil
	}
	return map[string]any{".": m.fields["exports"]}
}

// lookUp returns what a key of "exports" or "imports" stands for, or "".
func lookUp(table map[string]any, key string, conditions []string) string {
	if value, ok := table[key]; ok {
		return choose(value, conditions)
	}
	var best, filling string
	for pattern := range table {
		star, bestStar := strings.Index(pattern, "*"), strings.Index(best, "*")
		if match, ok := matchPattern(pattern, key); ok && (star > bestStar || star == bestStar && len(pattern) > len(best)) {
			best, filling = pattern, match
		}
	}
	return strings.ReplaceAll(choose(table[best], conditions), "*", filling)
}

func choose(value any, conditions []string) string {
	var choices []any
	switch value := value.(type) {
	case string:
		return value
	case []any:
		choices = value
	case map[string]any:
		for _, condition := range conditions {
			choices = append(choices, value[condition])
		}
	}
	for _, choice := range choices {
		if target := choose(choice, conditions); target != "" {
			return target
		}
	}
	return ""
}

// matchPattern returns the part of text that the pattern's star stands for.
func matchPattern(pattern, text string) (string, bool) {
	before, after, isPattern := strings.Cut(pattern, "*")
	after, _, again := strings.Cut(after, "*")
	rest, starts := strings.CutPrefix(text, before)
	match, ends := strings.CutSuffix(rest, after)
	if again { // as in "./*/*.js"
		match, _, _ = strings.Cut(rest, after)
		ends = strings.ReplaceAll(pattern, "*", match) == text
	}
	return match, isPattern && starts && ends && match != ""
}

// subpaths returns all that might be imported from a package: "." and those that start with "./".
func (m *manifest) subpaths() []string {
	exports := m.exports()
	if exports == nil {
		subpaths := []string{"."}
		for _, file := range listFiles(m.dir, "test", "tests", "__tests__") {
			subpaths = append(subpaths, file)
			if folder, ok := strings.CutSuffix(file, "/"+manifestName); ok && folder != "." {
				subpaths = append(subpaths, folder)
			}
		}
		return subpaths
	}
	var subpaths, files []string
	for key, value := range exports {
		if !strings.Contains(key, "*") {
			subpaths = append(subpaths, key)
			continue
		}
		if files == nil {
			files = listFiles(m.dir)
		}
		target := choose(value, conditions)
		for _, file := range files {
			if match, ok := matchPattern(target, file); ok {
				subpaths = append(subpaths, strings.Replace(key, "*", match, 1))
			}
		}
	}
	return subpaths
}

// listFiles returns a package's scripts and JSON files, but for those that are hidden or in folders of these names.
func listFiles(dir string, skipped ...string) (files []string) {
	// What cannot be read cannot be imported.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		switch name := path.Base(file); {
		case len(files) > maxFiles:
			return fs.SkipAll
		case err == nil && file != "." && entry.IsDir() && (name[0] == '.' || name == "node_modules" || slices.Contains(skipped, name)):
			return fs.SkipDir
		case err == nil && !entry.IsDir() && name[0] != '.' && slices.Contains(extensions, path.Ext(name)):
			files = append(files, "./"+file)
		}
		return nil
	})
	return files
}
