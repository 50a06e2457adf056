package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Server returns the URL of an operation's server, or of the document's if op is nil. It may be relative, or empty.
// Where there are several it is the first. variables replaces the defaults of the server's own.
func (s *Spec) Server(op *Operation, variables map[string]string) (address string, err error) {
	root := s.files.Root
	op = cmp.Or(op, new(Operation))
	if s.swagger {
		scheme, host, path := "https:", root.Get("host").Text(), "/"+strings.TrimPrefix(root.Get("basePath").Text(), "/")
		if host == "" {
			return path, nil
		}
		if schemes := cmp.Or(op.value.Get("schemes"), root.Get("schemes")).Texts(); slices.Contains(schemes, "http") && !slices.Contains(schemes, "https") {
			scheme = "http:"
		}
		return scheme + "//" + host + path, nil
	}
	servers := slices.Concat(op.value.Get("servers").Items(), op.item.Get("servers").Items(), root.Get("servers").Items())
	if len(servers) == 0 {
		return "/", nil
	}
	return Placeholder.ReplaceAllStringFunc(servers[0].Get("url").Text(), func(placeholder string) string {
		name := strings.Trim(placeholder, "{}")
		declared := servers[0].Get("variables").Get(name)
		value, given := variables[name]
		switch allowed := declared.Get("enum").Texts(); {
		case !given && declared.Get("default") == nil:
			err = fmt.Errorf("the server's variable %q has no default", name)
		case !given:
			return declared.Get("default").Text()
		case allowed != nil && !slices.Contains(allowed, value):
			err = fmt.Errorf("the server's variable %q must be one of %q", name, allowed)
		}
		return value
	}), err
}
