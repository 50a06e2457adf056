package openapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/openapi/internal/document"
	"github.com/paddock/paddock/client/openapi/internal/spec"
)

type headersKey struct{ provider string }

// WithHeaders returns a context whose calls to the provider of that name carry these headers, in place of
// configured ones of the same names. Give it to Execute, and a program's calls are made as that user.
func WithHeaders(ctx context.Context, provider string, headers http.Header) context.Context {
	merged := http.Header{}
	if outer, ok := ctx.Value(headersKey{provider}).(http.Header); ok {
		maps.Copy(merged, outer)
	}
	for name, values := range headers.Clone() {
		merged[http.CanonicalHeaderKey(name)] = values
	}
	return context.WithValue(ctx, headersKey{provider}, merged)
}

// credentials is all that the caller adds to a request.
type credentials struct {
	header http.Header
	query  url.Values
	// keys names further credentials, as the document does.
	keys []string
}

func (a *api) credentials(ctx context.Context) credentials {
	c := credentials{a.configured.header.Clone(), a.configured.query, a.keys}
	given, _ := ctx.Value(headersKey{a.name}).(http.Header)
	maps.Copy(c.header, given)
	return c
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
		default:
			request.Header[name] = values
		}
	}
	request.URL.RawQuery = strings.Trim(request.URL.RawQuery+"&"+c.query.Encode(), "&")
}

// minSecret is the length of the shortest text that is taken for a credential. A shorter one is as likely to be data.
const minSecret = 6

var (
	// By its name, a value is surely a credential, surely none, or neither.
	secretName = regexp.MustCompile(`(?i)auth|key|token|secret|cookie|pass|session|sig|credential`)
	plainName  = regexp.MustCompile(`(?i)^(accept|content-|user-agent|host$)|version`)
)

// hideInResult replaces the credentials that an API has echoed. Values that may be data, such as an account's name, stay.
func (c credentials) hideInResult(text []byte) []byte {
	return c.hide(text, func(name string) bool {
		return secretName.MatchString(name) || slices.Contains(c.keys, strings.ToLower(name))
	})
}

// hideInError also replaces the values that only may be credentials.
func (c credentials) hideInError(text string) string {
	return string(c.hide([]byte(text), func(name string) bool { return secretName.MatchString(name) || !plainName.MatchString(name) }))
}

func (c credentials) hide(text []byte, isSecret func(name string) bool) []byte {
	var secrets []string
	for _, named := range []map[string][]string{c.header, c.query} {
		for name, values := range named {
			if isSecret(name) {
				secrets = append(secrets, values...)
			}
		}
	}
	for _, cookie := range c.cookies() {
		secrets = append(secrets, cookie.Value)
	}
	for _, secret := range slices.Clone(secrets) {
		if scheme, token, found := strings.Cut(secret, " "); found {
			secrets = append(secrets, strings.TrimSpace(token))
			if login, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
				// An API key is the password, or the user of a login without one.
				user, password, _ := strings.Cut(string(login), ":")
				secrets = append(secrets, cmp.Or(password, user))
			}
		}
	}
	for _, secret := range secrets {
		if len(secret) < minSecret {
			continue
		}
		quoted := document.AppendString(nil, secret)
		inJSON := string(quoted[1 : len(quoted)-1])
		for _, form := range slices.Compact([]string{inJSON, secret, strings.ReplaceAll(inJSON, "/", `\/`), url.QueryEscape(secret)}) {
			if bytes.Contains(text, []byte(form)) {
				text = bytes.ReplaceAll(text, []byte(form), []byte("[credential]"))
			}
		}
	}
	return text
}
