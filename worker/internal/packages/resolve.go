package packages

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// emptyFile stands for what a "browser" field leaves out.
const emptyFile = "(empty)"

var (
	extensions = []string{".js", ".cjs", ".mjs", ".json"}

	nodeModules = strings.Fields(`assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel
		dns domain events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline
		repl stream string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib`)
)

// resolver finds files as Node does, and prefers what is meant for browsers. esbuild's own
// would read a package.json again for each import, and cannot list what a package exports.
type resolver struct {
	// manifests and files remember what is missing too, as nil and "".
	manifests map[string]*manifest
	files     map[string]string
}

// manifest returns the package.json in a folder, or nil.
func (r *resolver) manifest(dir string) *manifest {
	m, known := r.manifests[dir]
	if !known {
		m, _ = readManifest(dir) // installed reports a broken one where it matters
		r.manifests[dir] = m
	}
	return m
}

// owner returns the manifest of the package that a folder is in. One without a name only marks a folder's module type.
func (r *resolver) owner(dir string) *manifest {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if m := r.manifest(dir); m != nil && m.text("name") != "" {
			return m
		}
	}
	return new(manifest)
}

// installed finds a package from a folder. Links are followed, since pnpm puts a package's dependencies beside its real folder.
func (r *resolver) installed(from, name string) (*manifest, error) {
	for dir := from; ; dir = filepath.Dir(dir) {
		if found, err := filepath.EvalSymlinks(filepath.Join(dir, "node_modules", name)); err == nil {
			if m := r.manifest(found); m != nil {
				return m, nil
			}
			if _, err := readManifest(found); !errors.Is(err, fs.ErrNotExist) {
				return nil, errors.New("has a broken " + manifestName)
			}
			return &manifest{dir: found}, nil
		}
		if dir == filepath.Dir(dir) {
			return nil, errors.New("is not installed")
		}
	}
}

// resolve returns the file that a specifier means in a folder. Its error continues the importer's name.
func (r *resolver) resolve(dir, specifier string) (string, error) {
	owner, written := r.owner(dir), specifier
	if !isRelative(specifier) {
		if specifier[0] == '#' {
			dir, specifier = owner.dir, lookUp(owner.object("imports"), specifier, conditions)
		}
		switch other := owner.object("browser")[specifier].(type) {
		case bool:
			return emptyFile, nil
		case string:
			dir, specifier = owner.dir, other
		}
	}
	var file string
	if isRelative(specifier) {
		file = r.forBrowsers(owner, r.fileOrFolder(filepath.Join(dir, specifier)))
	} else if specifier != "" {
		name, subpath := splitSpecifier(specifier)
		m, err := owner, error(nil)
		if name != owner.text("name") || owner.exports() == nil {
			m, err = r.installed(dir, name)
		}
		if err != nil && (strings.HasPrefix(name, "node:") || slices.Contains(nodeModules, name)) {
			return "", fmt.Errorf("needs Node's own module %q, and programs do not run in Node", specifier)
		}
		if err != nil {
			return "", fmt.Errorf("needs the package %q, which %w", name, err)
		}
		file = r.entry(m, subpath)
	}
	if file == "" {
		return "", fmt.Errorf("needs %q, which does not exist", written)
	}
	return file, nil
}

func isRelative(specifier string) bool { return strings.HasPrefix(specifier, ".") }

func splitSpecifier(specifier string) (name, subpath string) {
	parts, n := strings.Split(specifier, "/"), 1
	if specifier[0] == '@' {
		n = min(2, len(parts))
	}
	name = strings.Join(parts[:n], "/")
	return name, "." + specifier[len(name):]
}

// entry returns the file for a subpath of a package, or "".
func (r *resolver) entry(m *manifest, subpath string) string {
	exports := m.exports()
	if exports == nil {
		if subpath == "." {
			return r.forBrowsers(m, r.folder(m.dir))
		}
		return r.forBrowsers(m, r.fileOrFolder(filepath.Join(m.dir, subpath)))
	}
	if target := lookUp(exports, subpath, conditions); target != "" {
		return r.forBrowsers(m, r.file(filepath.Join(m.dir, target)))
	}
	return ""
}

// forBrowsers returns what a package's "browser" field puts in the place of a file.
func (r *resolver) forBrowsers(m *manifest, file string) string {
	for key, value := range m.object("browser") {
		if file == "" || !strings.ContainsAny(key, "./") || r.file(filepath.Join(m.dir, key)) != file {
			continue
		}
		if other, ok := value.(string); ok {
			return r.fileOrFolder(filepath.Join(m.dir, other))
		}
		return emptyFile
	}
	return file
}

func (r *resolver) fileOrFolder(path string) string {
	if file := r.file(path); file != "" {
		return file
	}
	return r.folder(path)
}

func (r *resolver) folder(dir string) string {
	if m := r.manifest(dir); m != nil {
		for _, field := range []string{"browser", "main", "module"} {
			for _, path := range []string{m.text(field), m.text(field) + "/index"} {
				if m.text(field) != "" && r.file(filepath.Join(dir, path)) != "" {
					return r.file(filepath.Join(dir, path))
				}
			}
		}
	}
	return r.file(filepath.Join(dir, "index"))
}

// file returns the path, with an extension if it needs one, or "".
func (r *resolver) file(path string) string {
	file, known := r.files[path]
	if known {
		return file
	}
	for _, extension := range append([]string{""}, extensions...) {
		if info, err := os.Stat(path + extension); err == nil && info.Mode().IsRegular() {
			file = path + extension
			break
		}
	}
	r.files[path] = file
	return file
}
