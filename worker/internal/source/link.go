package source

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// A node is the program, or a module that it may come to import.
type node struct {
	unit
	key   string // in the request's modules
	needs []int  // for each request, the node that it resolves to, or -1 where only the runtime can tell
	err   *Error // why it cannot load
	// wanted says that something takes what it exports.
	wanted bool
}

type linker struct {
	modules moduleMap
	compile compiler
	nodes   []*node // the program first
	indexes map[string]int
}

// link joins the program and its modules into a call of js/modules.js. A broken module
// fails the program at once if static imports lead to it, and else the import() that does.
func link(program unit, texts map[string]string, compile compiler) (text, *Error) {
	modules, err := newModuleMap(texts)
	if err != nil {
		return text{}, err
	}
	l := linker{modules: modules, compile: compile, nodes: []*node{{unit: program}}, indexes: map[string]int{}}
	for i := 0; i < len(l.nodes); i++ { // the list grows
		l.follow(l.nodes[i])
	}
	l.keepImportsLive()
	for _, n := range l.reachable(0) {
		if n.err != nil {
			return text{}, n.err
		}
	}
	return l.script(), nil
}

func (l *linker) follow(n *node) {
	include := func(specifier string, wanted bool) int {
		if key, ok := l.modules.resolve(join("", n.key), specifier); ok {
			return l.include(key, wanted)
		}
		return -1
	}
	for _, req := range n.requests {
		n.needs = append(n.needs, include(req.specifier, req.star || len(req.bindings) > 0))
	}
	for _, req := range n.dynamic {
		include(req.specifier, req.wanted)
	}
	if n.computed {
		for _, key := range l.modules.keys {
			l.include(key, true)
		}
	}
}

func (l *linker) include(key string, wanted bool) int {
	index, ok := l.indexes[key]
	if !ok {
		index, l.indexes[key] = len(l.nodes), len(l.nodes)
		n := &node{key: key}
		n.unit, n.err = l.translate(key)
		l.nodes = append(l.nodes, n)
	}
	l.nodes[index].wanted = l.nodes[index].wanted || wanted
	return index
}

func (l *linker) translate(key string) (unit, *Error) {
	code, err := decode(key, l.modules.texts[key])
	if err != nil {
		return unit{}, err
	}
	extension, start := strings.ToLower(path.Ext(key)), strings.TrimSpace(code.code)
	if extension == ".json" || (strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")) && json.Valid([]byte(start)) {
		return jsonModule(code)
	}
	return moduleTranslator(extension, l.compile).translate(code)
}

// jsonModule leaves the text to JSON.parse, since "__proto__" means something else in a literal.
func jsonModule(t text) (unit, *Error) {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(t.code), new(json.RawMessage))); ok {
		return unit{}, t.syntaxError(max(0, int(syntax.Offset)-1), "invalid JSON: "+syntax.Error())
	}
	return unit{kind: jsonKind, function: t.apply([]edit{{0, len(t.code), "()=>" + literal(t.code)}})}, nil
}

// reachable lists the node at index and all that static imports lead to from it.
func (l *linker) reachable(index int) []*node {
	found, seen := []*node{l.nodes[index]}, map[int]bool{index: true, -1: true}
	for i := 0; i < len(found); i++ {
		for _, next := range found[i].needs {
			if !seen[next] {
				seen[next] = true
				found = append(found, l.nodes[next])
			}
		}
	}
	return found
}

