package source

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// maxListed bounds the names that an error message lists.
const maxListed = 20

// A moduleMap is the request's modules, with every path that leads to each.
type moduleMap struct {
	texts map[string]string
	keys  []string          // sorted
	paths map[string]string // path to key
	// spellings is the inverse of paths.
	spellings map[string][]string
}

func newModuleMap(texts map[string]string) (moduleMap, *Error) {
	m := moduleMap{texts: texts, keys: slices.Sorted(maps.Keys(texts)), paths: map[string]string{}, spellings: map[string][]string{}}
	for _, key := range m.keys {
		name := join("", key)
		if other, taken := m.paths[name]; taken && texts[other] != texts[key] {
			return m, &Error{Name: "Error", Message: fmt.Sprintf("modules %q and %q have the same path; rename one", other, key)}
		}
		m.paths[name] = key
	}
	// Looser spellings never displace closer ones.
	for _, spellings := range []func(string) []string{withoutExtension, withoutJSON, withOtherExtensions, asDirectory} {
		for _, key := range m.keys {
			for _, name := range spellings(join("", key)) {
				if _, taken := m.paths[name]; !taken {
					m.paths[name] = key
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.paths)) {
		m.spellings[m.paths[name]] = append(m.spellings[m.paths[name]], name)
	}
	return m, nil
}

func scriptExtensions() []string { return []string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"} }

func stem(name string) string {
	if extension := path.Ext(name); slices.Contains(scriptExtensions(), extension) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

func withoutExtension(name string) []string { return []string{stem(name)} }

func withoutJSON(name string) []string { return []string{strings.TrimSuffix(name, ".json")} }

func withOtherExtensions(name string) []string {
	names := scriptExtensions()
	for i, extension := range names {
		names[i] = stem(name) + extension
	}
	return names
}

func asDirectory(name string) []string {
	if directory, file := path.Split(stem(name)); file == "index" {
		return []string{directory, strings.TrimSuffix(directory, "/")}
	}
	return nil
}

// join gives the path that a specifier means in the module at importer. Unlike
// path.Join it keeps the "//" of a URL. js/modules.js does the same.
func join(importer, specifier string) string {
	var segments []string
	parts := strings.Split(strings.TrimPrefix(specifier, "/"), "/")
	if parts[0] == "." || parts[0] == ".." {
		segments = strings.Split(importer, "/")
		segments = segments[:len(segments)-1]
	}
	for _, part := range parts {
		if part == ".." && len(segments) > 0 && segments[len(segments)-1] != ".." {
			segments = segments[:len(segments)-1]
		} else if part != "." {
			segments = append(segments, part)
		}
	}
	return strings.Join(segments, "/")
}

func (m moduleMap) resolve(importer, specifier string) (key string, ok bool) {
	key, ok = m.paths[join(importer, specifier)]
	return key, ok
}

func listNames(names []string) string {
	quoted := make([]string, min(len(names), maxListed))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%.200q", names[i])
	}
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-maxListed)
	}
	return strings.Join(quoted, ", ")
}
