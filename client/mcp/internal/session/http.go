package session

import (
	"bytes"
	"context"
	"errors"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"

	"github.com/paddock/paddock/internal/hop"
)

const eventStream = "text/event-stream"

var errForgotten = errors.New("it has forgotten the session")

// do sends one HTTP request, with a message as its body if there is one.
func (s *Session) do(ctx context.Context, method, endpoint string, header http.Header, m outgoing) (*http.Response, error) {
	if m.request != nil {
		// A POST that fails may have been read all the same.
		ctx = httptrace.WithClientTrace(hop.Once(ctx), &httptrace.ClientTrace{WroteHeaders: func() { m.request.reached.Store(true) }})
	}
	request, err := http.NewRequestWithContext(ctx, method, endpoint, bytes.NewReader(m.data))
	var response *http.Response
	if err == nil {
		request.Header = header
		response, err = s.config.HTTP.Do(request)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // Without the URL, which may hold a key.
	}
	if err == nil && m.request != nil {
		turnedDown := response.StatusCode >= http.StatusBadRequest && response.StatusCode < http.StatusInternalServerError
		redirected := response.Request != nil && response.Request.Method != method // The status is then not the POST's.
		m.request.reached.Store(!turnedDown || redirected)
	}
	return response, err
}

func succeeded(response *http.Response) bool { return response.StatusCode/100 == 2 }

func mediaType(response *http.Response) string {
	name, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return name
}
