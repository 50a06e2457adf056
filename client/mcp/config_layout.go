package mcp

import (
	"os"
	"path/filepath"
	"slices"
)

// layout is the way that a host lists its servers, where that changes how an entry is read.
type layout int

const (
	commonLayout   layout = iota // "mcpServers"
	vscodeLayout                 // "servers"
	opencodeLayout               // directly under "mcp"
	zedLayout                    // "context_servers"
)

// serverSections holds the folded paths of the objects that list servers.
var serverSections = map[string]layout{
	"mcpservers":     commonLayout,
	"mcp.mcpservers": commonLayout,
	"servers":        vscodeLayout,
	"mcp.servers":    vscodeLayout,
	"contextservers": zedLayout,
}

// readSection reads the file's top, or the "mcp" object in it, whose prefix is "mcp.".
func (f *configFile) readSection(section member, prefix string) {
	// opencode puts its servers directly under "mcp". Beside a list of servers, the other keys are settings.
	direct := prefix != "" && !section.has("servers", "mcpservers")
	for _, m := range f.members(section) {
		path := prefix + fold(m.key)
		layout, listsServers := serverSections[path]
		switch {
		case layout == zedLayout && section.has("mcpservers", "servers", "mcp"):
			f.warnf(m, "%q is passed over, since the file has another list of servers; move its servers there", m.key)
		case listsServers:
			f.readServers(m, layout)
		case direct && isServer(m):
			f.hasServers = true
			f.entries = append(f.entries, serverEntry{m, f, opencodeLayout})
		case direct && m.has("enabled") && topFilterKeys[path] == 0:
			// opencode switches a server from another file in this way.
			if m.get("enabled").isFalse() {
				f.hasFilters = true
				f.serverLists = append(f.serverLists, serverList{file: f, deny: true, patterns: []*serverPattern{{at: m, name: m.key}}})
			}
		case fold(m.key) == "mcp":
			f.readSection(m, "mcp.")
		case path == "inputs", path == "mcp.inputs": // Read where they are used.
		case path == "projects", m.isObject() && slices.Contains(agentKeys, path): // Read below.
		default:
			f.readFilter(m, path)
		}
	}
	if prefix == "" {
		f.readProject()
		f.readSwitches()
	}
}

// isServer tells a server from a setting, which may stand side by side under "mcp".
func isServer(m member) bool {
	return slices.ContainsFunc([]string{"command", "url", "type"}, func(key string) bool {
		return m.has(key) && effectOf(m.get(key)) == 0 // Or else it is a switch for a tool of that name.
	})
}

func (f *configFile) readServers(section member, layout layout) {
	f.hasServers = true
	for _, m := range f.members(section) {
		f.entries = append(f.entries, serverEntry{m, f, layout})
	}
}

// readProject reads what ~/.claude.json holds for the project in the working directory.
func (f *configFile) readProject() {
	all := f.root.get("projects").fields()
	for _, folder := range projectFolders() {
		i := slices.IndexFunc(all, func(project member) bool { return project.isObject() && sameFolder(project.key, folder) })
		if i < 0 {
			continue
		}
		for _, m := range all[i].fields() {
			switch key := fold(m.key); key {
			case "mcpservers": // The project's servers replace the user's of the same name.
				own := f.members(m)
				f.entries = slices.DeleteFunc(f.entries, func(e serverEntry) bool {
					return e.file == f && slices.ContainsFunc(own, func(server member) bool { return server.key == e.key })
				})
				f.readServers(m, commonLayout)
			case "allowedtools", "enabledmcpservers", "enabledmcpjsonservers": // Records of what the person has approved.
			default:
				f.readFilter(m, key)
			}
		}
		return
	}
}

// projectFolders gives the working directory, and then the root of its Git repository.
func projectFolders() []string {
	for folder := absolute("."); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if exists(filepath.Join(folder, ".git")) {
			return []string{".", folder}
		}
	}
	return []string{"."}
}

func sameFolder(project, folder string) bool {
	a, errA := os.Stat(project)
	b, errB := os.Stat(folder)
	return filepath.IsAbs(project) && errA == nil && errB == nil && os.SameFile(a, b)
}

// absolute keeps the path as it is if the working directory is gone.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
