package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/paddock/paddock/client/openapi/internal/document"
	"github.com/paddock/paddock/internal/format"
)

// The places of a parameter.
const (
	Path   = "path"
	Query  = "query"
	Header = "header"
	Cookie = "cookie"
)

// Style is how a value is written as text, in OpenAPI 3's terms.
type Style struct {
	// Name is simple, label, matrix, form or deepObject; or json or text, for a value that has a media type.
	Name    string
	Explode bool
	// Separator stands between the items of a list that is not exploded.
	Separator string
	// Inner has the separators of the lists inside a list, which only Swagger 2 gives.
	Inner         []string
	AllowReserved bool
}

// Parameter is a value in a request's path, query, headers or cookies.
type Parameter struct {
	Name, In, Description string
	Required, Deprecated  bool
	Style
	// Object says that the value may be an object. Fields, unless nil, has the only keys that one may have.
	Object bool
	Fields []string

	// Key is its name in the tool's input, which [Spec.Input] sets.
	Key    string
	schema *document.Value
}

// Placeholder matches {name} in a path or a server's URL.
var Placeholder = regexp.MustCompile(`\{[^{}/]*\}`)

// ownHeaders are not a program's to set, whatever a document says.
var ownHeaders = []string{
	"accept", "accept-encoding", "authorization", "connection", "content-length", "content-type", "cookie",
	"expect", "host", "keep-alive", "proxy-authorization", "te", "trailer", "transfer-encoding", "upgrade",
}

// declaredParameters returns those of the path, as the operation replaces them and adds to them.
func (s *Spec) declaredParameters(op *Operation) (declared []*document.Value, _ error) {
	places := map[[2]string]int{}
	for _, p := range slices.Concat(op.item.Get("parameters").Items(), op.value.Get("parameters").Items()) {
		p, err := s.files.Resolve(p)
		if err != nil {
			return nil, err
		}
		key := [2]string{p.Get("in").Text(), p.Get("name").Text()}
		if key[0] == Header {
			key[1] = strings.ToLower(key[1])
		}
		if i, replaces := places[key]; replaces {
			declared[i] = p
		} else {
			places[key], declared = len(declared), append(declared, p)
		}
	}
	return declared, nil
}

func (s *Spec) readParameters(path string, declared []*document.Value) (parameters []*Parameter, _ error) {
	inPath := map[string]bool{}
	for _, v := range declared {
		name, in := v.Get("name").Text(), v.Get("in").Text()
		switch {
		case in == "body" || in == "formData", in == Header && slices.Contains(ownHeaders, strings.ToLower(name)), in == Path && !strings.Contains(path, "{"+name+"}"):
			continue
		case name == "" || !slices.Contains([]string{Path, Query, Header, Cookie}, in):
			return nil, fmt.Errorf(`its parameter %q needs a name, and an "in" that is path, query, header or cookie`, format.Clip(name, 80))
		case (in == Header || in == Cookie) && !httpguts.ValidHeaderFieldName(name):
			return nil, fmt.Errorf("its parameter %q cannot be the name of a %s", format.Clip(name, 80), in)
		}
		p, err := s.readParameter(v, name, in)
		if err != nil {
			return nil, fmt.Errorf("its parameter %q: %w", format.Clip(name, 80), err)
		}
		parameters, inPath[name] = append(parameters, p), inPath[name] || in == Path
	}
	for _, placeholder := range Placeholder.FindAllString(path, -1) {
		if name := strings.Trim(placeholder, "{}"); !inPath[name] {
			inPath[name] = true
			parameters = append(parameters, &Parameter{Name: name, In: Path, Required: true, Style: Style{Name: "simple", Separator: ","}, schema: scalarSchema})
		}
	}
	return parameters, nil
}

var scalarSchema = document.FromJSON([]byte(`{"type":["string","number"]}`))

func (s *Spec) readParameter(v *document.Value, name, in string) (p *Parameter, err error) {
	p = &Parameter{
		Name: name, In: in, Description: v.Get("description").Text(),
		Required: v.Get("required").True() || in == Path, Deprecated: v.Get("deprecated").True(),
		schema: cmp.Or(v.Get("schema"), v), // In Swagger 2 a parameter is its own schema.
	}
	if p.Style, err = s.readStyle(v, in); err != nil {
		return nil, err
	}
	for mediaType, media := range v.Get("content").Members() {
		if p.schema, p.Style = media.Get("schema"), (Style{Name: "text"}); KindOf(mediaType) == JSON {
			p.Style.Name = "json"
		}
	}
	p.Object, p.Fields = s.schemas.objectShape(p.schema)
	return p, nil
}

var (
	stylesIn = map[string][]string{Path: {"simple", "label", "matrix"}, Query: {"form", "deepObject"}, Header: {"simple"}, Cookie: {"form"}}
	// separators has OpenAPI 3's styles that differ from form only in that, and Swagger 2's collection formats.
	separators = map[string]string{"spaceDelimited": " ", "pipeDelimited": "|", "csv": ",", "multi": ",", "ssv": " ", "tsv": "\t", "pipes": "|"}
)

// readStyle reads that of a parameter, or of a form's field.
func (s *Spec) readStyle(v *document.Value, in string) (Style, error) {
	style := Style{Name: stylesIn[in][0], Separator: ",", AllowReserved: v.Get("allowReserved").True()}
	switch name := cmp.Or(v.Get("collectionFormat"), v.Get("style")).Text(); {
	case separators[name] != "":
		style.Separator, style.Explode = separators[name], name == "multi"
	case name == "" || slices.Contains(stylesIn[in], name):
		style.Name = cmp.Or(name, style.Name)
		style.Explode = style.Name == "form" && !s.swagger
	default:
		return style, fmt.Errorf("a value in the %s cannot have the style %q", in, format.Clip(name, 40))
	}
	for items := v.Get("items"); s.swagger && items.Get("type").Text() == "array"; items = items.Get("items") {
		style.Inner = append(style.Inner, cmp.Or(separators[items.Get("collectionFormat").Text()], ","))
	}
	if explode := v.Get("explode"); explode != nil {
		style.Explode = explode.True()
	}
	return style, nil
}
