package internal_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// TestWhoMayImportWhom keeps the layers of docs/architecture.md apart.
func TestWhoMayImportWhom(t *testing.T) {
	const module = "github.com/paddock/paddock/"
	layer := func(pkg string) string {
		switch pkg {
		case "worker/local", "internal/testshop":
			return pkg
		case "internal/format", "internal/alarm":
			return "protocol" // they import nothing of ours, so that protocol can use them
		}
		top, _, _ := strings.Cut(pkg, "/")
		return top
	}
	allowed := map[string][]string{
		"protocol":          {},
		"internal":          {"protocol"},
		"client":            {"protocol", "internal"},
		"internal/testshop": {"client", "internal"},
		"broker":            {"protocol"},
		"worker":            {"protocol", "internal"},
		"worker/local":      {"protocol", "client", "broker", "worker"},
	}
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		names := strings.Fields(line)
		pkg := strings.TrimPrefix(names[0], module)
		for _, name := range names[1:] {
			if (name == "C" && pkg != "cmd/paddock" || strings.HasSuffix(name, "/v8go")) && pkg != "worker/internal/engine" {
				t.Errorf("%s imports %s; only the engine may, and the command for its timers", pkg, name)
			}
			may, ruled := allowed[layer(pkg)]
			if imported, ours := strings.CutPrefix(name, module); ours && ruled {
				if checked++; layer(imported) != layer(pkg) && !slices.Contains(may, layer(imported)) {
					t.Errorf("%s imports %s", pkg, imported)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no import was checked")
	}
}
