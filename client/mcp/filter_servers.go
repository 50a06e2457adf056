package mcp

import (
	"slices"
	"strings"
)

// serverList allows only the servers that it matches, or denies them.
type serverList struct {
	file     *configFile
	deny     bool
	patterns []*serverPattern
}

// serverPattern matches a server by one of its name, its exact command line and its URL.
type serverPattern struct {
	at      member
	name    string
	command []string
	url     string
	matched bool
}

func (f *configFile) readServerList(m member, kind filterKind) {
	list := serverList{file: f, deny: kind == deniesServers}
	for _, item := range f.items(m) {
		list.patterns = append(list.patterns, f.serverPattern(item))
	}
	if len(list.patterns) == 0 && kind == allowsServers {
		f.warnf(m, "%q is empty, so every server is left out; remove it, or name the servers", m.key)
	}
	if len(list.patterns) > 0 || kind == allowsServers {
		f.serverLists = append(f.serverLists, list)
	}
}

func (f *configFile) serverPattern(item member) *serverPattern {
	if !item.isObject() {
		return &serverPattern{at: item, name: f.namePattern(item, false)}
	}
	p, vars := &serverPattern{at: item}, variables{file: f, script: true, optional: true}
	fields := f.members(item)
	for _, field := range fields {
		switch fold(field.key) {
		case "servername":
			p.at.value, p.name = field.value, f.namePattern(field, false)
		case "serverurl":
			p.url = vars.expand(field)
		case "servercommand":
			for _, word := range f.items(field) {
				p.command = append(p.command, vars.expand(word))
			}
		}
	}
	if len(fields) != 1 || p.name == "" && p.url == "" && p.command == nil {
		f.failf(item, `each entry of %q must be a name, or have one of "serverName", "serverCommand" and "serverUrl"`, item.key)
	}
	return p
}

// urlLiterals leaves * as the only wildcard in a URL.
var urlLiterals = strings.NewReplacer(`[`, `\[`, `?`, `\?`, `\`, `\\`)

func (p *serverPattern) matches(s Server) bool {
	switch {
	case p.command != nil:
		return slices.Equal(p.command, append([]string{s.Command}, s.Args...))
	case p.url != "":
		pattern, url := strings.ToLower(urlLiterals.Replace(p.url)), strings.ToLower(s.URL)
		return url != "" && (matchGlob(pattern, url) || matchGlob(pattern, url+"/"))
	}
	return slices.ContainsFunc(serverSpellings(s.Name), func(name string) bool { return matchGlob(p.name, name) })
}

func (p *serverPattern) byName() bool { return p.command == nil && p.url == "" }

// admits follows Claude Code: where an allow list has commands, a name does not admit
// a stdio server, and where it has URLs, a name does not admit an HTTP one.
func (l serverList) admits(s Server) bool {
	byAddress := !l.deny && slices.ContainsFunc(l.patterns, func(p *serverPattern) bool {
		return p.command != nil && s.Command != "" || p.url != "" && s.URL != ""
	})
	listed := false
	for _, p := range l.patterns {
		if p.matches(s) {
			p.matched = true
			listed = listed || !byAddress || !p.byName()
		}
	}
	return listed != l.deny
}

// admit reads an entry, unless it is switched off or a list leaves it out.
func (c *configSet) admit(e serverEntry) (Server, bool) {
	// Names decide first, so that a server which they leave out is not read.
	admitted := e.enabled()
	for _, list := range c.serverLists {
		decides := list.deny || !slices.ContainsFunc(list.patterns, func(p *serverPattern) bool { return !p.byName() })
		admitted = (list.admits(Server{Name: e.key}) || !decides) && admitted
	}
	if !admitted {
		return Server{}, false
	}
	if e.layout == zedLayout && !e.has("command", "url") {
		e.file.warnf(e.member, `server %q is left out, since only a Zed extension can start it; give it a "command" or a "url"`, e.key)
		return Server{}, false
	}
	server := e.server()
	for _, list := range c.serverLists {
		admitted = list.admits(server) && admitted
	}
	return server, admitted
}

func (c *configSet) warnOfUnknownServers() {
	for _, list := range c.serverLists {
		for _, p := range list.patterns {
			switch {
			case p.matched:
			case p.at.isText():
				list.file.warnf(p.at, "%s in %q matches no server; check its spelling", quoteName(p.at.written()), p.at.key)
			default: // A URL or a command line may hold a secret.
				list.file.warnf(p.at, "the entry for %q matches no server; check its spelling", p.at.key)
			}
		}
	}
}
