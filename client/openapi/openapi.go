// Package openapi makes a provider of a REST API, from its OpenAPI 3.0, OpenAPI 3.1 or Swagger 2 document.
// The caller sends the requests, so credentials never reach a node. docs/openapi.md has the rules.
package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"regexp"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/names"
	"github.com/paddock/paddock/client/openapi/internal/spec"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// Config configures [Load]. Name and Document are required.
type Config struct {
	// Name is the provider's.
	Name string
	// Document is a file's path, or an http or https URL. It may refer to files in its folder or below, or at its origin.
	Document string
	// FS, if set, holds the document and the files that it refers to.
	FS fs.FS

	// URL replaces every server that the document names, base path and all. Its user and its query are credentials.
	URL string
	// Variables replaces the defaults of the servers' variables.
	Variables map[string]string
	// Headers go with every request to the origin of URL, or else of the document's first server. [WithHeaders] adds more for one job.
	Headers map[string]string
	// HTTPClient sends the requests, with the job's context. Since it may add credentials,
	// it is never led to another origin by a redirect. Default: http.DefaultClient.
	HTTPClient *http.Client
	// MaxResponse bounds a response's body, in bytes. Default: 32 MiB.
	MaxResponse int64

	// Include keeps only the operations that match each of its lists that is not empty. Exclude drops those that match any entry.
	Include, Exclude Filter
}

// Load reads a document, and returns a provider with one tool for each operation. ctx bounds only the reading.
// An operation that cannot be offered is left out, and named in the warnings.
func Load(ctx context.Context, config Config) (_ client.Provider, warnings []string, _ error) {
	l := &loader{Config: config}
	provider, err := l.load(ctx)
	if err != nil {
		return client.Provider{}, nil, fmt.Errorf("OpenAPI provider %q: %w", config.Name, err)
	}
	return provider, l.warnings, nil
}

type loader struct {
	Config
	api      *api
	spec     *spec.Spec
	warnings []string
}

func (l *loader) warnf(text string, args ...any) {
	l.warnings = append(l.warnings, l.Name+": "+format.Reveal(format.Clip(fmt.Sprintf(text, args...), 1<<10)))
}

func (l *loader) load(ctx context.Context) (provider client.Provider, err error) {
	if fault := protocol.ValidateProviders([]protocol.Provider{{Name: l.Name}}); fault != nil {
		return provider, fault
	}
	if l.Document == "" {
		return provider, errors.New("it has no Document; give a file's path or a URL")
	}
	if l.MaxResponse < 0 {
		return provider, fmt.Errorf("MaxResponse is %d, and must be positive, or zero for the default", l.MaxResponse)
	}
	l.MaxResponse = cmp.Or(l.MaxResponse, message.DefaultBound)
	if l.api, err = newAPI(l.Config); err != nil {
		return provider, err
	}
	source, err := l.openSource(ctx)
	if err != nil {
		return provider, fmt.Errorf("%s: %w", source.name, err)
	}
	if l.spec, err = spec.New(source.files); err != nil {
		return provider, fmt.Errorf("%s: %w", source.name, err)
	}
	l.api.keys = l.spec.Keys
	operations, err := l.operations()
	if err == nil {
		err = l.findServers(operations, source.url)
	}
	provider = client.Provider{Name: l.Name, Description: l.describeAPI(), Tools: l.tools(operations)}
	if err = cmp.Or(ctx.Err(), source.files.Refused, err); err != nil {
		return provider, fmt.Errorf("%s: %w", source.name, err)
	}
	return provider, nil
}

// operations returns those that the filters keep, and that can be read. Filters change no name.
func (l *loader) operations() (kept []*operation, _ error) {
	wanted := make([]string, len(l.spec.Operations))
	for i, op := range l.spec.Operations {
		wanted[i] = cmp.Or(strings.TrimSpace(op.ID), strings.Trim(notInName.ReplaceAllString(strings.ToLower(op.Method)+op.Path, "_"), "_"))
	}
	all := make([]*operation, len(wanted))
	for i, name := range names.Tools(wanted) {
		all[i] = &operation{Operation: l.spec.Operations[i], name: name, api: l.api}
	}
	all, err := l.filter(all)
	for _, faulty := range l.spec.Faulty {
		l.warnf("%v", faulty)
	}
	for _, op := range all {
		if err := l.spec.Read(op.Operation); err != nil {
			l.warnf("%v is skipped: %v", op, err)
			continue
		}
		op.leaveCredentialsOut()
		kept = append(kept, op)
	}
	return kept, err
}

var notInName = regexp.MustCompile(`[^\pL\pN]+`)
