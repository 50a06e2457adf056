package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/lines"
)

// streamable is the streamable HTTP transport: each message is a POST, whose response brings any answer.
type streamable struct {
	session *Session
	// id is the server's for the session, if it gave one.
	id atomic.Pointer[string]
}

const (
	// maxResumes bounds the attempts to resume a call's stream that bring nothing new.
	maxResumes = 5
	// drainTime is how long a stream may stay open after its answer. One that ends by itself leaves its connection usable.
	drainTime = 20 * time.Millisecond
)

func openStreamable(_ context.Context, s *Session) error {
	s.transport = &streamable{session: s}
	return nil
}

func (t *streamable) stateful() bool { return t.id.Load() != nil }

func (t *streamable) do(ctx context.Context, method string, header http.Header, m outgoing) (*http.Response, error) {
	if id := t.id.Load(); id != nil {
		header.Set("Mcp-Session-Id", *id)
	}
	if version := t.session.protocolVersion(); version != "" {
		header.Set("Mcp-Protocol-Version", version)
	}
	return t.session.do(ctx, method, t.session.config.URL, header, m)
}

func (t *streamable) send(ctx context.Context, m outgoing) error {
	r := m.request
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if r != nil {
		defer context.AfterFunc(r.settled, func() { time.AfterFunc(drainTime, cancel) })()
	}
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, " + eventStream}}
	if t.session.meta != nil {
		mirror(header, m)
	}
	response, err := t.do(ctx, http.MethodPost, header, m)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if id := response.Header.Get("Mcp-Session-Id"); id != "" && m.method == "initialize" {
		t.id.Store(&id)
	}
	switch {
	case !succeeded(response):
		return t.turnedDown(ctx, response, m)
	case r == nil:
		return nil
	case mediaType(response) == eventStream:
		return t.follow(ctx, response.Body, r)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, lines.Max))
	if err == nil {
		t.session.receive(body, r)
	}
	return cmp.Or(err, errUnreadable) // which counts only if the request is not settled
}

// turnedDown explains an HTTP error, and retires a session that the server has forgotten.
func (t *streamable) turnedDown(ctx context.Context, response *http.Response, m outgoing) error {
	status := statusError(response.StatusCode)
	var answer incoming
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer) // Often it is no JSON.
	if t.stateful() && t.isForgotten(ctx, status, m.method) {
		t.session.retire(errForgotten)
		return errForgotten
	}
	switch {
	case answer.Error == nil:
		return status
	case status >= http.StatusInternalServerError, status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%w: %s", status, format.Clip(answer.Error.Message, 500)) // These are not the tool's answer.
	}
	return fmt.Errorf("%w: %w", status, answer.Error)
}

// isForgotten reads a status. The protocol prescribes 404, and many servers say 400, but some say either for a tool's own error. A ping tells which.
func (t *streamable) isForgotten(ctx context.Context, status statusError, method string) bool {
	if status != http.StatusBadRequest && status != http.StatusNotFound {
		return false
	}
	if method != "ping" {
		_, _ = t.session.request(ctx, "ping", map[string]any{}, nil)
	}
	return method == "ping" || errors.Is(t.session.Err(), errForgotten)
}

func (t *streamable) read(stream io.Reader, at *cursor, origin *request) error {
	return at.readEvents(stream, func(name string, data []byte) {
		if name == "" {
			t.session.receive(data, origin)
		}
	})
}

// follow reads a request's stream until it has the answer. If the stream breaks, and its events have ids, it is resumed.
func (t *streamable) follow(ctx context.Context, stream io.Reader, r *request) error {
	at := &cursor{retry: minDelay}
	err := t.read(stream, at, r)
	for idle := 0; r.settled.Err() == nil && at.lastID != "" && !errors.Is(err, lines.ErrTooLong); idle++ {
		if _, refused := errors.AsType[statusError](err); refused || idle == maxResumes || alarm.Sleep(ctx, at.retry) != nil {
			break
		}
		before := at.lastID
		if err = t.get(ctx, at, r, func() {}); at.lastID != before {
			idle = -1
		}
	}
	return cmp.Or(err, errors.New("its stream ended without an answer"))
}

// get opens a stream, or resumes one, and reads it to its end.
func (t *streamable) get(ctx context.Context, at *cursor, origin *request, opened func()) error {
	header := http.Header{"Accept": {eventStream}}
	if at.lastID != "" {
		header.Set("Last-Event-ID", at.lastID)
	}
	response, err := t.do(ctx, http.MethodGet, header, outgoing{})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if !succeeded(response) || mediaType(response) != eventStream {
		return statusError(response.StatusCode)
	}
	opened()
	return t.read(response.Body, at, origin)
}

// startListening keeps the standalone stream open, on which a server pings and announces changes. It waits
// for the stream only briefly, since some servers send its headers with their first event.
func (t *streamable) startListening() {
	s, at, wasOpen := t.session, new(cursor), false
	tried := make(chan struct{})
	release := sync.OnceFunc(func() { close(tried) })
	go s.keepOpen(func() bool {
		err := t.get(s.ctx, at, nil, func() {
			if release(); wasOpen && at.lastID == "" {
				s.config.ToolsChanged() // The notice may have been missed.
			}
			wasOpen = true
		})
		release()
		status, refused := errors.AsType[statusError](err)
		if !refused || status >= http.StatusInternalServerError || status == http.StatusConflict || status == http.StatusTooManyRequests {
			return alarm.Sleep(s.ctx, at.retry) == nil
		}
		if !wasOpen {
			return false // The server offers no such stream.
		}
		// It may have been started anew, or only have lost the events. Asking for its tools finds out.
		s.config.ToolsChanged()
		resumed := at.lastID != ""
		at.lastID = ""
		return resumed
	})
	select {
	case <-tried:
	case <-time.After(minDelay):
	}
}

func (t *streamable) close() {
	if !t.stateful() || !errors.Is(t.session.Err(), ErrClosed) {
		return
	}
	ctx, cancel := context.WithTimeout(t.session.config.Background, 2*time.Second)
	defer cancel()
	if response, err := t.do(ctx, http.MethodDelete, http.Header{}, outgoing{}); err == nil {
		response.Body.Close() // Nothing can be done about a failed goodbye.
	}
}
