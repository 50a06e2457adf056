package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// GoZones returns the path of the toolchain's archive of time zones. It skips the test unless that has this version of tzdata.
func GoZones(t testing.TB, version string) string {
	t.Helper()
	dir := filepath.Join(strings.TrimSpace(string(Must(exec.Command("go", "env", "GOROOT").Output())(t))), "lib", "time")
	if script, _ := os.ReadFile(filepath.Join(dir, "update.bash")); !strings.Contains(string(script), "\nDATA="+version+"\n") {
		t.Skipf("this Go does not have tzdata %s; if its own is newer, see worker/internal/engine/zones", version)
	}
	return filepath.Join(dir, "zoneinfo.zip")
}
