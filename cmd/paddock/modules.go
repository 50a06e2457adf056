package main

import (
	"strings"

	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
	"github.com/paddock/paddock/internal/textfile"
)

// moduleFlags name the files that a program can import.
type moduleFlags struct {
	Module []string `sep:"none" placeholder:"NAME=FILE" help:"A module that the program can import as NAME. May be repeated."`
}

func (f moduleFlags) load() (map[string]terminal.Source, error) {
	sources := map[string]terminal.Source{}
	for _, module := range f.Module {
		// The last sign, because a URL as a name may hold others.
		at := strings.LastIndex(module, "=")
		if at <= 0 || at == len(module)-1 {
			return nil, usagef("--module %q is not NAME=FILE; write, for example, --module stats.js=lib/stats.js", module)
		}
		name, path := module[:at], module[at+1:]
		if _, taken := sources[name]; taken {
			return nil, usagef("--module gives %q twice; keep one", name)
		}
		text, err := textfile.Load(path)
		if err != nil {
			return nil, usagef("module %q: %w", name, err)
		}
		sources[name] = terminal.Source{Name: path, Text: text}
	}
	return sources, nil
}

// moduleTexts leaves out the program, whose name is "".
func moduleTexts(sources map[string]terminal.Source) map[string]string {
	texts := map[string]string{}
	for name, source := range sources {
		if name != "" {
			texts[name] = source.Text
		}
	}
	return texts
}
