package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/openapi/internal/document"
)

// Swagger 2 has a body as parameters, and names the media types apart from the schemas.

func isSwaggerBody(parameter *document.Value) bool {
	in := parameter.Get("in").Text()
	return in == "body" || in == "formData"
}

// mediaTypes returns what an operation consumes or produces.
func (s *Spec) mediaTypes(op *Operation, key string) []string {
	if types := cmp.Or(op.value.Get(key), s.files.Root.Get(key)); len(types.Texts()) > 0 && s.files.Spend(types.Size()) {
		return types.Texts()
	}
	return []string{"application/json"}
}

func (s *Spec) readSwaggerBody(op *Operation, declared []*document.Value) (*Body, error) {
	consumed := s.mediaTypes(op, "consumes")
	for _, p := range declared {
		if types := p.Get("enum").Texts(); types != nil && p.Get("in").Text() == Header && strings.EqualFold(p.Get("name").Text(), "Content-Type") {
			consumed = types
		}
	}
	var fields []*document.Value
	for _, p := range declared {
		switch p.Get("in").Text() {
		case "formData":
			fields = append(fields, p)
		case "body":
			var offered []*Media
			for _, mediaType := range consumed {
				offered = append(offered, s.newMedia(mediaType, p.Get("schema")))
			}
			return choose(p, offered)
		}
	}
	mediaType, schema := "application/x-www-form-urlencoded", document.NewObject()
	consumes := func(kind Kind) bool {
		return slices.ContainsFunc(consumed, func(t string) bool { return KindOf(t) == kind })
	}
	if consumes(Multipart) && !consumes(Form) {
		mediaType = "multipart/form-data"
	}
	properties, required := document.NewObject(), []string{}
	for _, field := range fields {
		if properties.Set(field.Get("name").Text(), field); field.Get("required").True() {
			required = append(required, field.Get("name").Text())
		}
		if s.schemas.holdsFiles(field) {
			mediaType = "multipart/form-data"
		}
	}
	schema.Set("type", document.From("object"))
	schema.Set("properties", properties)
	schema.Set("required", document.From(required))
	m := s.newMedia(mediaType, schema)
	for name, field := range properties.Members() {
		if err := s.encode(m, name, field); err != nil {
			return nil, err
		}
	}
	return &Body{Required: len(required) > 0, Media: m}, nil
}
