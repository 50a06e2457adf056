package openapi

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/paddock/paddock/client/internal/headers"
	"github.com/paddock/paddock/client/openapi/internal/spec"
)

type headersKey struct{ provider string }

// WithHeaders returns a context whose calls to the provider of that name carry these headers, in place of
// configured ones of the same names. Give it to Execute, and a program's calls are made as that user.
func WithHeaders(ctx context.Context, provider string, header http.Header) context.Context {
	return headers.With(ctx, headersKey{provider}, header)
}

// credentials is all that the caller adds to a request.
type credentials struct {
	header http.Header
	query  url.Values
	// keys names further credentials, as the document does.
	keys map[string]bool
}

func (a *api) credentials(ctx context.Context) credentials {
	c := credentials{a.configured.header.Clone(), a.configured.query, a.keys}
	given := headers.From(ctx, headersKey{a.name})
	maps.Copy(c.header, given)
	return c
}

// check never quotes a header.
func (c credentials) check() error {
	for name, values := range c.header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return errors.New("one of the API's headers has a space in its name, or a line break or another control character")
		}
	}
	return nil
}

func (c credentials) cookies() []*http.Cookie { return (&http.Request{Header: c.header}).Cookies() }

// has reports whether the caller gives a parameter.
func (c credentials) has(in, name string) bool {
	switch in {
	case spec.Header:
		return c.header.Values(name) != nil
	case spec.Query:
		return c.query.Has(name)
	}
	return in == spec.Cookie && slices.ContainsFunc(c.cookies(), func(cookie *http.Cookie) bool { return cookie.Name == name })
}

func (c credentials) addTo(request *http.Request) {
	for name, values := range c.header {
		switch name {
		case "Cookie":
			request.Header.Set(name, strings.Join(slices.Concat(values, request.Header[name]), "; "))
		case "Host":
			request.Host = c.header.Get(name)
		case "Content-Type":
			if !strings.HasPrefix(request.Header.Get(name), "multipart/") { // which has the body's boundary
				request.Header[name] = values
			}
		default:
			request.Header[name] = values
		}
	}
	request.URL.RawQuery = strings.Trim(request.URL.RawQuery+"&"+c.query.Encode(), "&")
}
