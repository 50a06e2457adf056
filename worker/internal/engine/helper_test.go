package engine_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/paddock/paddock/worker/internal/sandbox"
)

const helperFlag = "-engine-helper"

// What never ends, or ends the process, runs in this binary again in one of these roles.
var roles = map[string]func(argument string){}

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == helperFlag {
		roles[os.Args[2]](os.Args[3])
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func helper(t *testing.T, role, argument string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), helperFlag, role, argument)
	cmd.SysProcAttr = sandbox.ProcAttr()
	return cmd
}
