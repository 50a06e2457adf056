package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/openapi/internal/document"
)

// Server returns the URL of an operation's server, or of the document's for the zero Operation. It may be relative.
// Where there are several it is the first. variables replaces the defaults of the server's own.
func (s *Spec) Server(op *Operation, variables map[string]string) (address string, err error) {
	root := s.files.Root
	if s.swagger {
		return s.swaggerServer(op), nil
	}
	var server *document.Value
	for _, level := range []*document.Value{root, op.item, op.value} {
		if servers := level.Get("servers").Items(); len(servers) > 0 {
			server = servers[0]
		}
	}
	if !s.files.Spend(server.Get("url").Size()) {
		return "", s.files.Refused
	}
	address = Placeholder.ReplaceAllStringFunc(cmp.Or(server.Get("url").Text(), "/"), func(placeholder string) string {
		name := strings.Trim(placeholder, "{}")
		declared := server.Get("variables").Get(name)
		if !s.files.Spend(declared.Size()) {
			return ""
		}
		value, given := variables[name]
		switch allowed := declared.Get("enum").Texts(); {
		case !given && declared.Get("default") == nil:
			err = fmt.Errorf("the server's variable %q has no default", name)
		case !given:
			return declared.Get("default").Text()
		case allowed != nil && !slices.Contains(allowed, value):
			err = fmt.Errorf("the server's variable %q must be one of %q", name, allowed)
		}
		s.UsedVariables[name] = true
		return value
	})
	return address, err
}

// swaggerServer leaves out what the document does, which is then that of the document's own URL.
func (s *Spec) swaggerServer(op *Operation) string {
	root := s.files.Root
	host, base, schemes := root.Get("host"), root.Get("basePath"), cmp.Or(op.value.Get("schemes"), root.Get("schemes"))
	if !s.files.Spend(host.Size() + base.Size() + schemes.Size()) {
		return ""
	}
	address := "/" + strings.TrimPrefix(base.Text(), "/")
	if host.Text() == "" {
		return address
	}
	for _, scheme := range []string{"https", "http"} {
		if slices.Contains(schemes.Texts(), scheme) {
			return scheme + "://" + host.Text() + address
		}
	}
	return "//" + host.Text() + address
}
