// Package encode writes a tool's input as an HTTP request. Whatever a program passes stays
// a value: it is escaped or refused, and never adds a path segment, a query key or a header.
package encode

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/openapi/internal/document"
	"github.com/paddock/paddock/client/openapi/internal/spec"
	"github.com/paddock/paddock/internal/format"
)

// pair is a name, not yet escaped, and a value that is.
type pair struct{ name, value string }

// textOf gives a scalar as it is written, and anything else as JSON.
func textOf(v *document.Value) string {
	if v.Kind() >= document.Array {
		return string(v.AppendJSON(nil))
	}
	return v.Text()
}

// pairs writes a named value in a style. An exploded object gives a pair for each of its own keys.
func pairs(name string, v *document.Value, style spec.Style, escape func(string) string) (out []pair, err error) {
	switch {
	case style.Name == "json":
		return []pair{{name, escape(string(v.AppendJSON(nil)))}}, nil
	case style.Name == "deepObject":
		return deepPairs(name, v, escape)
	case style.Name == "text" || v.Kind() < document.Array:
		return []pair{{name, escape(textOf(v))}}, nil
	}
	for _, item := range v.Items() {
		text, err := itemText(item, style.Inner)
		if err != nil {
			return nil, err
		}
		out = append(out, pair{name, text})
	}
	for key, member := range v.Members() {
		values := []*document.Value{member}
		if member.Kind() == document.Array && style.Name == "form" && style.Explode {
			values = member.Items() // The specification leaves this open. Spring and ASP.NET read a repeated key.
		}
		for _, value := range values {
			if len(key) > maxKey && len(values) > 1 {
				return nil, fmt.Errorf("the key of a list is over %d bytes long", maxKey)
			}
			if value.Kind() != document.Null {
				out = append(out, pair{key, textOf(value)})
			}
		}
	}
	var items []string
	for i, p := range out {
		if out[i].value = escape(p.value); v.Kind() == document.Object {
			items = append(items, escape(p.name))
		}
		items = append(items, out[i].value)
	}
	if style.Explode || out == nil {
		return out, nil
	}
	separator := style.Separator
	if separator != "," {
		separator = escape(separator)
	}
	joined, err := join(items, separator)
	return []pair{{name, joined}}, err
}

// itemText writes an item of a list. One that is a list itself is joined by the first of the separators, if there is one.
func itemText(v *document.Value, separators []string) (_ string, err error) {
	if v.Kind() != document.Array || len(separators) == 0 {
		return textOf(v), nil
	}
	items := make([]string, len(v.Items()))
	for i, item := range v.Items() {
		if items[i], err = itemText(item, separators[1:]); err != nil {
			return "", err
		}
	}
	return join(items, separators[0])
}

// join refuses an item that would be read as two.
func join(items []string, separator string) (string, error) {
	if i := slices.IndexFunc(items, func(item string) bool { return strings.Contains(item, separator) }); i >= 0 {
		return "", fmt.Errorf("the item %q holds %q, which this API puts between items", format.Clip(items[i], 80), separator)
	}
	return strings.Join(items, separator), nil
}

// deepPairs writes name[key][key]=value.
func deepPairs(name string, v *document.Value, escape func(string) string) (out []pair, err error) {
	if len(name) > maxKey {
		return nil, fmt.Errorf("its keys, one inside another, are over %d bytes long", maxKey)
	}
	add := func(key string, member *document.Value) {
		inner, innerErr := deepPairs(name+"["+key+"]", member, escape)
		if strings.ContainsAny(key, "[]") {
			innerErr = errors.New("a key holds a square bracket, which this API puts around keys")
		}
		if out = append(out, inner...); err == nil {
			err = innerErr
		}
	}
	for i, item := range v.Items() {
		add(strconv.Itoa(i), item)
	}
	for key, member := range v.Members() {
		add(key, member)
	}
	if v.Kind() != document.Null && v.Kind() < document.Array {
		out = []pair{{name, escape(v.Text())}}
	}
	return out, err
}

// maxKey bounds a name that every value inside it repeats.
const maxKey = 256

// expand writes a value for a path or a header, in the style simple, label or matrix.
func expand(name string, v *document.Value, style spec.Style, escape func(string) string) (string, error) {
	written, err := pairs(name, v, style, escape)
	items := make([]string, len(written))
	for i, p := range written {
		switch items[i] = p.value; {
		case style.Name == "matrix" && p.value == "":
			items[i] = escape(p.name)
		case style.Name == "matrix", style.Explode && v.Kind() == document.Object:
			items[i] = escape(p.name) + "=" + p.value
		}
	}
	prefix := map[string]string{"label": ".", "matrix": ";"}[style.Name]
	text := strings.Join(items, "")
	if err == nil && style.Explode && v.Kind() >= document.Array {
		text, err = join(items, cmp.Or(prefix, ","))
	}
	return prefix + text, err
}

// escapeURL leaves only letters, digits and -._~ as they are.
func escapeURL(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// reserved undoes the escaping of those reserved characters that cannot end a value in a query.
var reserved = strings.NewReplacer("%3A", ":", "%2F", "/", "%3F", "?", "%40", "@", "%21", "!", "%24", "$", "%27", "'", "%28", "(", "%29", ")", "%2A", "*", "%2C", ",")

func escapeFor(style spec.Style) func(string) string {
	if style.AllowReserved {
		return func(text string) string { return reserved.Replace(escapeURL(text)) }
	}
	return escapeURL
}

// escapeCookie escapes only what a cookie cannot hold, since not every server undoes it.
func escapeCookie(text string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if b <= ' ' || b > '~' || strings.IndexByte(`",;\`, b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

func asItIs(text string) string { return text }

func joinPairs(written []pair, separator string) string {
	texts := make([]string, len(written))
	for i, p := range written {
		texts[i] = escapeURL(p.name) + "=" + p.value
	}
	return strings.Join(texts, separator)
}
