package mcp

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// variables replaces the references in one entry's values. What a reference gives is never read again.
type variables struct {
	file *configFile
	// opencode turns on {env:VAR} and {file:PATH}. Elsewhere they are plain text.
	opencode bool
	// script turns off $VAR.
	script bool
	// optional leaves a reference that has no value as it is written.
	optional bool
	// serverEnv is what the entry adds to its server's environment.
	serverEnv map[string]string
}

var (
	variableReference = regexp.MustCompile(`\$?\$\{(env:)?[^{}:]*(:-[^}]*|:[^{}]*)?\}|\$?\$_*[A-Za-z]\w*`)
	opencodeReference = regexp.MustCompile(variableReference.String() + `|\{(env|file):[^{}]+\}`)
	bracedVariable    = regexp.MustCompile(`^\$\{(env:)?([A-Za-z_][\w-]*|/)(:-[^}]*)?\}$`)
	editorVariable    = regexp.MustCompile(`^\$\{(command|config|workspaceFolder):[^-]`)
	notInVariableName = regexp.MustCompile(`\W`)
)

func (v variables) table(field member) map[string]string {
	table := map[string]string{}
	for _, m := range v.file.members(field) {
		table[m.key] = v.expand(m)
	}
	return table
}

func (v variables) expand(field member) string {
	references := variableReference
	if v.opencode {
		references = opencodeReference
	}
	return references.ReplaceAllStringFunc(v.file.literal(field), func(reference string) string {
		_, argument, _ := strings.Cut(strings.TrimSuffix(reference, "}"), ":")
		switch {
		case strings.HasPrefix(reference, "$${"):
			return v.escaped(reference)
		case strings.HasPrefix(reference, "${input:"):
			return v.input(field, argument)
		case strings.HasPrefix(reference, "${"):
			return v.braced(field, reference)
		case strings.HasPrefix(reference, "$"):
			return v.bare(reference)
		case strings.HasPrefix(reference, "{env:"):
			return v.orEmpty(field, argument)
		}
		return strings.TrimSpace(v.file.readNamed(field, filepath.Dir(v.file.path), argument))
	})
}

// escaped drops the first $ of $${VAR}. Before anything that is no reference, both stay.
func (v variables) escaped(reference string) string {
	if bracedVariable.MatchString(reference[1:]) || strings.HasPrefix(reference, "$${input:") {
		return reference[1:]
	}
	return reference
}

// bare replaces $VAR only where it is set, since passwords and patterns hold dollar signs too.
func (v variables) bare(reference string) string {
	value, set := os.LookupEnv(strings.TrimLeft(reference, "$"))
	switch {
	case !set || v.script:
		return reference
	case strings.HasPrefix(reference, "$$"):
		return reference[1:]
	}
	return value
}

func (v variables) braced(field member, reference string) string {
	parts := bracedVariable.FindStringSubmatch(reference)
	if parts == nil {
		if kind := editorVariable.FindStringSubmatch(reference); kind != nil && !v.optional {
			v.file.warnf(field, "%q uses ${%s:...}, which only an editor knows, so it stays as written; put the value in its place", field.key, kind[1])
		}
		return reference
	}
	prefixed, name, fallback := parts[1] != "", parts[2], parts[3]
	value, set := os.LookupEnv(name)
	if !set && !prefixed && fallback == "" {
		value, set = v.file.predefined()[name]
	}
	_, serverHasIt := v.serverEnv[name]
	switch {
	case value == "" && fallback != "":
		return fallback[len(":-"):]
	case set:
	case v.optional:
		return reference
	case prefixed:
		return v.orEmpty(field, name)
	case serverHasIt: // Launchers such as mcp-remote replace it themselves, which keeps a token off the command line.
		return reference
	default:
		v.file.failf(field, "%q uses ${%s}, which is not set; export it, or give a default as ${%[2]s:-value}", field.key, name)
	}
	return value
}

// orEmpty reads a variable that the hosts take to be empty where it is not set.
func (v variables) orEmpty(field member, name string) string {
	value, set := os.LookupEnv(name)
	if !set {
		v.file.warnf(field, "%q uses the variable %s, which is not set, so it is empty; export it", field.key, quoteName(name))
	}
	return value
}

// input gives what VS Code would ask the person for.
func (v variables) input(field member, id string) string {
	name := "PADDOCK_MCP_INPUT_" + strings.ToUpper(notInVariableName.ReplaceAllString(id, "_"))
	if value, set := os.LookupEnv(name); set {
		return value
	}
	var fallback member
	for _, input := range append(v.file.root.get("inputs").elements(), v.file.root.get("mcp").get("inputs").elements()...) {
		if input.get("id").written() == id {
			fallback = input.get("default")
		}
	}
	switch {
	case !fallback.found() && v.optional:
		return "${input:" + id + "}"
	case !fallback.found():
		v.file.failf(field, `%q uses the input %q, which only an editor can ask for; export %s, or give it a "default" under "inputs"`, field.key, id, name)
	case strings.Contains(fallback.written(), "${input:"): // It might never end.
		v.file.failf(fallback, "the default of the input %q uses an input itself; write its value out", id)
	default:
		return v.expand(fallback)
	}
	return ""
}

// predefined holds the variables that hosts set themselves.
func (f *configFile) predefined() map[string]string {
	workspace, folder := cmp.Or(f.workspace, absolute(".")), absolute(filepath.Dir(f.path))
	known := map[string]string{
		"workspaceFolder": workspace, "workspaceRoot": workspace, "workspacePath": workspace, "cwd": workspace, "CLAUDE_PROJECT_DIR": workspace,
		"workspaceFolderBasename": filepath.Base(workspace),
		"extensionPath":           folder, "CLAUDE_PLUGIN_ROOT": folder,
		"pathSeparator": string(filepath.Separator), "/": string(filepath.Separator),
	}
	if home, err := os.UserHomeDir(); err == nil {
		known["userHome"] = home
	}
	return known
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}
