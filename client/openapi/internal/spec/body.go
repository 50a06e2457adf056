package spec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/openapi/internal/document"
	"github.com/paddock/paddock/internal/format"
)

// Kind is how a media type's content is written. Of several, an operation is given the first.
type Kind int

// The kinds.
const (
	JSON Kind = iota
	Form
	Multipart
	Text
	Bytes
)

var textual = regexp.MustCompile(`^text/|[/+](xml|(x-)?yaml|(x-)?ndjson|jsonl|json-seq|javascript|graphql|sql|jwt|toml)$`)

// KindOf classifies a media type, which may have parameters.
func KindOf(mediaType string) Kind {
	name, _, _ := strings.Cut(strings.ToLower(mediaType), ";")
	switch name = strings.TrimSpace(name); {
	case strings.HasSuffix(name, "/json"), strings.HasSuffix(name, "+json"), strings.HasPrefix(name, "application/x-amz-json"):
		return JSON
	case name == "application/x-www-form-urlencoded":
		return Form
	case name == "multipart/form-data":
		return Multipart
	case textual.MatchString(name):
		return Text
	}
	return Bytes
}

// Body is what an operation takes as its request's content.
type Body struct {
	Description string
	Required    bool
	// Media is how it is sent. Upload, if set, takes its place for a value that has a file in it.
	Media, Upload *Media
	// Types has the media types of text or bytes among which a call may choose, by TypeKey in its input. They may have wildcards.
	Types   []string
	TypeKey string
}

// Media is one form of a body.
type Media struct {
	Type string
	Kind Kind
	// Fields has what the document says of a form's fields.
	Fields map[string]Field

	schema *document.Value
	// binary says that the schema is that of raw bytes.
	binary bool
}

// byPreference orders forms by their kinds. But plain JSON comes before its dialects, such as a patch, and bytes before text that is said to be binary.
func byPreference(a, b *Media) int {
	rank := func(m *Media) int {
		switch {
		case m.Type == "application/json":
			return -1
		case m.Kind == Text && m.binary:
			return int(Bytes) + 1
		}
		return int(m.Kind)
	}
	return rank(a) - rank(b)
}

// Field is one field of a form. Without a Style, each item of a list is a field of its own, and an object is JSON.
type Field struct {
	File  bool
	Type  string
	Style *Style

	// typed says that the schema gives it, or its items, a type.
	typed bool
}

func (s *Spec) readBody(op *Operation, declared []*document.Value) (*Body, error) {
	if slices.ContainsFunc(declared, isSwaggerBody) {
		return s.readSwaggerBody(op, declared)
	}
	v, err := s.files.Resolve(op.value.Get("requestBody"))
	var offered []*Media
	for mediaType, content := range v.Get("content").Members() {
		m := s.newMedia(mediaType, content.Get("schema"))
		for name, encoding := range content.Get("encoding").Members() {
			err = cmp.Or(err, s.encode(m, name, encoding))
		}
		offered = append(offered, m)
	}
	if err != nil || offered == nil {
		return nil, err
	}
	return choose(v, offered)
}

// newMedia lets the schema decide where the media type leaves it open, or is at odds with it.
func (s *Spec) newMedia(mediaType string, schema *document.Value) *Media {
	m := &Media{Type: mediaType, Kind: KindOf(mediaType), Fields: map[string]Field{}, schema: schema, binary: s.schemas.isFile(schema)}
	switch anyType := strings.HasPrefix(mediaType, "*") || mediaType == "application/*"; {
	case m.binary && m.Kind == JSON:
		m.Type, m.Kind = "application/octet-stream", Bytes
	case anyType && schema.Get("format").Text() == "byte": // This is how springdoc writes bytes.
	case m.Kind == JSON && strings.Contains(mediaType, "*"), anyType && !m.binary && schema != nil:
		m.Type, m.Kind = "application/json", JSON
	case m.Kind == Multipart:
		for name, property := range s.schemas.properties(schema) {
			field := m.Fields[name]
			field.File = field.File || s.schemas.holdsFiles(property)
			for _, part := range s.schemas.parts(property, everyBranch...) {
				field.Type = cmp.Or(field.Type, part.Get("contentMediaType").Text())
				field.typed = field.typed || cmp.Or(part.Get("items"), part).Get("type") != nil
			}
			m.Fields[name] = field
		}
	}
	return m
}

// encode notes how a form's field is written.
func (s *Spec) encode(m *Media, name string, encoding *document.Value) error {
	field := m.Fields[name]
	field.Type = format.Clip(cmp.Or(encoding.Get("contentType").Text(), field.Type), 1<<10)
	if m.Kind == Multipart && !field.typed && field.Type != "" && KindOf(field.Type) == Bytes {
		field.File = true // In OpenAPI 3.1, raw bytes have no type.
	}
	if s.swagger || encoding.Get("style") != nil || encoding.Get("explode") != nil || encoding.Get("allowReserved") != nil {
		style, err := s.readStyle(encoding, Query)
		if err != nil {
			return fmt.Errorf("its field %q: %w", name, err)
		}
		field.Style = &style
	}
	m.Fields[name] = field
	return nil
}

// choose picks among the forms that a body may have.
func choose(v *document.Value, offered []*Media) (*Body, error) {
	slices.SortStableFunc(offered, byPreference)
	b := &Body{Description: v.Get("description").Text(), Required: v.Get("required").True(), Media: offered[0]}
	if strings.HasPrefix(b.Media.Type, "multipart/") && b.Media.Kind != Multipart {
		return nil, errors.New("its body is multipart, but not multipart/form-data")
	}
	for _, m := range offered {
		if m.Kind == b.Media.Kind && m.Kind >= Text {
			b.Types = append(b.Types, m.Type)
		}
		for _, field := range m.Fields {
			if field.File && b.Media.Kind < Multipart {
				b.Upload = m
			}
		}
	}
	if b.Types = slices.Compact(b.Types); len(b.Types) == 1 && !strings.Contains(b.Types[0], "*") {
		b.Types = nil
	}
	return b, nil
}
