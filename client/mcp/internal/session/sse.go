package session

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
)

// sse is the older HTTP transport: one stream brings every message, and first names where to post ours.
type sse struct {
	session  *Session
	endpoint string
}

func openSSE(ctx context.Context, s *Session) error {
	defer context.AfterFunc(ctx, func() { s.retire(context.Cause(ctx)) })()
	named := make(chan []byte, 1)
	go func() { s.end(readSSE(s, named)) }()
	select {
	case <-s.ctx.Done():
		return s.Err()
	case reference := <-named:
		base, _ := url.Parse(s.config.URL) // It has been requested.
		endpoint, err := base.Parse(string(reference))
		if err != nil {
			return errors.New("its event stream names an endpoint that is no URL")
		}
		s.transport = &sse{s, endpoint.String()}
		return nil
	}
}

// readSSE returns why the stream ended.
func readSSE(s *Session, named chan<- []byte) error {
	response, err := s.do(s.ctx, http.MethodGet, s.config.URL, http.Header{"Accept": {eventStream}}, outgoing{})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if !succeeded(response) {
		return statusError(response.StatusCode)
	}
	err = new(cursor).readEvents(response.Body, func(name string, data []byte) {
		switch {
		case name == "endpoint" && named != nil:
			named <- data
			named = nil
		case name == "" && s.opened():
			s.receive(data, nil)
		}
	})
	return cmp.Or(err, errors.New("it closed its event stream"))
}

// opened reports whether a request has been made, so that the session has its transport.
func (s *Session) opened() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastID > firstID
}

func (t *sse) send(ctx context.Context, m outgoing) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	response, err := t.session.do(ctx, http.MethodPost, t.endpoint, http.Header{"Content-Type": {"application/json"}}, m)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound:
		t.session.retire(errForgotten)
		return errForgotten
	case !succeeded(response):
		return statusError(response.StatusCode)
	}
	return nil
}

func (t *sse) stateful() bool { return true }

// close has nothing to do, since the stream ends with the session's context.
func (t *sse) close() {}
