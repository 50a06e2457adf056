package openapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/client/openapi/internal/encode"
	"github.com/paddock/paddock/client/openapi/internal/spec"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/hop"
	"github.com/paddock/paddock/internal/message"
)

// operation is one tool.
type operation struct {
	*spec.Operation
	name string
	api  *api
	// server is nil, and unreachable says why, if the operation has none.
	server      *url.URL
	unreachable error
	// keyHeader names the header that takes an idempotency key, if there is one.
	keyHeader string
}

func (op *operation) String() string {
	return fmt.Sprintf("%s (%s %s)", op.name, op.Method, format.Clip(op.Path, 200))
}

func (op *operation) readOnly() bool { return hop.IsSafe(op.Method) }

const (
	maxRetries = 2
	// maxRetryAfter is the longest that a call waits. If it is asked to wait longer, the program decides.
	maxRetryAfter = 30 * time.Second
)

func (op *operation) call(ctx context.Context, input json.RawMessage) (any, error) {
	if op.unreachable != nil {
		return nil, op.unreachable
	}
	var c credentials
	if origin(op.server) == op.api.origin {
		c = op.api.credentials(ctx)
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	request, err := encode.New(op.Operation, input, c.has)
	if err != nil {
		return nil, message.InputError{Err: err}
	}
	if id, ok := client.CallIDFromContext(ctx); ok && op.keyHeader != "" && strings.TrimSpace(request.Header.Get(op.keyHeader)) == "" {
		request.Header.Set(op.keyHeader, id.Key())
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sent := new(attempts)
	for retries := 0; ; retries++ {
		response, err := op.send(ctx, request, c, sent)
		if err != nil {
			return nil, err
		}
		wait, again := retryAfter(response, retries)
		repeatable := op.annotations().Idempotent || response.Request.Header.Get(op.keyHeader) != ""
		if deadline, ok := ctx.Deadline(); !again || !repeatable || ok && time.Until(deadline) < wait {
			defer response.Body.Close()
			if response.StatusCode/100 != 2 {
				return nil, op.failure(response, c, sent.unanswered())
			}
			return op.answer(host.CallOf(ctx), response, c)
		}
		response.Body.Close()
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// send sends a request, and returns its response or says whether it left.
func (op *operation) send(ctx context.Context, r *encode.Request, c credentials, sent *attempts) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, op.Method, origin(op.server)+strings.TrimSuffix(op.server.EscapedPath(), "/")+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery, request.Header = strings.Trim(op.server.RawQuery+"&"+r.Query, "&"), r.Header.Clone()
	request.Header.Set("Accept", strings.Join(append(slices.Clip(op.Result.Accept), "*/*;q=0.1"), ", "))
	c.addTo(request)
	request, neverLeft := sent.watch(request)
	response, err := op.api.do(request, c)
	switch {
	case err == nil:
		return response, nil
	case neverLeft():
		return nil, fmt.Errorf("%s %s was not sent: %s", op.Method, op.Path, c.hideInError(err.Error()))
	}
	return nil, fmt.Errorf("%s %s got no answer, so %w: %s", op.Method, op.Path, client.ErrOutcomeUnknown, c.hideInError(err.Error()))
}

// retryAfter says whether, and when, a server that has turned a request away may be asked again.
func retryAfter(response *http.Response, retries int) (wait time.Duration, again bool) {
	// A request that a redirect has made of ours says nothing about that.
	if retries == maxRetries || response.Request.Response != nil ||
		response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return 0, false
	}
	wait = 500 * time.Millisecond << retries
	header := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(header, 64); (err == nil || errors.Is(err, strconv.ErrRange)) && seconds >= 0 {
		wait = time.Duration(min(seconds, 1e6) * float64(time.Second))
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return wait, wait <= maxRetryAfter
}
