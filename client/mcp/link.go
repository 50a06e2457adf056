package mcp

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/paddock/paddock/client/mcp/internal/session"
)

// link is one credential's session with a server. When that has ended, it opens another.
type link struct {
	upstream *upstream
	config   session.Config

	// gate is a lock on the fields below that a cancelled call can stop waiting for.
	gate    chan struct{}
	session *session.Session
	restart session.Backoff
	// failure is why there is no session that works.
	failure error

	mu sync.Mutex
	// lost is when a session last took the server's state with it, and told when a run outside any conversation last heard of that.
	lost, told time.Time
}

// restartPatience is how long a call waits for a server's back-off, rather than fail.
const restartPatience = 2 * time.Second

// open returns a session that works.
func (l *link) open(ctx context.Context) (*session.Session, error) {
	select {
	case l.gate <- struct{}{}:
		defer func() { <-l.gate }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	u, old := l.upstream, l.session
	switch {
	case u.ctx.Err() != nil:
		return nil, session.ErrClosed
	case old != nil && old.Err() == nil:
		return old, nil
	case old != nil && l.failure == nil:
		l.failure = old.Failure()
		u.logger.Warn("an MCP session has ended", "server", u.server.Name, "cause", l.failure)
	}
	if u.server.Command != "" {
		if old != nil {
			old.Close() // An HTTP session is left to its requests, each of which learns whether it was performed.
		}
		if wait := l.restart.Remaining(); wait > restartPatience {
			return nil, fmt.Errorf("it keeps failing, and can be started again in %v: %w", wait.Round(time.Second), l.failure)
		}
		if !l.restart.Wait(ctx) {
			return nil, context.Cause(ctx)
		}
	}
	ctx, cancel := u.starting(ctx)
	defer cancel()
	s, err := session.Dial(ctx, l.config)
	if l.failure = err; err != nil {
		return nil, err
	}
	l.session = s
	if old != nil {
		l.config.ToolsChanged()
	}
	if old != nil && old.Stateful() {
		l.noteLoss()
	}
	return s, nil
}

func (l *link) noteLoss() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lost = time.Now()
}

// tellLoss reports whether the server has lost its state since the conversation, which may be nil, last heard of it.
func (l *link) tellLoss(talk *conversation) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if talk != nil {
		return talk.hear(l, l.lost)
	}
	news := l.lost.After(l.told)
	l.told = l.lost
	return news
}

func (l *link) close() {
	l.gate <- struct{}{}
	defer func() { <-l.gate }()
	if l.session != nil {
		l.session.Close()
	}
}
