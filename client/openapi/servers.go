package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/openapi/internal/spec"
)

// parseURL never quotes the text, which may hold a credential.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("it must be an address that starts with http:// or https://")
	}
	u.Fragment = ""
	return u, nil
}

func origin(u *url.URL) string {
	usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usual)
}

// findServers gives each operation its server, and the API the origin of its credentials. from is the document's URL, if it has one.
func (l *loader) findServers(operations []*operation, from *url.URL) error {
	a := l.api
	if a.url != nil {
		for _, op := range operations {
			op.server = a.url
		}
		return nil
	}
	// Which origin gets the credentials must not depend on the filters.
	main := new(spec.Operation)
	if address, _ := l.spec.Server(main, l.Variables); address == "/" && from == nil {
		main = l.spec.Operations[0]
	}
	if first, err := l.server(main, from); err == nil {
		a.origin = origin(first)
	}
	warned := map[string]bool{}
	for _, op := range operations {
		var warning string
		switch op.server, op.unreachable = l.server(op.Operation, from); {
		case op.unreachable != nil && len(l.Variables) > 0:
			return op.unreachable
		case op.unreachable != nil:
			warning = fmt.Sprintf("%v cannot be called, nor can others like it: %v", op, op.unreachable)
		case origin(op.server) != a.origin:
			warning = fmt.Sprintf("%v and any others at %s get no credentials, which are for %s", op, origin(op.server), cmp.Or(a.origin, "the document's own server"))
		}
		if cause := fmt.Sprint(op.unreachable, op.server); warning != "" && !warned[cause] {
			warned[cause] = true
			l.warnf("%s", warning)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.Variables)) {
		if !l.spec.UsedVariables[name] {
			l.warnf("no server has the variable %q", name)
		}
	}
	return nil
}

func (l *loader) server(op *spec.Operation, from *url.URL) (*url.URL, error) {
	address, err := l.spec.Server(op, l.Variables)
	if from == nil && strings.HasPrefix(address, "//") {
		address = "https:" + address
	}
	if relative, parseErr := url.Parse(address); parseErr == nil && from != nil {
		address = (&url.URL{Scheme: from.Scheme, Host: from.Host, Path: from.Path}).ResolveReference(relative).String()
	}
	u, parseErr := parseURL(address)
	if err == nil && parseErr != nil {
		err = fmt.Errorf("the document names no HTTP server, only %q", address)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; give the server's URL, with any base path (--openapi-url)", err)
	}
	return u, nil
}
