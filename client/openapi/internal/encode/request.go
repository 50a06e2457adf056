package encode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/paddock/paddock/client/openapi/internal/document"
	"github.com/paddock/paddock/client/openapi/internal/spec"
	"github.com/paddock/paddock/internal/format"
)

// Request is a call as it is sent, but for its server and its credentials.
type Request struct {
	// Path and Query are escaped.
	Path, Query string
	Header      http.Header
	Body        []byte
}

// New writes a call. reserved reports whether a query key or a cookie is the caller's, and so not the program's to set.
func New(op *spec.Operation, input json.RawMessage, reserved func(in, name string) bool) (*Request, error) {
	var given map[string]json.RawMessage
	if len(input) > 0 && json.Unmarshal(input, &given) != nil {
		return nil, errors.New("input: expected one object, with the parameters by name")
	}
	// Some documents tell operations apart by a query or a fragment in the path.
	template, _, _ := strings.Cut(op.Path, "#")
	template, fixed, _ := strings.Cut(template, "?")
	w := writer{op: op, reserved: reserved, header: http.Header{}, placed: map[string]string{}}
	w.fixed, _ = url.ParseQuery(fixed) // What it cannot read is no key.
	for _, p := range op.Parameters {
		if err := w.add(p, document.FromJSON(given[p.Key])); err != nil {
			return nil, fmt.Errorf("input.%s: %w", p.Key, err)
		}
	}
	r := &Request{Header: w.header, Query: joinPairs(w.query, "&")}
	if w.cookies != nil {
		r.Header.Set("Cookie", joinPairs(w.cookies, "; "))
	}
	if r.Path = w.fill(template, escapePath); fixed != "" {
		r.Query = strings.TrimSuffix(w.fill(fixed, asItIs)+"&"+r.Query, "&")
	}
	if dotSegments(r.Path) > dotSegments(template) {
		return nil, errors.New(`input: a path parameter is "." or "..", or has one of them between slashes, which would lead to another path`)
	}
	if body := given[spec.BodyKey]; op.Body != nil && body != nil && (op.Body.Media.Kind == spec.JSON || string(body) != "null") {
		if err := r.setBody(op.Body, body, document.FromJSON(given[op.Body.TypeKey]).Text()); err != nil {
			return nil, err
		}
	}
	return r, nil
}

type writer struct {
	op       *spec.Operation
	reserved func(in, name string) bool
	fixed    url.Values

	placed         map[string]string
	query, cookies []pair
	header         http.Header
}

func (w *writer) add(p *spec.Parameter, v *document.Value) (err error) {
	switch {
	case v.Kind() == document.Null && p.In != spec.Path:
		return nil
	case v.Kind() == document.Object && !p.Object && p.Style.Name != "json" && p.Style.Name != "deepObject":
		return errors.New("expected a string, a number, a boolean or an array, got an object")
	}
	switch p.In {
	case spec.Path:
		if w.placed[p.Name], err = expand(p.Name, v, p.Style, escapeURL); err == nil && w.placed[p.Name] == "" {
			err = errors.New("it is empty, which would lead to another path")
		}
	case spec.Header:
		var text string
		if text, err = expand(p.Name, v, p.Style, asItIs); !httpguts.ValidHeaderFieldValue(text) {
			err = errors.New("it is sent as a header, so it cannot hold a line break or another control character")
		}
		w.header.Set(p.Name, text)
	case spec.Query:
		w.query, err = w.appendPairs(w.query, p, v, escapeFor(p.Style))
	case spec.Cookie:
		w.cookies, err = w.appendPairs(w.cookies, p, v, escapeCookie)
	}
	return err
}

// appendPairs checks the names that an object's keys have made, which become keys of the query or cookies.
func (w *writer) appendPairs(to []pair, p *spec.Parameter, v *document.Value, escape func(string) string) ([]pair, error) {
	written, err := pairs(p.Name, v, p.Style, escape)
	for _, made := range written {
		key := made.name
		if key == p.Name {
			continue
		}
		another := func(other *spec.Parameter) bool { return other.In == p.In && other.Name == key }
		closed := p.Fields != nil && p.Style.Name == "form"
		if w.reserved(p.In, key) || p.In == spec.Query && w.fixed.Has(key) || !slices.Contains(p.Fields, key) && (closed || slices.ContainsFunc(w.op.Parameters, another)) {
			return nil, fmt.Errorf("%q is not one of its fields", format.Clip(key, 80))
		}
	}
	if w.reserved(p.In, p.Name) {
		return to, err
	}
	return append(to, written...), err
}

// fill puts the path parameters into a template.
func (w *writer) fill(template string, escape func(string) string) string {
	var text strings.Builder
	end := 0
	for _, at := range spec.Placeholder.FindAllStringIndex(template, -1) {
		text.WriteString(escape(template[end:at[0]]) + w.placed[template[at[0]+1:at[1]-1]])
		end = at[1]
	}
	return text.String() + escape(template[end:])
}

// escapePath escapes a document's own text, which may have been escaped already.
func escapePath(text string) string {
	unescaped, _ := url.PathUnescape(text)
	return (&url.URL{Path: cmp.Or(unescaped, text), RawPath: text}).EscapedPath()
}

// dotSegments counts the segments that lead elsewhere. Many servers undo the escaping of a slash, or drop what follows a semicolon, before they look.
func dotSegments(path string) (count int) {
	unescaped, _ := url.PathUnescape(path)
	for segment := range strings.SplitSeq(strings.ReplaceAll(unescaped, `\`, "/"), "/") {
		if name, _, _ := strings.Cut(segment, ";"); name == "." || name == ".." {
			count++
		}
	}
	return count
}
