//go:build compat

package compat

import (
	"path/filepath"
	"testing"

	"github.com/paddock/paddock/internal/testkit"
)

func TestWire(t *testing.T) {
	for _, pair := range []struct{ caller, node build }{
		{released, released}, // This pair proves that the caller expects only what the release did.
		{released, current},
		{current, released},
	} {
		t.Run(pair.caller.name+" caller with "+pair.node.name+" node", func(t *testing.T) {
			// A file named on the command line takes its imports from the module of the working directory.
			source := filepath.Join(current.tree, "compat", "caller", "caller_test.go")
			caller := filepath.Join(pair.caller.bin, "caller")
			testkit.Must(output(pair.caller.tree, "go", "test", "-c", "-tags=compat", "-o", caller, source))(t)

			cmd := isolated(t.Context(), startFleet(t, pair.node), caller, "-test.failfast", "-test.timeout=2m")
			if report, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("the caller failed: %v\n%s", err, report)
			}
		})
	}
}
