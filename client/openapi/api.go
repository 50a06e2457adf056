package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/paddock/paddock/internal/hop"
)

// api is what a provider's operations share.
type api struct {
	name string
	// url is the configured server, without its credentials, or nil. Those go only to origin.
	url        *url.URL
	origin     string
	configured credentials
	// keys names the credentials that the document declares, in lower case.
	keys map[string]bool
	// client is nil unless the caller gave one.
	client      *http.Client
	maxResponse int64
}

func newAPI(config Config) (_ *api, err error) {
	a := &api{name: config.Name, client: config.HTTPClient, maxResponse: config.MaxResponse, configured: credentials{header: http.Header{}}}
	if config.URL != "" {
		if a.url, err = parseURL(config.URL); err != nil {
			return nil, fmt.Errorf("its URL (--openapi-url): %w", err)
		}
		if a.configured.query, err = url.ParseQuery(a.url.RawQuery); err != nil {
			return nil, errors.New("its URL (--openapi-url) has a malformed query; write each % or ; in it as %25 or %3B")
		}
		if user := a.url.User; user != nil {
			password, _ := user.Password()
			(&http.Request{Header: a.configured.header}).SetBasicAuth(user.Username(), password)
		}
		a.url.User, a.url.RawQuery, a.origin = nil, "", origin(a.url)
	}
	for name, value := range config.Headers {
		a.configured.header.Set(name, value)
	}
	return a, a.configured.check()
}

const maxRedirects = 10

// do sends a request, and follows the redirects that are safe. Any other is the response. Its error has no URL, which may hold a credential.
func (a *api) do(request *http.Request, c credentials) (*http.Response, error) {
	sender := *cmp.Or(a.client, http.DefaultClient)
	theirs, left, last := sender.CheckRedirect, false, request
	sender.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		left = left || origin(next.URL) != origin(request.URL)
		if len(via) > maxRedirects || !a.mayFollow(request, last, next, left) || left && c.hideInError(next.URL.String()) != next.URL.String() {
			return http.ErrUseLastResponse
		}
		next.Header.Del("Referer")
		if left {
			next.Header, next.Host = http.Header{"Accept": request.Header["Accept"]}, ""
		}
		if theirs != nil {
			if err := theirs(next, via); err != nil {
				return err
			}
		}
		last = next
		return nil
	}
	response, err := sender.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err == nil {
		response.Request = last // A transport of the caller's may not set it.
	}
	return response, err
}

// mayFollow reports whether a redirect keeps the request's meaning, and shows nothing to another origin. left says that it has been led to one.
func (a *api) mayFollow(first, last, next *http.Request, left bool) bool {
	switch {
	case left:
		// A download is often elsewhere. The services inside a network, a cloud's metadata among them, seldom have TLS.
		return a.client == nil && hop.IsSafe(first.Method) && (next.URL.Scheme == "https" || first.URL.Scheme == "http" && next.URL.Hostname() == first.URL.Hostname())
	case next.Method != last.Method:
		// Only 303 says that the write was done. After any other, its result would be taken from a mere GET.
		return next.Response.StatusCode == http.StatusSeeOther
	}
	return true
}

func statusOf(response *http.Response) string {
	return strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode)))
}
