// Package packages turns the operator's folder of npm packages into one bundle, which guest/js/packages.js reads.
//
// Each file stays a module of its own, so that a subpath shares its package's state. What is wrong
// with a file is kept as its error, and matters only if the file is required. No package runs here.
package packages

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

const (
	maxPackages = 256
	maxName     = 214 // as npm has it
	maxFiles    = 50_000
	maxFileSize = 16 << 20
	maxSize     = 64 << 20
	// batch is how many files are compiled between checks of the bounds.
	batch = 64
)

// Bundle is all that the packages of a folder can load.
type Bundle struct {
	Packages []Package
	// Index is JSON: the packages, and where each file starts in Files. There, a file is a line of JSON and then its code.
	Index, Files []byte
}

// Package is one of a folder's dependencies.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"-"`
	// Problem says why the package cannot be used, and is empty if it can.
	Problem string `json:"-"`
	// Entries has the number of each subpath's file, and Defaults the export that is its default, where that is needed.
	Entries  map[string]int    `json:"entries"`
	Defaults map[string]string `json:"defaults"`
}

// file is the line that comes before a file's code.
type file struct {
	// Name has no folder of this machine's, since programs see it.
	Name string `json:"name"`
	// Imports has a file's number for each specifier, or else an error.
	Imports map[string]any `json:"imports"`
	Problem string         `json:"problem,omitempty"`
}

type builder struct {
	resolver
	bundle Bundle
	// paths are the files by number. Those that have an offset are in the bundle.
	paths   []string
	numbers map[string]int
	offsets []int
}

// Build bundles the dependencies of a folder. It fails only if the folder as a whole is of no use.
func Build(dir string) (*Bundle, error) {
	names, err := Dependencies(dir)
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	b := &builder{resolver: resolver{manifests: map[string]*manifest{}, files: map[string]string{}}, numbers: map[string]int{}}
	for _, name := range names {
		b.bundle.Packages = append(b.bundle.Packages, b.addPackage(dir, name))
		for len(b.offsets) < len(b.paths) {
			b.compileBatch()
			if len(b.paths) > maxFiles || len(b.bundle.Files) > maxSize {
				return nil, fmt.Errorf("with %s, the packages are over the limit of %d files or %d MiB of code; remove the largest from %s",
					name, maxFiles, maxSize>>20, filepath.Join(dir, manifestName))
			}
		}
	}
	b.bundle.Index, err = json.Marshal(map[string]any{"packages": b.bundle.Packages, "offsets": append(b.offsets, len(b.bundle.Files))})
	return &Bundle{b.bundle.Packages, b.bundle.Index, b.bundle.Files}, err // the builder is not kept
}

func (b *builder) addPackage(dir, name string) Package {
	p := Package{Name: name, Entries: map[string]int{}, Defaults: map[string]string{}}
	m, err := b.installed(dir, name)
	if err != nil {
		p.Problem = "it " + err.Error()
		return p
	}
	if validVersion.MatchString(m.text("version")) {
		p.Version = m.text("version")
	}
	for _, subpath := range slices.Sorted(slices.Values(m.subpaths())) {
		if path := b.entry(m, subpath); path != "" {
			p.Entries[subpath] = b.number(path)
			if export := defaultName(m, subpath); export != "" {
				p.Defaults[subpath] = export
			}
		}
	}
	if _, hasManifest := p.Entries["./"+manifestName]; len(p.Entries) == 0 || hasManifest && len(p.Entries) == 1 {
		p.Problem = "it has no JavaScript to import; it may need to be built"
	}
	return p
}

func (b *builder) number(path string) int {
	n, known := b.numbers[path]
	if !known {
		n = len(b.paths)
		b.numbers[path] = n
		b.paths = append(b.paths, path)
	}
	return n
}

// compileBatch adds the next files to the bundle, and numbers those that they require.
func (b *builder) compileBatch() {
	paths := b.paths[len(b.offsets):min(len(b.offsets)+batch, len(b.paths))]
	results := make([]struct {
		code       string
		specifiers []string
		err        error
	}, len(paths))
	var running sync.WaitGroup
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i, path := range paths {
		cores <- struct{}{}
		running.Go(func() {
			results[i].code, results[i].specifiers, results[i].err = compile(path)
			<-cores
		})
	}
	running.Wait()

	for i, result := range results {
		f := file{Name: b.publicName(paths[i]), Imports: map[string]any{}}
		if result.err != nil {
			f.Problem = result.err.Error()
		}
		for _, specifier := range result.specifiers {
			if path, err := b.resolve(filepath.Dir(paths[i]), specifier); err != nil {
				f.Imports[specifier] = err.Error()
			} else {
				f.Imports[specifier] = b.number(path)
			}
		}
		line, _ := json.Marshal(f) // it holds only strings and numbers
		b.offsets = append(b.offsets, len(b.bundle.Files))
		b.bundle.Files = append(append(append(b.bundle.Files, line...), '\n'), result.code...)
	}
}

func (b *builder) publicName(path string) string {
	if parts := strings.Split(path, "/node_modules/"); len(parts) > 1 {
		return parts[len(parts)-1]
	}
	if owner := b.owner(filepath.Dir(path)); owner.dir != "" {
		return owner.text("name") + strings.TrimPrefix(path, owner.dir)
	}
	return filepath.Base(path)
}
