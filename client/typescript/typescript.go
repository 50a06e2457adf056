// Package typescript writes TypeScript declarations for providers, so that a
// model, or an editor, knows what a program may call.
package typescript

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// Declarations returns the text of a .d.ts file that declares each provider as
// a global. Descriptions, defaults and bounds become doc comments; only what a
// schema leaves open is unknown. It fails on names that a request could not use,
// and on a schema that is none.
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
	f := &file{uses: map[string]int{}, byBody: map[[2]string]string{}}
	for i, p := range providers {
		if i > 0 {
			f.text.WriteByte('\n')
		}
		if err := f.provider(p); err != nil {
			return "", err
		}
	}
	return f.text.String(), nil
}

// file gathers declarations. A named type is written as soon as it is complete,
// and so precedes the provider that uses it.
type file struct {
	text strings.Builder
	// uses counts the types that wanted each name.
	uses map[string]int
	// byBody lets tools share a definition that their schemas repeat.
	byBody map[[2]string]string
}

func (f *file) provider(p client.Provider) error {
	members := make([]string, 0, len(p.Tools))
	for _, tool := range p.Tools {
		member, err := f.tool(p.Name, tool)
		if err != nil {
			return protocol.InvalidRequest.Faultf("tool %q of provider %q: %v", tool.Name, p.Name, err)
		}
		members = append(members, member)
	}
	var parts []string
	if len(members) > 0 || p.Dispatch == nil {
		parts = append(parts, block(members))
	}
	if p.Dispatch != nil {
		parts = append(parts, "{ [tool: string]: (input?: unknown) => Promise<unknown> }")
	}
	fmt.Fprintf(&f.text, "%sdeclare const %s: %s;\n", comment(p.Description), p.Name, strings.Join(parts, " & "))
	return nil
}

func (f *file) tool(provider string, tool client.Tool) (string, error) {
	input, err := schema.Parse(tool.InputSchema)
	if err != nil {
		return "", fmt.Errorf("input schema: %w", err)
	}
	output, err := schema.Parse(tool.OutputSchema)
	if err != nil {
		return "", fmt.Errorf("output schema: %w", err)
	}
	alias := protocol.Alias(tool.Name)
	parameter := "input: "
	if input.Optional() {
		parameter = "input?: "
	}
	parameter += newConverter(f, provider, alias+"Input", input, true).convert(input, nil).text
	result := "Uint8Array"
	if !output.Bytes {
		result = newConverter(f, provider, alias+"Result", output, false).convert(output, nil).text
	}

	doc := []string{tool.Description, effects(tool.Annotations)}
	if text := notes(input); text != "" && text != strings.TrimSpace(tool.Description) {
		doc = append(doc, "@param input "+text)
	}
	if text := notes(output); text != "" && !output.Bytes {
		doc = append(doc, "@returns "+text)
	}
	member := fmt.Sprintf("%s%s(%s): Promise<%s>;", comment(doc...), key(alias), parameter, result)
	if alias != tool.Name {
		member += fmt.Sprintf("\n%s: typeof %s.%s;", key(tool.Name), provider, alias)
	}
	return member, nil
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

// reserve returns an unused name for a type. The provider's prefix keeps it clear of keywords and built-in types.
func (f *file) reserve(provider, hint string) string {
	letters := []rune(protocol.Alias(format.Clip(hint, 80)))
	letters[0] = unicode.ToUpper(letters[0])
	base := provider + "_" + string(letters)
	name := base
	for f.uses[name] > 0 {
		f.uses[base]++
		name = base + strconv.Itoa(f.uses[base])
	}
	f.uses[name] = 1
	return name
}

func (f *file) define(name, doc, body string) {
	fmt.Fprintf(&f.text, "%stype %s = %s;\n", comment(doc), name, body)
}

// share names a type, once however many schemas of the provider hold it.
func (f *file) share(provider, hint, doc, body string) string {
	identity := [2]string{provider + "." + hint, comment(doc) + body}
	name, ok := f.byBody[identity]
	if !ok {
		name = f.reserve(provider, hint)
		f.byBody[identity] = name
		f.define(name, doc, body)
	}
	return name
}
