// Package spec reads the operations of an OpenAPI 3 or Swagger 2 document, in one form for both.
//
// It is our own because kin-openapi gives up the whole document over one faulty reference or keyword, holds bounds as
// floats, loses the order of fields, and converts collectionFormat only in a query. That library checks our requests in tests.
package spec

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/openapi/internal/document"
	"github.com/paddock/paddock/internal/format"
)

// maxOperations bounds a document, and maxPath an operation's path.
const (
	maxOperations = 20_000
	maxPath       = 2048
)

// Spec is a document. Only [Spec.Read] reads an operation beyond its heading, so one that nobody wants can do no harm.
type Spec struct {
	Title, Description string
	Operations         []*Operation
	// Faulty has the paths that could not be read.
	Faulty []error
	// Keys names the headers, query parameters and cookies that carry credentials, in lower case.
	Keys map[string]bool
	// UsedVariables names the variables that [Spec.Server] has taken from its caller.
	UsedVariables map[string]bool

	files   *document.Set
	swagger bool
	schemas *schemas
}

// Operation is one method of one path.
type Operation struct {
	ID, Method, Path     string
	Summary, Description string
	Tags                 []string
	Deprecated           bool

	// The rest is set by [Spec.Read].
	Parameters []*Parameter
	// Body is nil if the operation takes none.
	Body   *Body
	Result Result

	value, item *document.Value
}

var methods = []string{"get", "head", "post", "put", "patch", "delete", "options", "trace"}

// New lists a document's operations.
func New(files *document.Set) (*Spec, error) {
	root := files.Root
	s := &Spec{
		Title: root.Get("info").Get("title").Text(), Description: root.Get("info").Get("description").Text(),
		Keys: map[string]bool{}, UsedVariables: map[string]bool{}, files: files, swagger: root.Get("openapi") == nil,
	}
	version := cmp.Or(root.Get("openapi"), root.Get("swagger")).Text()
	switch major, _, _ := strings.Cut(version, "."); {
	case version == "":
		return nil, errors.New(`it is no OpenAPI document, since it has no "openapi" or "swagger" key at its top; give the JSON or YAML file itself, and not a page that shows it`)
	case s.swagger && major != "2", !s.swagger && major != "3":
		return nil, fmt.Errorf("its version is %q; convert it to OpenAPI 3.0 or 3.1, or Swagger 2", format.Clip(version, 40))
	}
	s.schemas = newSchemas(files, s.swagger || strings.HasPrefix(version, "3.0"))
	for _, scheme := range cmp.Or(root.Get("components").Get("securitySchemes"), root.Get("securityDefinitions")).Members() {
		if scheme, _ := files.Resolve(scheme); scheme.Get("type").Text() == "apiKey" {
			s.Keys[strings.ToLower(scheme.Get("name").Text())] = true
		}
	}
	paths, err := files.Resolve(root.Get("paths"))
	for path, item := range paths.Members() {
		if !strings.HasPrefix(path, "x-") {
			s.addPath(path, item)
		}
		if len(s.Operations) > maxOperations {
			return nil, fmt.Errorf("it has over %d operations; keep only those that you need", maxOperations)
		}
	}
	if len(s.Operations) == 0 {
		return nil, cmp.Or(err, cmp.Or(s.Faulty...), errors.New(`it has no operations under "paths"`))
	}
	return s, nil
}

func (s *Spec) addPath(path string, item *document.Value) {
	item, err := s.files.Resolve(item)
	if err != nil {
		s.Faulty = append(s.Faulty, fmt.Errorf("the path %s is skipped: %w", format.Clip(path, 200), err))
	}
	for method, value := range item.Members() {
		if !slices.Contains(methods, strings.ToLower(method)) {
			continue
		}
		// Documents that are split into files do this, though the specification has no such reference.
		if target, err := s.files.Resolve(value); err == nil {
			value = target
		}
		s.Operations = append(s.Operations, &Operation{
			ID: value.Get("operationId").Text(), Method: strings.ToUpper(method), Path: "/" + strings.TrimPrefix(path, "/"),
			Summary: value.Get("summary").Text(), Description: value.Get("description").Text(),
			Tags: value.Get("tags").Texts(), Deprecated: value.Get("deprecated").True(), value: value, item: item,
		})
	}
}

// Read reads what an operation takes and gives, or says why it cannot be offered.
func (s *Spec) Read(op *Operation) error {
	if _, err := s.files.Resolve(op.value); err != nil {
		return err
	}
	switch {
	case op.value.Kind() != document.Object:
		return errors.New("it is not an object")
	case len(op.Path) > maxPath:
		return fmt.Errorf("its path is over %d bytes long", maxPath)
	case op.Method == http.MethodTrace:
		return errors.New("TRACE would show the credentials")
	}
	declared, err := s.declaredParameters(op)
	if err == nil {
		op.Parameters, err = s.readParameters(op.Path, declared)
	}
	if err == nil {
		op.Body, err = s.readBody(op, declared)
	}
	op.Result = s.readResult(op)
	return err
}
