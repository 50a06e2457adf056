//go:build compat

// Package compat checks that what worked with the release works with this tree.
// It needs git history and apidiff, so only `task compat` runs it.
//
// What the release offers is read from the release itself. Additions pass.
package compat

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// releaseCommit is the released commit. Nothing else names it.
const releaseCommit = "65f8cb12972c54461083eaf6dcf62ae11be0769c"

var buildTags = flag.String("build-tags", "", "the build tags of both builds")

// build is a source tree and the programs built from it.
type build struct {
	name string
	tree string
	// bin holds the programs. It outlives the run, so that Go links only what changed.
	bin string
}

var released, current build

func TestMain(m *testing.M) {
	flag.Parse()
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func prepare() error {
	root, err := filepath.Abs("..")
	if err != nil {
		return err
	}
	tree, err := extractRelease(root)
	if err != nil {
		return err
	}
	released = build{name: "released", tree: tree, bin: filepath.Join(root, "bin", "compat", "released")}
	current = build{name: "current", tree: root, bin: filepath.Join(root, "bin", "compat", "current")}
	for _, b := range []build{released, current} {
		if _, err := output(b.tree, "go", "build", "-tags", *buildTags, "-o", b.paddock(), "./cmd/paddock"); err != nil {
			return fmt.Errorf("building the %s command: %w", b.name, err)
		}
	}
	return nil
}

// extractRelease returns the release's source tree. Its path is the same on every run,
// which keeps Go's build cache warm, and is outside the repository, where linters would find it.
func extractRelease(root string) (string, error) {
	if _, err := output(root, "git", "cat-file", "-e", releaseCommit+"^{commit}"); err != nil {
		return "", fmt.Errorf("the released commit %s is missing, as it is from a shallow clone or a source archive; "+
			"run `git fetch --unshallow`, or use a full clone: %w", releaseCommit, err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "paddock-compat")
	tree := filepath.Join(cache, releaseCommit)
	if _, err := os.Stat(tree); err == nil {
		return tree, nil
	}

	// The tree gets its name last, so that an interrupted run leaves no half of one.
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(cache, "extract")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	archive := filepath.Join(scratch, "release.tar")
	if _, err := output(root, "git", "archive", "--prefix=tree/", "--output", archive, releaseCommit); err != nil {
		return "", err
	}
	if _, err := output(scratch, "tar", "-xf", archive); err != nil {
		return "", err
	}
	// An existing tree means that another run finished first.
	if err := os.Rename(filepath.Join(scratch, "tree"), tree); err != nil && !os.IsExist(err) {
		return "", err
	}
	return tree, nil
}

// output runs a development tool in dir. Its error holds what the tool complained of.
func output(dir, tool string, args ...string) (string, error) {
	cmd := exec.Command(tool, args...)
	cmd.Dir = dir
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", tool, strings.Join(args, " "), err, &stderr)
	}
	return string(stdout), nil
}

func (b build) paddock() string { return filepath.Join(b.bin, "paddock") }

// isolated prepares a command whose whole environment is env. The developer's own
// PADDOCK_*, OTEL_* or proxy variables would send its traffic elsewhere.
func isolated(ctx context.Context, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append([]string{}, env...) // A nil Env would inherit everything.
	return cmd
}
