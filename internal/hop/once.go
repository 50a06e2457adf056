package hop

import (
	"context"
	"errors"
	"net/http/httptrace"
	"sync/atomic"
)

// Once returns a context for a request that must not be sent twice. net/http sends any request again whose HTTP/2 stream
// was reset, even if the server has acted on it; this context ends first. Its resources are released with its parent's.
func Once(parent context.Context) context.Context {
	ctx, stop := context.WithCancelCause(parent)
	var unanswered atomic.Bool
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaders:         func() { unanswered.Store(true) },
		GotFirstResponseByte: func() { unanswered.Store(false) }, // A redirect may follow.
		GotConn: func(httptrace.GotConnInfo) {
			if unanswered.Load() {
				stop(errors.New("its connection broke"))
			}
		},
	})
}
