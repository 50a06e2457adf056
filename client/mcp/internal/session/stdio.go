package session

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paddock/paddock/client/mcp/internal/lines"
)

// stdio is the transport to a server in a process of ours: one message to a line.
type stdio struct {
	*process
	session *Session
	writer  *lines.Writer
}

// exitPatience is how long a server whose pipe has broken gets to show how it ended.
const exitPatience = 5 * time.Second

func openStdio(_ context.Context, s *Session) error {
	p, err := startProcess(s.config)
	if err != nil {
		return err
	}
	t := &stdio{p, s, lines.NewWriter(p.stdin)}
	s.transport = t
	go t.read()
	return nil
}

func (t *stdio) read() {
	for in := bufio.NewReaderSize(t.stdout, 64<<10); ; {
		line, err := lines.Read(in)
		if err != nil {
			t.fail(err)
			return
		}
		// What is no message, such as a banner, is kept with the server's stderr.
		if !t.session.receive(line, nil) && len(bytes.TrimSpace(line)) > 0 {
			_, _ = t.output.Write(append(line, '\n'))
		}
	}
}

// fail ends the session over a broken pipe.
func (t *stdio) fail(cause error) {
	switch {
	case errors.Is(cause, lines.ErrTooLong):
		cause = fmt.Errorf("%w, and was stopped", cause)
	case t.exitsWithin(exitPatience):
		cause = fmt.Errorf("its process ended (%v)", t.cmd.ProcessState)
	default:
		cause = errors.New("it closed its standard input or output, and was stopped")
	}
	t.session.end(cause)
	t.close()
}

func (t *stdio) send(ctx context.Context, m outgoing) error {
	err := t.writer.Write(ctx, m.data)
	if err != nil && ctx.Err() == nil {
		// Answers that the server wrote before it died are read first.
		if !t.exitsWithin(exitPatience) {
			t.fail(err)
		}
		<-t.session.ctx.Done()
		return t.session.Err()
	}
	if m.request != nil {
		m.request.reached.Store(true)
	}
	return err
}

func (t *stdio) stateful() bool { return true }

// withOutput adds the end of a server's stderr to a failure.
func (s *Session) withOutput(err error) error {
	if t, ok := s.transport.(*stdio); ok {
		return fmt.Errorf("%w%s", err, t.output.clause())
	}
	return err
}
