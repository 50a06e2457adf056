//go:build compat

package compat

import (
	"strings"
	"testing"
)

func TestAReleasedNodeRunsNothingOfADurableRun(t *testing.T) {
	args := []string{"run", "--json", "--durable=run", "--store", t.TempDir(), "-e", `console.log("ran"); 42`}
	if report, _ := isolated(t.Context(), startFleet(t, released), current.paddock(), args...).CombinedOutput(); !strings.Contains(string(report), `"logs":[]`) ||
		!strings.Contains(string(report), `"code":"NO_WORKERS"`) || !strings.Contains(string(report), "too old") {
		t.Errorf("with a released node: %s", report)
	}
	if report, err := isolated(t.Context(), startFleet(t, current), current.paddock(), args...).CombinedOutput(); err != nil || !strings.Contains(string(report), `"value":42`) {
		t.Errorf("after the upgrade: %v: %s", err, report)
	}
}
