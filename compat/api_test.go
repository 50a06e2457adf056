//go:build compat

package compat

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit"
)

func TestGoAPI(t *testing.T) {
	remaining := publicPackages(t, current)
	for _, pkg := range publicPackages(t, released) {
		if !slices.Contains(remaining, pkg) {
			t.Errorf("the released package %s is gone", pkg)
			continue
		}
		exports := filepath.Join(t.TempDir(), "exports")
		testkit.Must(output(released.tree, "apidiff", "-w", exports, pkg))(t)
		// apidiff exits with 0 whatever it finds, so its output is the verdict.
		if changes := testkit.Must(output(current.tree, "apidiff", "-incompatible", exports, pkg))(t); changes != "" {
			t.Errorf("%s has incompatible changes:\n%s", pkg, changes)
		}
	}
}

// publicPackages lists the packages that another module can import.
func publicPackages(t *testing.T, b build) []string {
	t.Helper()
	list := testkit.Must(output(b.tree, "go", "list", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./..."))(t)
	packages := slices.DeleteFunc(strings.Fields(list), func(pkg string) bool { return strings.Contains(pkg+"/", "/internal/") })
	if len(packages) == 0 {
		t.Fatalf("the %s tree has no public package", b.name)
	}
	return packages
}
