package faults

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/loadtest/internal/fleet"
)

// callerCount is two, so that a dead caller's runs pass to one that is alive.
const callerCount = 2

// callers are processes of [Call], to kill and restart.
type callers struct {
	command []string
	ledger  *ledger
	slots   [callerCount]atomic.Pointer[caller]
}

// caller is one life of one process.
type caller struct {
	cmd    *exec.Cmd
	stdin  io.Writer
	stderr bytes.Buffer
	// answers has a channel for each request that it runs, which says whether that is done.
	answers sync.Map
	// gone is closed once it has died, and all that it wrote is in the ledger.
	gone chan struct{}
	err  error
}

func (cs *callers) start(slot int) error {
	c := &caller{cmd: exec.Command(cs.command[0], cs.command[1:]...), gone: make(chan struct{})}
	output, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdout.Close()
	c.cmd.Env, c.cmd.Stdout, c.cmd.Stderr = fleet.Environ(), stdout, &c.stderr
	var exited <-chan error
	if c.stdin, err = c.cmd.StdinPipe(); err == nil {
		exited, err = fleet.Spawn(c.cmd)
	}
	if err != nil {
		output.Close()
		return err
	}
	go func() {
		defer close(c.gone)
		defer output.Close()
		c.read(output, cs.ledger)
		c.err = <-exited
	}()
	cs.slots[slot].Store(c)
	return nil
}

func (c *caller) read(output io.Reader, l *ledger) {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var word string
		var request, claimed, step int
		_, _ = fmt.Sscan(lines.Text(), &word, &request, &claimed, &step)
		if word == "effect" {
			l.handle(request, claimed, step)
		} else if answer, ok := c.answers.LoadAndDelete(request); ok {
			answer.(chan bool) <- word == "done"
		}
	}
}

// execute gives a request to one caller after another, until its run has finished or waits.
func (cs *callers) execute(ctx context.Context, request int) error {
	for turn := request; ; turn++ {
		c, answer := cs.slots[turn%callerCount].Load(), make(chan bool, 1)
		c.answers.Store(request, answer)
		_, _ = fmt.Fprintln(c.stdin, request) // if it has died, gone says so
		select {
		case done := <-answer:
			if done {
				return nil
			}
		case <-c.gone:
		case <-ctx.Done():
		}
		if err := alarm.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

func (cs *callers) strike(ctx context.Context, k kill) (killed int, err error) {
	slot := k.pick % callerCount
	c := cs.slots[slot].Load()
	select {
	case <-c.gone:
		return 0, fmt.Errorf("a caller died without being killed (%w):\n%s", c.err, &c.stderr)
	default:
	}
	c.kill()
	if err := alarm.Sleep(ctx, k.downtime); err != nil {
		return 1, err
	}
	return 1, cs.start(slot)
}

func (c *caller) kill() {
	_ = c.cmd.Process.Kill()
	<-c.gone
}

func (cs *callers) close() {
	for i := range cs.slots {
		if c := cs.slots[i].Load(); c != nil {
			c.kill()
		}
	}
}
