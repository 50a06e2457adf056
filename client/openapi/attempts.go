package openapi

import (
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/paddock/paddock/internal/hop"
)

// keyHeaders take an idempotency key. They are the two that net/http knows.
var keyHeaders = []string{"Idempotency-Key", "X-Idempotency-Key"}

// attempts counts what the transport does for one call, since net/http may send a request again by itself.
// Over HTTP/1 it does so for a read, or one with a key, whose reused connection broke. Over HTTP/2 it does so for any whose stream was reset.
type attempts struct {
	written, answered atomic.Int32
}

// unanswered reports whether an attempt has left and got no answer.
func (a *attempts) unanswered() bool { return a.written.Load() > a.answered.Load() }

// watch returns the request to send. If that is a write without a key, the transport is stopped before it can send it again.
func (a *attempts) watch(request *http.Request) (_ *http.Request, neverLeft func() bool) {
	repeatable := hop.IsSafe(request.Method)
	for _, name := range keyHeaders {
		if strings.TrimSpace(request.Header.Get(name)) != "" {
			repeatable = true
		} else {
			request.Header.Del(name) // net/http would take a blank one for a key.
		}
	}
	ctx := request.Context()
	if !repeatable {
		ctx = hop.Once(ctx)
	}
	var traced atomic.Bool
	before := a.written.Load()
	trace := &httptrace.ClientTrace{
		GetConn:              func(string) { traced.Store(true) },
		WroteHeaders:         func() { a.written.Add(1) },
		GotFirstResponseByte: func() { a.answered.Add(1) },
	}
	// A transport of the caller's may not trace, so a request counts as having left unless it is seen not to have.
	return request.WithContext(httptrace.WithClientTrace(ctx, trace)),
		func() bool { return traced.Load() && a.written.Load() == before && !a.unanswered() }
}
