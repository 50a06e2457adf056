package session

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/lines"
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
	// spread gathers an object that is printed over many lines.
	var spread []byte
	for in := bufio.NewReaderSize(t.stdout, 64<<10); ; {
		line, err := lines.Read(in)
		switch {
		case err != nil:
			t.fail(err)
			return
		case string(line) == "{":
			spread = line
		case spread != nil && string(line) == "}":
			t.session.salvage(append(spread, line...), nil)
			spread = nil
		case spread != nil && len(spread) < lines.Max && (bytes.HasPrefix(line, []byte(" ")) || bytes.HasPrefix(line, []byte("\t"))):
			spread = append(spread, line...)
		case t.session.receive(line, nil):
			spread = nil
		case len(bytes.TrimSpace(line)) > 0: // What is no message, such as a banner, is kept with the server's stderr.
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

const outputFollows = "; its stderr ends:\n"

// withOutput adds the end of a server's stderr to a failure.
func (s *Session) withOutput(err error) error {
	if t, ok := s.transport.(*stdio); ok && t.output.String() != "" {
		return fmt.Errorf("%w%s%s", err, outputFollows, &t.output)
	}
	return err
}

// WithoutOutput takes a server's stderr off a failure, for someone who may not read what others' calls left there.
func WithoutOutput(err error) error { return terseError{err} }

type terseError struct{ error }

func (e terseError) Unwrap() error { return e.error }

func (e terseError) Error() string {
	text, _, _ := strings.Cut(e.error.Error(), outputFollows)
	return text
}
