package openapi

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/openapi/internal/spec"
	"github.com/paddock/paddock/internal/format"
)

const (
	// maxSchemas is about how much all the tools' schemas may take. Each holds every type that it refers to,
	// so where all types refer to one another, they would take the document's size times its operations.
	maxSchemas = 64 << 20
	// These bound the descriptions of the API and of an operation.
	maxOverview, maxDescription = 1 << 10, 8 << 10
)

// tools returns the operations as tools, less those whose input cannot be declared.
func (l *loader) tools(operations []*operation) []client.Tool {
	before := len(l.warnings)
	tools, fit := l.toolsWithin(operations, math.MaxInt)
	if !fit {
		l.warnings = l.warnings[:before]
		l.warnf("its operations refer to over %d MiB of types, so the more deeply nested ones are neither declared nor checked; include fewer operations to have them all", maxSchemas>>20)
		tools, _ = l.toolsWithin(operations, maxSchemas/(2*len(operations)))
	}
	return tools
}

// toolsWithin stops adding types to a schema at limit bytes. With no limit, it gives up once all are over their bound.
func (l *loader) toolsWithin(operations []*operation, limit int) (tools []client.Tool, fit bool) {
	size := 0
	for _, op := range operations {
		tool := client.Tool{Name: op.name, Description: op.describe(), Annotations: op.annotations(), Handler: op.call}
		var err error
		if tool.InputSchema, err = l.spec.Input(op.Operation, limit); err != nil {
			l.warnf("%v is skipped: %v", op, err)
			continue
		}
		if tool.OutputSchema, err = l.spec.Output(op.Operation, limit); err != nil {
			l.warnf("%v has a result of unknown type: %v", op, err)
		}
		if size += len(tool.InputSchema) + len(tool.OutputSchema); size > maxSchemas && limit == math.MaxInt {
			return nil, false
		}
		tools = append(tools, tool)
	}
	return tools, true
}

func (l *loader) describeAPI() string {
	opening, _, _ := strings.Cut(strings.TrimSpace(l.spec.Description), "\n\n")
	return paragraphs(
		format.Clip(strings.TrimSuffix(l.spec.Title+": "+opening, ": "), maxOverview),
		fmt.Sprintf("A tool of this REST API takes its parameters by name, and any request body as `body`. It gives the response's body; "+
			"`%s.tool.raw(input)` gives {status, headers, body}. Any status but 2xx throws, with a `code` such as \"HTTP_404\", and {status, headers, body} as `data`.", l.Name),
	)
}

// describe starts with the summary, which is what a search shows. The path and the tags are there to be found.
func (op *operation) describe() string {
	facts := op.Method + " " + op.Path
	if len(op.Tags) > 0 {
		facts += " (" + strings.Join(op.Tags, ", ") + ")"
	}
	if op.Deprecated {
		facts += ". Deprecated"
	}
	var headers string
	if len(op.Result.Headers) > 0 {
		headers = "Headers in .raw(): " + strings.Join(op.Result.Headers, ", ")
	}
	return paragraphs(format.Clip(paragraphs(op.Summary, op.Description), maxDescription), format.Clip(facts, maxOverview), format.Clip(headers, maxOverview))
}

func paragraphs(texts ...string) string {
	for i := range texts {
		texts[i] = strings.TrimSpace(texts[i])
	}
	return strings.Join(slices.Compact(slices.DeleteFunc(texts, func(text string) bool { return text == "" })), "\n\n")
}

func (op *operation) annotations() client.Annotations {
	reads := op.readOnly()
	return client.Annotations{
		ReadOnly: reads, Destructive: !reads, OpenWorld: true,
		Idempotent: reads || op.Method == http.MethodPut || op.Method == http.MethodDelete,
	}
}

// leaveCredentialsOut spares a program the parameters that the caller gives.
func (op *operation) leaveCredentialsOut() {
	configured := op.api.configured
	op.Parameters = slices.DeleteFunc(op.Parameters, func(p *spec.Parameter) bool { return configured.has(p.In, p.Name) })
	for _, p := range op.Parameters {
		name := strings.ToLower(p.Name)
		if p.In == spec.Header && slices.Contains(keyHeaders, http.CanonicalHeaderKey(name)) {
			op.keyHeader, p.Required = p.Name, false
		}
		if p.In != spec.Path && op.api.keys[name] {
			p.Required = false // It may come from the job's context.
		}
	}
}
