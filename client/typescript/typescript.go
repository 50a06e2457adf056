// Package typescript writes TypeScript declarations for providers, so that a
// model, or an editor, knows what a program may call.
package typescript

import (
	"fmt"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/protocol"
)

// Declarations returns the text of a .d.ts file that declares each provider as
// a global. Descriptions, defaults and bounds become doc comments; only what a
// schema leaves open is unknown. A type that tools or fields share is declared once,
// under a name. It fails on names that a request could not use, and on a schema that is none.
func Declarations(providers ...client.Provider) (string, error) {
	names := make([]protocol.Provider, len(providers))
	for i, p := range providers {
		names[i].Name = p.Name
		for _, tool := range p.Tools {
			names[i].Tools = append(names[i].Tools, tool.Name)
		}
	}
	if fault := protocol.ValidateProviders(names); fault != nil {
		return "", fault
	}
	shared := &parts{groups: map[string][]*part{}}
	methods := make([][]method, len(providers))
	for i, p := range providers {
		for _, tool := range p.Tools {
			m, err := newMethod(shared, tool)
			if err != nil {
				return "", protocol.InvalidRequest.Faultf("tool %q of provider %q: %v", tool.Name, p.Name, err)
			}
			methods[i] = append(methods[i], m)
		}
	}
	f := &file{wanted: map[string]int{}}
	for i, p := range providers {
		if i > 0 {
			f.text.WriteByte('\n')
		}
		f.declareProvider(p, methods[i])
	}
	return f.text.String(), nil
}

func (f *file) declareProvider(p client.Provider, methods []method) {
	f.provider = p.Name
	members := make([]string, len(methods))
	for i, m := range methods {
		members[i] = f.member(m)
	}
	f.declareTypes()
	var types []string
	if len(members) > 0 || p.Dispatch == nil {
		types = append(types, block(members))
	}
	if p.Dispatch != nil {
		types = append(types, "{ [tool: string]: (input?: unknown) => Promise<unknown> }")
	}
	fmt.Fprintf(&f.text, "%sdeclare const %s: %s;\n", comment(p.Description), p.Name, strings.Join(types, " & "))
}

// method is a tool whose types are yet to be written.
type method struct {
	name, doc     string
	optional      bool
	input, result *part
}

func newMethod(shared *parts, tool client.Tool) (method, error) {
	input, err := schema.Parse(tool.InputSchema)
	if err != nil {
		return method{}, fmt.Errorf("input schema: %w", err)
	}
	output, err := schema.Parse(tool.OutputSchema)
	if err != nil {
		return method{}, fmt.Errorf("output schema: %w", err)
	}
	doc := []string{tool.Description, effects(tool.Annotations)}
	if text := notes(input); text != "" && text != strings.TrimSpace(tool.Description) {
		doc = append(doc, "@param input "+text)
	}
	if text := notes(output); text != "" && !output.Bytes {
		doc = append(doc, "@returns "+text)
	}
	alias := protocol.Alias(tool.Name)
	return method{
		name: tool.Name, doc: comment(doc...), optional: input.Optional(),
		input:  shared.add(convertSchema(input, alias+"Input", true)),
		result: shared.add(convertSchema(output, alias+"Result", false)),
	}, nil
}

func (f *file) member(m method) string {
	alias, parameter := protocol.Alias(m.name), "input"
	if m.optional {
		parameter += "?"
	}
	input, _ := f.use(m.input)
	result, _ := f.use(m.result)
	member := fmt.Sprintf("%s%s(%s: %s): Promise<%s>;", m.doc, key(alias), parameter, input, result)
	if alias != m.name {
		member += fmt.Sprintf("\n%s: typeof %s.%s;", key(m.name), f.provider, alias)
	}
	return member
}

func effects(a client.Annotations) string {
	switch {
	case a.ReadOnly:
		return "Read-only."
	case a.Destructive:
		return "May overwrite or delete."
	}
	return ""
}
