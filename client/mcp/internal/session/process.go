package session

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
)

// process is a stdio server. It has a process group of its own, which is stopped
// as a whole: a launcher such as npx leaves the real server as a grandchild.
type process struct {
	cmd    *exec.Cmd
	stdin  *os.File
	stdout *os.File
	output tail
	// exited is closed once the process has been reaped, and output has its last lines.
	exited chan struct{}
	stop   sync.Once
}

func startProcess(server Config) (*process, error) {
	p := &process{cmd: exec.Command(server.Command, server.Args...), exited: make(chan struct{})}
	if server.Dir != "" {
		if info, err := os.Stat(server.Dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf(`its "cwd" %q is not a directory`, server.Dir)
		}
	}
	p.cmd.Dir = server.Dir
	p.cmd.Env = slices.DeleteFunc(p.cmd.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PADDOCK_") })
	for name, value := range server.Env {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	theirStdin, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirStdin.Close()
	stdout, theirStdout, err := os.Pipe()
	if err != nil {
		stdin.Close()
		return nil, err
	}
	defer theirStdout.Close()
	stderr, theirStderr, err := os.Pipe()
	if err != nil {
		stdin.Close()
		stdout.Close()
		return nil, err
	}
	defer theirStderr.Close()
	p.stdin, p.stdout = stdin, stdout
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = theirStdin, theirStdout, theirStderr
	p.cmd.SysProcAttr = ownGroup()

	started := make(chan error)
	go p.supervise(started, stderr)
	if err := <-started; err != nil {
		stdin.Close()
		stdout.Close()
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
			return nil, notFound(server.Command)
		}
		return nil, err
	}
	return p, nil
}

func notFound(command string) error {
	if first, _, spaced := strings.Cut(command, " "); spaced {
		return fmt.Errorf(`its command, which starts with %q, was not found; "command" is the program alone, and its arguments go in "args"`, first)
	}
	return fmt.Errorf("the command %q was not found; install it, or give its full path", command)
}

func (p *process) supervise(started chan<- error, stderr *os.File) {
	defer stderr.Close()
	// The parent-death signal fires when the thread that started the process ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	started <- err
	if err != nil {
		return
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(&p.output, stderr) // It fails only once the pipe is closed.
	}()
	_ = p.cmd.Wait() // ProcessState has the outcome.
	killGroup(p.cmd.Process)
	// A descendant that left the group may hold the pipes open.
	const patience = 2 * time.Second
	_ = p.stdout.SetReadDeadline(time.Now().Add(patience))
	select {
	case <-drained:
	case <-time.After(patience):
	}
	close(p.exited)
}

// close asks ever more firmly, in the order that the protocol prescribes.
func (p *process) close() {
	p.stop.Do(func() {
		p.stdin.Close()
		if !p.exitsWithin(500 * time.Millisecond) {
			terminateGroup(p.cmd.Process)
			if !p.exitsWithin(2 * time.Second) {
				killGroup(p.cmd.Process)
				<-p.exited
			}
		}
		p.stdout.Close()
	})
}

func (p *process) exitsWithin(wait time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(wait):
		return false
	}
}

// tail keeps the end of what a server wrote outside the protocol.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const kept = 2 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data[max(0, len(data)-kept):]...)
	t.text = t.text[max(0, len(t.text)-kept):]
	return len(data), nil
}

var login = regexp.MustCompile(`://\S*@`)

// String returns the output without control characters, or the login of a URL.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, login.ReplaceAllString(string(t.text), "://***@")))
}
