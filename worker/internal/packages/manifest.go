package packages

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/textfile"
)

const manifestName = "package.json"

var (
	validName    = regexp.MustCompile(`^(@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*$`)
	validVersion = regexp.MustCompile(`^[\w.+-]{1,64}$`)
)

// manifest is a package.json. Published ones have fields of any type, so none is assumed.
type manifest struct {
	dir    string
	fields map[string]any
}

func (m *manifest) text(field string) string {
	text, _ := m.fields[field].(string)
	return text
}

func (m *manifest) object(field string) map[string]any {
	object, _ := m.fields[field].(map[string]any)
	return object
}

func readManifest(dir string) (*manifest, error) {
	path := filepath.Join(dir, manifestName)
	text, err := textfile.Load(path)
	if err != nil {
		return nil, err
	}
	m := &manifest{dir: dir}
	err = json.Unmarshal([]byte(text), &m.fields)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(text[:max(syntax.Offset-1, 0)], "\n")
		return nil, fmt.Errorf("%s: line %d: %w; it must be plain JSON, without comments or trailing commas", path, line, err)
	}
	if m.fields == nil {
		return nil, fmt.Errorf(`%s must hold an object, such as {"dependencies": {"lodash": "4"}}`, path)
	}
	return m, nil
}

// Dependencies returns the names of the packages that a folder offers, in order.
func Dependencies(dir string) ([]string, error) {
	const hint = "name a folder in which you have run `npm install PACKAGE`"
	switch info, err := os.Stat(dir); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w; %s", dir, errors.Unwrap(err), hint)
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a file; %s", dir, hint)
	}
	m, err := readManifest(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s; %s", dir, manifestName, hint)
	}
	if err != nil {
		return nil, err
	}
	path, listed := filepath.Join(dir, manifestName), m.object("dependencies")
	if listed == nil && m.fields["dependencies"] != nil {
		return nil, fmt.Errorf(`%s: "dependencies" must be an object, such as {"lodash": "4"}`, path)
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(listed)), func(name string) bool { return strings.HasPrefix(name, "@types/") })
	if len(names) > maxPackages {
		return nil, fmt.Errorf("%s has %d dependencies, over the limit of %d; list only what programs import", path, len(names), maxPackages)
	}
	for _, name := range names {
		if len(name) > maxName || !validName.MatchString(name) {
			return nil, fmt.Errorf("%s: the dependency %.80q is not a package's name; correct or remove it", path, name)
		}
	}
	return names, nil
}
