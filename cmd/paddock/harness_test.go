package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testbin"
	"github.com/paddock/paddock/internal/testkit"
)

// stream collects a process's output, and lets a test wait for a line.
type stream struct {
	mu    sync.Mutex
	text  bytes.Buffer
	wrote chan struct{}
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.wrote <- struct{}{}:
	default:
	}
	return s.text.Write(data)
}

func (s *stream) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// process is the real binary, running.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr stream
	exited         chan struct{}
}

// command prepares the binary. Leading arguments such as PADDOCK_X=1 are its environment.
func command(t *testing.T, args ...string) *process {
	t.Helper()
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "PADDOCK_") || strings.HasPrefix(entry, "OTEL_") || strings.HasPrefix(entry, "NATS_")
	})
	for len(args) > 0 && regexp.MustCompile(`^[A-Z_]+=`).MatchString(args[0]) {
		env, args = append(env, args[0]), args[1:]
	}
	p := &process{t: t, cmd: exec.Command(testbin.Path(t), args...), exited: make(chan struct{})}
	p.stderr.wrote = make(chan struct{}, 1)
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = env, &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	if err := p.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	p.t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
	})
	return p
}

func start(t *testing.T, args ...string) *process {
	t.Helper()
	return command(t, args...).start()
}

// await returns the last group of pattern once stderr matches it.
func (p *process) await(pattern string) string {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), testkit.Patience)
	defer cancel()
	for over := false; ; {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(p.stderr.String()); match != nil {
			return match[len(match)-1]
		}
		if over {
			p.t.Fatalf("%q never wrote %q:\n%s", p.cmd.Args[1:], pattern, &p.stderr)
		}
		select {
		case <-p.stderr.wrote:
		case <-p.exited:
			over = true
		case <-ctx.Done():
			over = true
		}
	}
}

func (p *process) signal(signal os.Signal) *process {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
	return p
}

// exits waits for the end, and checks the status and that the output holds each text.
func (p *process) exits(status int, texts ...string) *process {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(testkit.Patience):
		p.t.Fatalf("%q did not exit:\n%s", p.cmd.Args[1:], &p.stderr)
	}
	output := p.stdout.String() + p.stderr.String()
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%q exited with %d, want %d:\n%s", p.cmd.Args[1:], got, status, output)
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			p.t.Errorf("%q did not write %q:\n%s", p.cmd.Args[1:], text, output)
		}
	}
	// Every secret in these tests has this word in it.
	if strings.Contains(output, "hunter2") {
		p.t.Errorf("%q showed a secret:\n%s", p.cmd.Args[1:], output)
	}
	return p
}

func (p *process) decode(v any) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.stdout.String()), v); err != nil {
		p.t.Fatalf("%v: %s", err, &p.stdout)
	}
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const (
	brokerURL  = `"broker listening" url=(\S+)`
	adminAddr  = `"admin listening" addr=(\S+)`
	workerUp   = `worker ready`
	anyPort    = "127.0.0.1:0"
	oneSpare   = "--spares=1"
	sleepsLong = `console.log("started"); await new Promise(done => setTimeout(done, 25_000))`
)

// dev starts a broker and a node, and returns the flag that reaches them.
func dev(t *testing.T, flags ...string) (*process, string) {
	t.Helper()
	p := start(t, append([]string{"dev", "--listen", anyPort, "--admin", anyPort, oneSpare}, flags...)...)
	p.await(workerUp)
	return p, "--server=" + p.await(brokerURL)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
