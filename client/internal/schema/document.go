package schema

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
)

// object is a JSON object of a schema's text. It keeps its keys in order,
// because authors put the important fields first.
type object struct {
	keys   []string
	values map[string]any
	// base is the URI against which its references resolve, and outer what that would be without its $id.
	base, outer *url.URL
	// resource is the nearest object, from this one outwards, that has a URI of its own.
	resource *object
	// dynamic holds a resource's dynamic anchors.
	dynamic map[string]*object
}

func (o *object) text(key string) string {
	text, _ := o.values[key].(string)
	return text
}

func (o *object) list(key string) []any {
	list, _ := o.values[key].([]any)
	return list
}

func (o *object) object(key string) *object {
	if child, ok := o.values[key].(*object); ok {
		return child
	}
	return &object{}
}

// document is a schema's text, with the places that a reference can name.
type document struct {
	root  any
	byURI map[string]*object
}

// readDocument takes valid JSON.
func readDocument(raw []byte) *document {
	s := &scanner{text: raw}
	d := &document{root: readValue(s, s.next()), byURI: map[string]*object{}}
	if root, ok := d.root.(*object); ok {
		base := &url.URL{Scheme: "schema", Host: "local", Path: "/"}
		d.byURI[base.String()] = root
		d.index(root, base, root)
	}
	return d
}

// readValue reads the rest of the value that starts with token.
func readValue(s *scanner, token []byte) any {
	switch token[0] {
	case '[':
		items := []any{}
		for token = s.next(); token[0] != ']'; token = s.next() {
			items = append(items, readValue(s, token))
		}
		return items
	case '{':
		o := &object{values: map[string]any{}}
		for token = s.next(); token[0] != '}'; token = s.next() {
			key := unquote(token)
			if _, repeated := o.values[key]; !repeated {
				o.keys = append(o.keys, key)
			}
			o.values[key] = readValue(s, s.next())
		}
		return o
	case '"':
		return unquote(token)
	case 't', 'f':
		return token[0] == 't'
	case 'n':
		return nil
	}
	return json.Number(token)
}

func (d *document) index(value any, base *url.URL, resource *object) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			d.index(item, base, resource)
		}
	case *object:
		v.outer = base
		if id := v.text("$id"); id != "" {
			if uri, err := base.Parse(id); err == nil {
				d.byURI[uri.String()] = v
				base = withFragment(uri, "")
				if id[0] != '#' {
					resource = v
				}
			}
		}
		for _, keyword := range [...]string{"$anchor", "$dynamicAnchor"} {
			if anchor := v.text(keyword); anchor != "" {
				d.byURI[withFragment(base, anchor).String()] = v
			}
		}
		if anchor := v.text("$dynamicAnchor"); anchor != "" || v == resource && v.values["$recursiveAnchor"] == true {
			if resource.dynamic == nil {
				resource.dynamic = map[string]*object{}
			}
			resource.dynamic[anchor] = v
		}
		v.base, v.resource = base, resource
		for _, key := range v.keys {
			d.index(v.values[key], base, resource)
		}
	}
}

func withFragment(uri *url.URL, fragment string) *url.URL {
	changed := *uri
	changed.Fragment, changed.RawFragment = fragment, ""
	return &changed
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve returns what a reference names, or nil if that is not in the document, and a name for it.
func (d *document) resolve(base *url.URL, ref string) (target any, name string) {
	address, fragment, _ := strings.Cut(ref, "#")
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	uri, err := base.Parse(address)
	if err != nil {
		return nil, ""
	}
	if fragment != "" && fragment[0] != '/' {
		if anchored := d.byURI[withFragment(uri, fragment).String()]; anchored != nil {
			return anchored, fragment
		}
		return nil, ""
	}
	resource := d.byURI[uri.String()]
	if resource == nil {
		return nil, ""
	}
	target = resource
	for _, step := range strings.Split(fragment, "/")[1:] {
		name = pointerEscapes.Replace(step)
		target = member(target, name)
	}
	return target, name
}

func member(container any, key string) any {
	switch c := container.(type) {
	case *object:
		return c.values[key]
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(c) {
			return c[i]
		}
	}
	return nil
}

// plain converts a part of a document to what encoding/json would have decoded.
func plain(value any) any {
	switch v := value.(type) {
	case *object:
		fields := make(map[string]any, len(v.keys))
		for key, field := range v.values {
			fields[key] = plain(field)
		}
		return fields
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = plain(item)
		}
		return items
	}
	return value
}
