package mcp

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-envparse"

	"github.com/paddock/paddock/internal/textfile"
)

// serverEntry is a server as its file has it. It is read only if it is enabled,
// so that one which is not may lack its variables.
type serverEntry struct {
	member
	file   *configFile
	layout layout
}

// transportTypes maps the hosts' folded names for a transport to ours.
var transportTypes = map[string]string{
	"": "", "stdio": "stdio", "local": "stdio", "sse": "sse",
	"http": "http", "streamablehttp": "http", "streamable": "http", "httpstream": "http", "remote": "http",
}

func (e serverEntry) enabled() bool {
	for _, field := range e.file.members(e.member) {
		if key := fold(field.key); (key == "disabled" || key == "enabled") && e.file.boolean(field) == (key == "disabled") {
			return false
		}
	}
	return true
}

// server reads the entry. Hosts add keys of their own, so unknown ones are passed over.
func (e serverEntry) server() Server {
	f, s := e.file, Server{Name: e.key}
	fields := f.members(e.member)
	given := e.get("command")
	if given.isObject() { // Zed's older layout.
		fields = slices.DeleteFunc(fields, func(m member) bool { return m.key == given.key })
		for _, field := range f.members(given) {
			if field.key == "path" {
				field.key = "command"
			}
			fields = append(fields, field)
		}
	}
	vars := variables{file: f, opencode: e.layout == opencodeLayout || given.isList() && e.has("type")}
	// The environment comes first, since arguments may leave its variables to the server.
	s.Env = e.environment(fields, vars)
	vars.serverEnv = s.Env
	var command, args []member
	var transport, streamableURL string
	for _, field := range fields {
		switch key := fold(field.key); key {
		case "command":
			if command = []member{field}; field.isList() && vars.opencode {
				command = f.items(field)
			}
		case "args":
			args = f.items(field)
		case "env", "environment", "envfile", "enabled", "disabled": // Already read.
		case "cwd":
			s.Dir = expandHome(vars.expand(field))
		case "url", "serverurl":
			s.URL = strings.TrimSpace(vars.expand(field))
		case "httpurl":
			streamableURL = strings.TrimSpace(vars.expand(field))
		case "headers":
			s.Headers = vars.table(field)
		case "type", "transport":
			var known bool
			if transport, known = transportTypes[fold(vars.expand(field))]; !known {
				f.failf(field, "server %q: %q must be stdio, http or sse", s.Name, field.key)
			}
		default:
			f.readServerFilter(&s, field, key)
		}
	}
	if len(command) > 0 {
		s.Command, s.Args = e.commandLine(append(command, args...), vars)
	}
	if s.Command != "" && f.workspace != "" && !filepath.IsAbs(s.Dir) && e.startsInWorkspace(s) {
		s.Dir = filepath.Join(f.workspace, s.Dir)
	}
	// Gemini CLI prefers httpUrl, which is always streamable, to url.
	if streamableURL != "" && s.URL != "" && transport == "sse" {
		transport = "http"
	}
	s.URL = cmp.Or(streamableURL, s.URL)
	e.setTransport(&s, transport)
	return s
}

// startsInWorkspace tells an entry that was written for an editor, which starts servers in the workspace,
// from one written for Paddock's directory. The latter wins any doubt.
func (e serverEntry) startsInWorkspace(s Server) bool {
	if e.has("envfile") { // It is read from the workspace too.
		return true
	}
	if s.Dir != "" {
		return !exists(s.Dir)
	}
	paths := s.Args
	if filepath.Base(s.Command) != s.Command { // A bare name is looked up in PATH.
		paths = append([]string{s.Command}, paths...)
	}
	first := slices.IndexFunc(paths, func(path string) bool {
		return path != "" && !filepath.IsAbs(path) && (exists(path) || exists(filepath.Join(e.file.workspace, path)))
	})
	return first >= 0 && !exists(paths[first])
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (e serverEntry) setTransport(s *Server, transport string) {
	switch {
	case transport == "stdio" && s.Command == "":
		e.file.failf(e.member, `server %q has the type stdio, so it needs a "command"`, s.Name)
	case transport == "stdio":
		s.URL = ""
	case transport != "" && s.URL == "":
		e.file.failf(e.member, `server %q has an HTTP type, so it needs a "url"`, s.Name)
	case transport != "":
		s.Command, s.SSE = "", transport == "sse"
	}
	if err := s.validate(); err != nil {
		e.file.failf(e.member, "%v", err)
	}
}

// beforeScript matches a command line whose next word is a script, as after sh -c or perl -e.
var beforeScript = regexp.MustCompile(`(^|[/ ])((ba|da|z|k|a|fi)?sh( .*)? -[a-z]*c|` +
	`(python[\d.]*|node|perl|ruby|php|pwsh)( -\S+)* (-[a-z]*[cer]|--eval|-Command))$`)

// runsElsewhere matches the commands whose arguments may be paths on another machine, with another home folder.
var runsElsewhere = regexp.MustCompile(`(^|/)(ssh|docker|podman|kubectl|wsl)$`)

func (e serverEntry) commandLine(fields []member, vars variables) (command string, args []string) {
	var words []string
	for i, field := range fields {
		vars.script = beforeScript.MatchString(strings.Join(words, " ")) // There, $VAR is the script's own.
		word := vars.expand(field)
		if i == 0 || e.layout == vscodeLayout && !runsElsewhere.MatchString(words[0]) {
			word = expandHome(word)
		}
		words = append(words, word)
	}
	return words[0], append(args, words[1:]...)
}

// environment lays "env" over "envFile".
func (e serverEntry) environment(fields []member, vars variables) map[string]string {
	var env map[string]string
	if field := e.get("envfile"); field.found() {
		env = e.readEnvFile(field, vars.expand(field))
	}
	for _, field := range fields {
		// Outside opencode, "environment" may mean anything.
		if key := fold(field.key); key == "env" || key == "environment" && vars.opencode {
			if env == nil {
				env = map[string]string{}
			}
			maps.Copy(env, vars.table(field))
		}
	}
	return env
}

func (e serverEntry) readEnvFile(field member, path string) map[string]string {
	env, err := envparse.Parse(strings.NewReader(e.file.readNamed(field, e.file.workspace, path)))
	if syntax, ok := errors.AsType[*envparse.ParseError](err); ok { // Its own message may show part of a value.
		e.file.failf(field, "line %d of the file that %q names is not NAME=value; keep each value on one line, and close its quotes", syntax.Line, field.key)
	}
	return env
}

// readNamed returns the text of a file that field names. A relative path starts from folder.
func (f *configFile) readNamed(field member, folder, path string) string {
	if path = expandHome(path); !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	text, err := textfile.Load(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		f.failf(field, "%q names a file that cannot be read (%v); create it, or correct the path", field.key, failed.Err)
	} else if err != nil {
		f.failf(field, "%q names a file that is not text; save it as UTF-8", field.key)
	}
	return text
}
