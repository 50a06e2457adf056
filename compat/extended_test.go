//go:build compat

package compat

import (
	"strings"
	"testing"
)

func TestAReleasedNodeRunsNothingOfWhatItLacks(t *testing.T) {
	old, upgraded := startFleet(t, released), startFleet(t, current)
	for _, flags := range [][]string{{"--durable=run", "--store", t.TempDir()}, {"--session=new"}, {"--input=1"}} {
		args := append([]string{"run", "--json", "-e", `console.log("ran"); 42`}, flags...)
		if report, _ := isolated(t.Context(), old, current.paddock(), args...).CombinedOutput(); !strings.Contains(string(report), `"logs":[]`) ||
			!strings.Contains(string(report), `"code":"NO_WORKERS"`) || !strings.Contains(string(report), "too old") {
			t.Errorf("%s with a released node: %s", flags[0], report)
		}
		if report, err := isolated(t.Context(), upgraded, current.paddock(), args...).CombinedOutput(); err != nil || !strings.Contains(string(report), `"value":42`) {
			t.Errorf("%s after the upgrade: %v: %s", flags[0], err, report)
		}
	}
}
