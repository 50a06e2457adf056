package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/paddock/paddock/internal/textfile"
)

const configShape = `write it as {"mcpServers": {"NAME": {"command": "...", "args": [...]}}}`

// member is a value in a file, with the key that messages call it by.
type member struct {
	key   string
	value hujson.Value
}

func (m member) found() bool    { return m.value.Value != nil }
func (m member) isObject() bool { return m.kind() == '{' }
func (m member) isList() bool   { return m.kind() == '[' }
func (m member) isText() bool   { return m.kind() == '"' }
func (m member) isBool() bool   { return m.kind() == 't' || m.kind() == 'f' }
func (m member) isTrue() bool   { return m.kind() == 't' }
func (m member) isFalse() bool  { return m.kind() == 'f' }

// kind is 0 for a member that was not found.
func (m member) kind() hujson.Kind {
	if !m.found() {
		return 0
	}
	return m.value.Value.Kind()
}

// written is a text, number or boolean before any variable is replaced, and empty for another value.
func (m member) written() string {
	if literal, ok := m.value.Value.(hujson.Literal); ok && m.kind() != 'n' {
		return literal.String()
	}
	return ""
}

// fields lists an object's members, less those that are null. Like elements and get,
// it never fails, so it can look into settings that may not be ours.
func (m member) fields() (fields []member) {
	if object, ok := m.value.Value.(*hujson.Object); ok {
		for _, inner := range object.Members {
			// "//" is the usual stand-in for a comment.
			if key := (member{value: inner.Name}).written(); key != "//" && inner.Value.Value.Kind() != 'n' {
				fields = append(fields, member{key, inner.Value})
			}
		}
	}
	return fields
}

// elements lists an array's elements, each under the array's key.
func (m member) elements() (elements []member) {
	if array, ok := m.value.Value.(*hujson.Array); ok {
		for _, element := range array.Elements {
			elements = append(elements, member{m.key, element})
		}
	}
	return elements
}

func (m member) children() []member { return append(m.fields(), m.elements()...) }

// get returns the field with a folded key, or else a member that is empty.
func (m member) get(key string) member {
	for _, field := range m.fields() {
		if fold(field.key) == key {
			return field
		}
	}
	return member{}
}

// has reports whether there is a field with any of the folded keys.
func (m member) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return m.get(key).found() })
}

var keySeparators = strings.NewReplacer("_", "", "-", "")

// fold lets mcpServers, mcp_servers and McpServers be one key.
func fold(key string) string {
	return strings.ToLower(keySeparators.Replace(strings.TrimSpace(key)))
}

func (f *configFile) parse(data []byte) bool {
	f.text, f.root.value, f.err = parseJSONC(data)
	if f.err != nil && f.path != "" {
		f.err = fmt.Errorf("%s: %w", f.path, f.err)
	}
	return f.err == nil
}

func parseJSONC(data []byte) (text []byte, root hujson.Value, err error) {
	decoded, err := textfile.Decode(data)
	if err != nil {
		return nil, root, err
	}
	if strings.TrimSpace(decoded) == "" {
		return nil, root, errors.New("the file is empty; " + configShape)
	}
	// The parser wants line feeds, also after a comment on the last line.
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(decoded) + "\n")
	// Entries are copied out of READMEs, fence and all. Emptying its lines keeps the numbering.
	text = regexp.MustCompile("(?m)^[ \t]*(```+|~~~+)\\w*[ \t]*$").ReplaceAll(text, nil)
	root, err = hujson.Parse(text)
	if err != nil && bytes.Contains(text, []byte{0}) { // Editors do not show a NUL.
		return nil, root, fmt.Errorf("%w; the file holds a NUL, so if it is UTF-16 or UTF-32, save it as UTF-8", syntaxError(err))
	}
	if err != nil {
		return nil, root, syntaxError(err)
	}
	return text, root, nil
}

// syntaxError drops the literal that the parser quotes.
func syntaxError(err error) error {
	message := strings.TrimPrefix(err.Error(), "hujson: ")
	if before, _, found := strings.Cut(message, "invalid literal"); found {
		message = before + `invalid value; text needs straight double quotes, and each backslash in it is written \\`
	}
	return fmt.Errorf("not valid JSON: %s", message)
}

func (f *configFile) place(at member) string {
	line := fmt.Sprintf("line %d", 1+bytes.Count(f.text[:at.value.StartOffset], []byte("\n")))
	if f.path == "" {
		return line
	}
	return f.path + ": " + line
}

func (f *configFile) failf(at member, format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf("%s: %s", f.place(at), fmt.Sprintf(format, args...))
	}
}

func (f *configFile) warnf(at member, format string, args ...any) {
	f.warnings = append(f.warnings, f.place(at)+": "+fmt.Sprintf(format, args...))
}

// members is fields for what must be an object with no key twice.
func (f *configFile) members(of member) []member {
	what := fmt.Sprintf("%q", of.key)
	if of.value.StartOffset == f.root.value.StartOffset {
		what = "the file"
	}
	object, ok := of.value.Value.(*hujson.Object)
	if !ok {
		f.failf(of, "%s must be an object in braces", what)
		return nil
	}
	seen := map[string]bool{}
	for _, m := range object.Members {
		name := member{value: m.Name}
		key := name.written()
		if seen[key] && key != "//" {
			f.failf(name, "%s has %q twice; remove or rename one", what, key)
		}
		seen[key] = true
	}
	return of.fields()
}

// items is elements for what must be a list.
func (f *configFile) items(of member) []member {
	if !of.isList() {
		f.failf(of, `%q must be a list, such as ["one", "two"]`, of.key)
	}
	return of.elements()
}

// literal reads text as it is written. A number or a boolean stands for its spelling.
func (f *configFile) literal(field member) string {
	if field.written() == "" && !field.isText() {
		f.failf(field, "%q must be text in double quotes", field.key)
	}
	return field.written()
}

func (f *configFile) boolean(field member) bool {
	if !field.isBool() {
		f.failf(field, "%q must be true or false, without quotes", field.key)
	}
	return field.isTrue()
}
