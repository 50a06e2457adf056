package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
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

func (m member) isObject() bool { return m.kind() == '{' }
func (m member) isList() bool   { return m.kind() == '[' }
func (m member) isText() bool   { return m.kind() == '"' }
func (m member) isBool() bool   { return m.kind() == 't' || m.kind() == 'f' }
func (m member) isFalse() bool  { return m.kind() == 'f' }

func (m member) isEmpty() bool {
	switch value := m.value.Value.(type) {
	case *hujson.Object:
		return len(value.Members) == 0
	case *hujson.Array:
		return len(value.Elements) == 0
	}
	return false
}

// kind is 0 for a member that was not found.
func (m member) kind() hujson.Kind {
	if m.value.Value == nil {
		return 0
	}
	return m.value.Value.Kind()
}

// written is a text value before its variables are replaced, and empty for any other value.
func (m member) written() string {
	if literal, ok := m.value.Value.(hujson.Literal); ok && m.isText() {
		return literal.String()
	}
	return ""
}

// find returns the value at a path of folded keys. It never fails, so it can look into settings that may not be ours.
func (m member) find(path ...string) (member, bool) {
	if len(path) == 0 {
		return m, true
	}
	if object, ok := m.value.Value.(*hujson.Object); ok {
		for _, inner := range object.Members {
			if key := (member{value: inner.Name}).written(); fold(key) == path[0] && inner.Value.Value.Kind() != 'n' {
				return member{key, inner.Value}.find(path[1:]...)
			}
		}
	}
	return member{}, false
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

// members lists an object's members, leaving out those that are null.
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
	var members []member
	seen := map[string]bool{}
	for _, m := range object.Members {
		name := member{value: m.Name}
		key := name.written()
		if key == "//" {
			continue // The usual stand-in for a comment.
		}
		if seen[key] {
			f.failf(name, "%s has %q twice; remove or rename one", what, key)
		}
		seen[key] = true
		if m.Value.Value.Kind() != 'n' {
			members = append(members, member{key, m.Value})
		}
	}
	return members
}

// items lists an array's elements, each under the array's key.
func (f *configFile) items(of member) []member {
	array, ok := of.value.Value.(*hujson.Array)
	if !ok {
		f.failf(of, `%q must be a list, such as ["one", "two"]`, of.key)
		return nil
	}
	items := make([]member, len(array.Elements))
	for i, element := range array.Elements {
		items[i] = member{of.key, element}
	}
	return items
}

// literal reads text as it is written. A number or a boolean stands for its spelling.
func (f *configFile) literal(field member) string {
	literal, ok := field.value.Value.(hujson.Literal)
	if !ok || literal.Kind() == 'n' {
		f.failf(field, "%q must be text in double quotes", field.key)
		return ""
	}
	return literal.String()
}

func (f *configFile) boolean(field member) bool {
	if !field.isBool() {
		f.failf(field, "%q must be true or false, without quotes", field.key)
	}
	return field.kind() == 't'
}
