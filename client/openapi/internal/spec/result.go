package spec

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/openapi/internal/document"
)

// Result is what an operation gives when it succeeds.
type Result struct {
	// Accept has the media types to ask for, and JSON says that one of them is JSON.
	Accept []string
	JSON   bool
	// Bytes says that the result is declared as bytes, whatever its status.
	Bytes bool
	// Headers names those that the document declares.
	Headers []string

	// forms has one entry for each status. A nil one stands for no content.
	forms []*Media
	// err is why the forms are not known.
	err error
}

func (s *Spec) readResult(op *Operation) (r Result) {
	responses := op.value.Get("responses")
	var successes []string
	for status := range responses.Members() {
		if strings.HasPrefix(status, "2") {
			successes = append(successes, status)
		}
	}
	if successes == nil {
		successes = []string{"default"}
	}
	for _, status := range successes {
		response, err := s.files.Resolve(responses.Get(status))
		r.err = cmp.Or(r.err, err)
		for name := range response.Get("headers").Members() {
			r.Headers = append(r.Headers, strings.ToLower(name))
		}
		var form *Media
		if status != "204" && op.Method != http.MethodHead {
			form = s.readResponse(op, response)
		}
		if r.forms = append(r.forms, form); form != nil && form.Type != "" {
			r.Accept, r.JSON = append(r.Accept, form.Type), r.JSON || form.Kind == JSON
		}
	}
	r.Bytes = r.err == nil && !slices.ContainsFunc(r.forms, func(m *Media) bool { return m == nil || m.Kind != Bytes })
	r.Accept, r.Headers = slices.Compact(slices.Sorted(slices.Values(r.Accept))), slices.Compact(slices.Sorted(slices.Values(r.Headers)))
	return r
}

// readResponse returns the form that a program is best served by. If there is none, it may get anything.
func (s *Spec) readResponse(op *Operation, response *document.Value) *Media {
	var offered []*Media
	for mediaType, content := range response.Get("content").Members() {
		if mediaType != "*/*" || content.Get("schema") != nil {
			offered = append(offered, s.newMedia(mediaType, content.Get("schema")))
		}
	}
	if schema := response.Get("schema"); schema != nil {
		for _, mediaType := range s.mediaTypes(op, "produces") {
			offered = append(offered, s.newMedia(mediaType, schema))
		}
	}
	if offered == nil {
		return new(Media)
	}
	return slices.MinFunc(offered, byPreference)
}
