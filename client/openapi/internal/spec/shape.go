package spec

import (
	"iter"
	"slices"

	"github.com/paddock/paddock/client/openapi/internal/document"
)

// maxParts bounds the schemas that are looked at to learn what one value is.
const maxParts = 256

// parts lists a schema, and those that it reaches through references and these keywords.
func (s *schemas) parts(schema *document.Value, keywords ...string) []*document.Value {
	parts := []*document.Value{schema}
	for i := 0; i < len(parts); i++ {
		target, _, _ := s.files.Target(parts[i]) // A faulty reference is met when the schema is written.
		next := []*document.Value{target}
		for _, keyword := range keywords {
			next = append(next, parts[i].Get(keyword).Items()...)
		}
		if !s.files.Spend(document.Step * len(next)) {
			break
		}
		for _, part := range next {
			if part != nil && len(parts) < maxParts && !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

var everyBranch = []string{"allOf", "anyOf", "oneOf"}

// properties yields the fields that a value may have.
func (s *schemas) properties(schema *document.Value) iter.Seq2[string, *document.Value] {
	return func(yield func(string, *document.Value) bool) {
		for _, part := range s.parts(schema, everyBranch...) {
			for name, property := range part.Get("properties").Members() {
				if !s.files.Spend(document.Step) || !yield(name, property) {
					return
				}
			}
		}
	}
}

// objectShape reports whether a value may be an object, and its fields unless it may have any.
func (s *schemas) objectShape(schema *document.Value) (object bool, fields []string) {
	for name := range s.properties(schema) {
		object, fields = true, append(fields, name)
	}
	for _, part := range s.parts(schema, everyBranch...) {
		if more := part.Get("additionalProperties"); more.True() || more.Kind() == document.Object || part.Get("patternProperties") != nil {
			return true, nil
		}
		object = object || s.files.Spend(part.Get("type").Size()) && slices.Contains(part.Get("type").Texts(), "object")
	}
	return object, fields
}

// isFile reports whether a value is raw bytes.
func (s *schemas) isFile(schema *document.Value) bool {
	return slices.ContainsFunc(s.parts(schema, everyBranch...), saysFile)
}

// holdsFiles reports whether a value is raw bytes, or a list of such.
func (s *schemas) holdsFiles(schema *document.Value) bool {
	return slices.ContainsFunc(s.parts(schema, everyBranch...), func(part *document.Value) bool { return saysFile(part) || s.isFile(part.Get("items")) })
}

// saysFile knows the ways of Swagger 2, OpenAPI 3.0 and 3.1.
func saysFile(schema *document.Value) bool {
	encoding, mediaType := schema.Get("contentEncoding").Text(), schema.Get("contentMediaType").Text()
	return schema.Get("type").Text() == "file" || schema.Get("format").Text() == "binary" || encoding == "binary" ||
		encoding == "" && mediaType != "" && len(mediaType) < 256 && KindOf(mediaType) == Bytes
}
