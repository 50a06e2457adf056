package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/paddock/paddock/internal/textfile"
)

// Server says how to reach one MCP server: by Command or by URL.
type Server struct {
	// Name becomes the provider's name, or its alias where it is no identifier or is reserved.
	Name string

	// Command starts a server that speaks on its standard input and output.
	Command string
	Args    []string
	// Env is added to this process's environment, from which PADDOCK_* variables are left out.
	Env map[string]string
	// Dir is the server's working directory. Default: this process's.
	Dir string

	// URL is the endpoint of a streamable HTTP server.
	URL string
	// Headers go with every request to URL's host. [WithHeaders] adds more for one job.
	Headers map[string]string
	// SSE selects the older HTTP transport, with a separate event stream.
	SSE bool

	// IncludeTools, unless nil, lists the only tools that programs get.
	IncludeTools []string
	// ExcludeTools lists tools that programs do not get. Both lists take a tool's own name or its alias.
	ExcludeTools []string
}

// LoadConfig reads the mcpServers file that MCP hosts use. See [ParseConfig].
func LoadConfig(path string) ([]Server, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the MCP configuration: %w", err)
	}
	servers, err := ParseConfig(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return servers, nil
}

// ParseConfig returns the enabled servers of an mcpServers file, in its order.
// The file may hold comments and trailing commas. ${VAR} and ${VAR:-default}
// are replaced from the environment. Errors name the line and hold no value
// from the file, since values may be secrets.
func ParseConfig(data []byte) ([]Server, error) {
	decoded, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(decoded) == "" {
		return nil, errors.New("the file is empty; " + configShape)
	}
	// The parser wants line feeds, also after a comment on the last line.
	text := []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(decoded) + "\n")
	// Entries are copied out of READMEs, fence and all. Emptying its lines keeps the numbering.
	text = regexp.MustCompile("(?m)^[ \t]*(```+|~~~+)\\w*[ \t]*$").ReplaceAll(text, nil)
	root, err := hujson.Parse(text)
	if err != nil && bytes.Contains(text, []byte{0}) { // Editors do not show a NUL.
		return nil, fmt.Errorf("%w; the file holds a NUL, so if it is UTF-16 or UTF-32, save it as UTF-8", syntaxError(err))
	}
	if err != nil {
		return nil, syntaxError(err)
	}
	r := &configReader{text: text}
	servers := r.servers(root)
	if r.err != nil {
		return nil, r.err
	}
	return servers, nil
}

const configShape = `write it as {"mcpServers": {"NAME": {"command": "...", "args": [...]}}}`

// syntaxError drops the literal that the parser quotes.
func syntaxError(err error) error {
	message := strings.TrimPrefix(err.Error(), "hujson: ")
	if before, _, found := strings.Cut(message, "invalid literal"); found {
		message = before + `invalid value; text needs straight double quotes, and each backslash in it is written \\`
	}
	return fmt.Errorf("not valid JSON: %s", message)
}

// configReader walks the syntax tree and keeps the first error.
type configReader struct {
	text []byte
	err  error
}

func (r *configReader) failf(at hujson.Value, format string, args ...any) {
	if r.err == nil {
		line := 1 + bytes.Count(r.text[:at.StartOffset], []byte("\n"))
		r.err = fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
	}
}

type member struct {
	key   string
	value hujson.Value
}

// members lists an object's members, leaving out those that are null.
func (r *configReader) members(v hujson.Value, what string) []member {
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		r.failf(v, "%s must be an object in braces", what)
		return nil
	}
	var members []member
	seen := map[string]bool{}
	for _, m := range object.Members {
		name, _ := m.Name.Value.(hujson.Literal)
		key := name.String()
		if key == "//" {
			continue // The usual stand-in for a comment.
		}
		if seen[key] {
			r.failf(m.Name, "%s has %q twice; remove or rename one", what, key)
		}
		seen[key] = true
		if m.Value.Value.Kind() != 'n' {
			members = append(members, member{key, m.Value})
		}
	}
	return members
}

// fold lets mcpServers, mcp_servers and McpServers be one key.
func fold(key string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(strings.TrimSpace(key)))
}