// keepImportsLive translates again what imports a variable that may change, or that a cycle may not have
// initialised yet. Any other import is a plain constant, which is cheaper to compile and to use.
func (l *linker) keepImportsLive() {
	// A node is settled if it assigns no export, and all that it imports is settled. No cycle ever is.
	settled := map[int]bool{-1: true}
	isUnsettled := func(index int) bool { return !settled[index] }
	for grew := true; grew; {
		grew = false
		for i, n := range slices.Backward(l.nodes) {
			if !settled[i] && !slices.ContainsFunc(n.needs, isUnsettled) && !slices.ContainsFunc(n.exports, func(e export) bool { return e.Assigned }) {
				settled[i], grew = true, true
			}
		}
	}
	for _, n := range l.nodes {
		live := map[string]string{}
		for i, req := range n.requests {
			for _, b := range req.bindings {
				if n.hasVariable(b) && b.Name != nil && !settled[n.needs[i]] {
					live[b.Local] = importsName + "." + b.Local
				}
			}
		}
		if len(live) > 0 && n.kind != sessionKind {
			n.err = n.wrap("", live)
		}
	}
}

// description is the Description of js/modules.js.
type description struct {
	Kind      unitKind  `json:"kind"`
	Path      string    `json:"path"`
	Spellings []string  `json:"spellings"`
	Digest    string    `json:"digest"`
	Requests  []any     `json:"requests"`
	Stars     []int     `json:"stars"`
	Imports   []binding `json:"imports"`
	Exports   []export  `json:"exports"`
}

// describe also gives the offset of each request, and then of each import.
func (l *linker) describe(n *node) (description, []int) {
	d := description{
		Kind: n.kind, Path: join("", n.key), Spellings: append([]string{}, l.modules.spellings[n.key]...),
		Requests: []any{}, Stars: []int{}, Imports: []binding{}, Exports: append([]export{}, n.exports...),
	}
	switch {
	case n.err != nil:
		return description{commonKind, d.Path, d.Spellings, "broken", d.Requests, d.Stars, d.Imports, nil}, nil
	case n.kind == commonKind && n.testsForCommonJS && !n.wanted:
		d.Kind = scriptKind
	}
	if l.nodes[0].kind == sessionKind && n.key != "" {
		d.Digest = fmt.Sprintf("%s %x", d.Kind, sha256.Sum256([]byte(l.modules.texts[n.key])))
	}
	var requests, imports []int
	for i, req := range n.requests {
		optional := n.typed && n.kind == sessionKind && len(req.bindings) > 0 && !slices.ContainsFunc(req.bindings, func(b binding) bool { return b.used })
		d.Requests, requests = append(d.Requests, map[string]any{"specifier": req.specifier, "optional": optional}), append(requests, req.offset)
		if req.star {
			d.Stars = append(d.Stars, i)
		}
		for _, b := range req.bindings {
			b.Request, b.Checked = i, b.used || n.kind == sessionKind && !n.typed
			d.Imports, imports = append(d.Imports, b), append(imports, b.offset)
		}
	}
	return d, append(requests, imports...)
}

func (l *linker) script() text {
	var b builder
	// V8 compiles a function in parentheses at once, where it would parse an arrow function twice.
	b.write("(function(", generatedPrefix, "link){return ", generatedPrefix, "link(", literal(listNames(l.modules.keys)), ",[")
	for _, n := range l.nodes {
		d, places := l.describe(n)
		b.write("\n[", literal(d), ",")
		if err := n.err; err != nil {
			b.write("()=>{")
			b.add(text{
				"throw new globalThis.SyntaxError(" + literal(err.Message) + ")",
				func(int) (Position, bool) { return err.Position, err.Line > 0 },
			})
			b.write("}")
		} else if l.nodes[0].kind == sessionKind && n.key != "" {
			// A module goes on seeing the globals that the session's variables hide.
			b.add(enclose("(function(){with(this)return ", n.function, "})()"))
		} else {
			b.add(n.function)
		}
		b.write(",[")
		for _, offset := range places {
			b.writeFor(n.scan.text, offset, "f=>f(),")
		}
		b.write("]],")
	}
	b.write("])})")
	return b.text()
}

// literal writes strings, numbers, and lists and structs of them as JavaScript.
func literal(value any) string {
	code, err := json.Marshal(value)
	if err != nil {
		panic(err) // only other types can fail
	}
	return string(code)
}

// list is literal for names, of which there may be none.
func list(names []string) string { return literal(append([]string{}, names...)) }
