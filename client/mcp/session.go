package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// upstream is one configured server and its current session.
type upstream struct {
	server       Server
	transport    http.RoundTripper
	startTimeout time.Duration

	// gate is a lock on the fields below that a cancelled call can stop waiting for.
	gate    chan struct{}
	session *session
	closed  bool
}

type session struct {
	*sdk.ClientSession
	wire *wire
	// process is nil for an HTTP server.
	process *process
}

// lastWithHandshake is the newest protocol version that opens with initialize.
const lastWithHandshake = "2025-11-25"

// dial tries the handshake first, and the newer discovery only if that is
// turned down: older servers hang or exit on any other first message.
func (u *upstream) dial(ctx context.Context) (*session, error) {
	s, err := u.dialVersion(ctx, lastWithHandshake)
	var refusal *jsonrpc.Error
	if errors.As(err, &refusal) {
		if modern, err := u.dialVersion(ctx, ""); err == nil {
			return modern, nil
		}
	}
	return s, err
}

func (u *upstream) dialVersion(ctx context.Context, version string) (s *session, err error) {
	s = &session{wire: newWire()}
	if u.server.Command != "" {
		if s.process, err = startProcess(u.server); err == nil {
			s.wire.transport = s.process.transport()
		}
	} else {
		s.wire.transport, err = httpTransport(u.server, u.transport, s.wire)
	}
	if err != nil {
		return nil, err
	}
	// No capabilities: a server that is offered roots would replace its configured folders with our empty list.
	peer := sdk.NewClient(implementation(), &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	ctx, reply := withReceipt(ctx)
	if s.ClientSession, err = peer.Connect(ctx, s.wire, &sdk.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		err = s.explain(ctx, reply, err)
		s.close()
		return nil, err
	}
	return s, nil
}

func implementation() *sdk.Implementation {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	return &sdk.Implementation{Name: "paddock", Version: version}
}

// current returns the session. If that is stale, it opens a new one.
func (u *upstream) current(ctx context.Context, stale *session) (*session, error) {
	select {
	case u.gate <- struct{}{}:
		defer func() { <-u.gate }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if u.closed {
		return nil, errors.New("the connection has been closed")
	}
	if u.session != stale {
		return u.session, nil
	}
	ctx, cancel := u.starting(ctx)
	defer cancel()
	s, err := u.dial(ctx)
	if err != nil {
		return nil, err
	}
	if stale != nil {
		go stale.close()
	}
	u.session = s
	return s, nil
}

func (u *upstream) starting(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, u.startTimeout, fmt.Errorf("it gave no answer within %v", u.startTimeout))
}

func (u *upstream) close() {
	u.gate <- struct{}{}
	defer func() { <-u.gate }()
	if u.session != nil && !u.closed {
		u.session.wire.flush()
		u.session.close()
	}
	u.closed = true
}

func (s *session) close() {
	// The transport goes first, because the SDK would wait for calls in flight.
	// Nothing can be done about a failed goodbye.
	if s.wire.Connection != nil {
		_ = s.wire.Close()
	}
	if s.ClientSession != nil {
		_ = s.Close()
	}
}

// answered returns the error that the server itself sent, if err is one.
func answered(err error) *jsonrpc.Error {
	// The SDK reports trouble of its own in the same type, with these codes.
	const clientClosing, serverClosing, rejected = -32003, -32004, -32005
	var answer *jsonrpc.Error
	if !errors.As(err, &answer) || answer.Code == clientClosing || answer.Code == serverClosing || answer.Code == rejected {
		return nil
	}
	return answer
}

// exitPatience is how long a server whose pipe has broken gets to show how it ended.
const exitPatience = 5 * time.Second

// explain turns a failed request into its cause.
func (s *session) explain(ctx context.Context, reply *receipt, err error) error {
	var request *url.Error
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, bufio.ErrTooLong):
		err = fmt.Errorf("it sent a message of over %d MiB, and was stopped", maxFrame>>20)
	case errors.As(err, &request):
		err = request.Err // Without the URL, which may hold a key.
	case answered(err) != nil || reply.result != nil:
		// The answer is the cause, even if the SDK has stopped the server over it.
	case s.process != nil && s.process.exitsWithin(exitPatience):
		err = fmt.Errorf("its process ended (%v)", s.process.cmd.ProcessState)
	}
	if s.process != nil {
		return fmt.Errorf("%w%s", err, s.process.output.clause())
	}
	return err
}
