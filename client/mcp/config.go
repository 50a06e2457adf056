package mcp

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	// ExcludeTools lists tools that programs do not get, even if IncludeTools has them. Both lists take
	// a tool's own name, its alias, or a qualified name such as mcp__server__tool, and globs of these.
	ExcludeTools []string

	// rules are the filters of the server's file that the two lists cannot express.
	rules []toolRule
	// labels holds what a warning calls those entries of the two lists that came from variables, which may be secrets.
	labels map[string]string
}

// ReadConfig returns the servers that MCP hosts' files enable, in their order. The
// filters at the top of any file apply to the servers of all, so one file may hold
// only filters. A Server carries its tool filters, not all of them in exported
// fields: copy it whole.
//
// The warnings are sentences for a person, such as that a filter names no server.
// Errors and warnings name the line, and quote no value that may be a secret.
func ReadConfig(paths ...string) (servers []Server, warnings []string, err error) {
	var set configSet
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, nil, fmt.Errorf("reading the MCP configuration: %w", err)
		}
		set.add(path, data)
	}
	return set.resolve()
}

// LoadConfig is [ReadConfig] for one file, without the warnings.
func LoadConfig(path string) ([]Server, error) {
	servers, _, err := ReadConfig(path)
	return servers, err
}

// ParseConfig is [LoadConfig] for the contents of a file in the working directory.
// The file may hold comments and trailing commas. Variables such as ${VAR} and
// ${VAR:-default} are replaced from the environment.
func ParseConfig(data []byte) ([]Server, error) {
	var set configSet
	set.add("", data)
	servers, _, err := set.resolve()
	return servers, err
}

// configSet gathers what the files say, and keeps the first error.
type configSet struct {
	files       []*configFile
	entries     []serverEntry
	serverLists []serverList
	rules       []toolRule
	warnings    []string
	err         error
}

// configFile reads one file into its set.
type configFile struct {
	*configSet
	path string // Empty for ParseConfig.
	text []byte
	root member
	// workspace is the project that the file belongs to, and empty for the working directory.
	workspace string

	hasServers, hasFilters bool
}

func (c *configSet) add(path string, data []byte) {
	f := &configFile{configSet: c, path: path, workspace: workspaceOf(path)}
	if c.err == nil && f.parse(data) {
		c.files = append(c.files, f)
		f.readSection(f.root, "")
	}
}

// workspaceOf gives X for a file in X/.vscode or X/.cursor. In the home folder, such a file serves every project.
func workspaceOf(path string) string {
	folder := filepath.Dir(absolute(path))
	home, _ := os.UserHomeDir()
	project, name := filepath.Dir(folder), filepath.Base(folder)
	if path == "" || name != ".vscode" && name != ".cursor" || project == filepath.Clean(home) {
		return ""
	}
	return project
}

func (c *configSet) resolve() ([]Server, []string, error) {
	c.checkLayouts()
	var servers []Server
	origins := map[string]*configFile{}
	for _, entry := range c.entries {
		server, ok := c.admit(entry)
		switch origin := origins[entry.key]; {
		case !ok:
			continue
		case origin == entry.file:
			entry.file.failf(entry.member, "two servers are named %q; rename one", entry.key)
		case origin != nil:
			entry.file.failf(entry.member, "an earlier --mcp file also has a server named %q; rename one", entry.key)
		}
		origins[entry.key] = entry.file
		servers = append(servers, server)
	}
	if c.err != nil {
		return nil, nil, c.err
	}
	c.warnOfUnknownServers()
	c.shareRules(servers)
	return servers, c.warnings, nil
}

// checkLayouts refuses a file that gives neither servers nor filters for another's.
func (c *configSet) checkLayouts() {
	anyServers := slices.ContainsFunc(c.files, func(f *configFile) bool { return f.hasServers })
	for _, f := range c.files {
		switch {
		case f.hasServers, f.hasFilters && anyServers:
		case f.root.has("projects"):
			f.failf(f.root, `there is no "mcpServers" key, at the top or under "projects" for the working directory; run Paddock in the project's folder`)
		default:
			f.failf(f.root, `there is no "mcpServers" key; %s`, configShape)
		}
	}
}
