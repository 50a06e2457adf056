// Package headers carries HTTP headers for one job in its context.
package headers

import (
	"context"
	"maps"
	"net/http"
)

// With returns a context that holds these headers under key, in place of any of the same names that ctx has there.
func With(ctx context.Context, key any, headers http.Header) context.Context {
	merged := http.Header{}
	maps.Copy(merged, From(ctx, key))
	for name, values := range headers.Clone() {
		merged[http.CanonicalHeaderKey(name)] = values
	}
	return context.WithValue(ctx, key, merged)
}

// From returns the headers that a context holds under key. They must not be changed.
func From(ctx context.Context, key any) http.Header {
	headers, _ := ctx.Value(key).(http.Header)
	return headers
}