func (r *configReader) servers(root hujson.Value) []Server {
	var servers []Server
	found := false
	for _, section := range r.members(root, "the file") {
		switch fold(section.key) {
		case "mcp": // Where an editor's settings file nests them.
			found = true
			servers = append(servers, r.servers(section.value)...)
		case "mcpservers", "servers":
			found = true
			for _, entry := range r.members(section.value, fmt.Sprintf("%q", section.key)) {
				if slices.ContainsFunc(servers, func(s Server) bool { return s.Name == entry.key }) {
					r.failf(entry.value, "two servers are named %q; rename one", entry.key)
				}
				if fields := r.members(entry.value, fmt.Sprintf("server %q", entry.key)); r.enabled(fields) {
					servers = append(servers, r.server(entry, fields))
				}
			}
		}
	}
	if !found {
		r.failf(root, `there is no "mcpServers" key; %s`, configShape)
	}
	return servers
}

func (r *configReader) enabled(fields []member) bool {
	for _, field := range fields {
		if key := fold(field.key); key == "disabled" || key == "enabled" {
			kind := field.value.Value.Kind()
			if kind != 't' && kind != 'f' {
				r.failf(field.value, "%q must be true or false, without quotes", field.key)
			}
			if (kind == 't') == (key == "disabled") {
				return false
			}
		}
	}
	return true
}

// server reads one entry. Hosts add keys of their own, so unknown ones are passed over.
func (r *configReader) server(entry member, fields []member) Server {
	s := Server{Name: entry.key}
	transport := ""
	for _, field := range fields {
		switch fold(field.key) {
		case "command":
			s.Command = r.scalar(field)
		case "args":
			s.Args = r.list(field)
		case "env":
			s.Env = r.table(field)
		case "cwd":
			s.Dir = r.scalar(field)
		case "url", "serverurl", "httpurl":
			s.URL = strings.TrimSpace(r.scalar(field))
		case "headers":
			s.Headers = r.table(field)
		case "includetools":
			s.IncludeTools = r.list(field)
		case "excludetools", "disabledtools":
			s.ExcludeTools = append(s.ExcludeTools, r.list(field)...)
		case "type", "transport":
			transport = fold(r.scalar(field))
			if !slices.Contains([]string{"", "stdio", "http", "streamablehttp", "sse"}, transport) {
				r.failf(field.value, "server %q: %q must be stdio, http or sse", s.Name, field.key)
			}
		case "envfile":
			r.failf(field.value, `server %q: "envFile" is not supported; list the variables under "env", as "${NAME}"`, s.Name)
		}
	}
	switch {
	case transport == "stdio" && s.Command == "":
		r.failf(entry.value, `server %q has the type stdio, so it needs a "command"`, s.Name)
	case transport == "stdio":
		s.URL = ""
	case transport != "" && s.URL == "":
		r.failf(entry.value, `server %q has an HTTP type, so it needs a "url"`, s.Name)
	case transport != "":
		s.Command, s.SSE = "", transport == "sse"
	}
	if err := s.validate(); err != nil {
		r.failf(entry.value, "%v", err)
	}
	return s
}

func (r *configReader) list(field member) []string {
	array, ok := field.value.Value.(*hujson.Array)
	if !ok {
		r.failf(field.value, `%q must be a list, such as ["one", "two"]`, field.key)
		return nil
	}
	items := make([]string, len(array.Elements))
	for i, element := range array.Elements {
		items[i] = r.scalar(member{fmt.Sprintf("%s[%d]", field.key, i), element})
	}
	return items
}

func (r *configReader) table(field member) map[string]string {
	table := map[string]string{}
	for _, m := range r.members(field.value, fmt.Sprintf("%q", field.key)) {
		table[m.key] = r.scalar(m)
	}
	return table
}

// scalar reads text. A number or a boolean stands for the way it is written.
func (r *configReader) scalar(field member) string {
	literal, ok := field.value.Value.(hujson.Literal)
	if !ok || literal.Kind() == 'n' {
		r.failf(field.value, "%q must be text in double quotes", field.key)
		return ""
	}
	if literal.Kind() != '"' {
		return string(literal)
	}
	variable := regexp.MustCompile(`\$?\$\{(env:|input:)?([A-Za-z_][\w-]*)(:-[^}]*)?\}`)
	return variable.ReplaceAllStringFunc(literal.String(), func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		parts := variable.FindStringSubmatch(reference)
		source, name, fallback := parts[1], parts[2], parts[3]
		value, set := os.LookupEnv(name)
		switch {
		case source == "input:":
			r.failf(field.value, "%q uses ${input:%s}, which only an editor can ask for; use an environment variable, as ${NAME}", field.key, name)
		case value == "" && fallback != "":
			return fallback[len(":-"):]
		case !set:
			r.failf(field.value, "%q uses ${%s}, which is not set; export it, or give a default as ${%[2]s:-value}", field.key, name)
		}
		return value
	})
}
