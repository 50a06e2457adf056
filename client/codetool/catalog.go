package codetool

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/nearest"
	"github.com/paddock/paddock/client/typescript"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

const (
	// maxDescribed bounds the names in one call of describe.
	maxDescribed = 100
	maxSummary   = 160
	maxOverview  = 8 << 10
)

const describeDescription = "Gives the TypeScript declarations of tools that a program passed to execute can call: " +
	"what each does, takes and returns. Use search to find their names."

type describeInput struct {
	Names []string `json:"names" jsonschema:"Tools, each as provider.tool. A provider's name alone means all of its tools."`
}

// catalog is every tool of the providers, indexed for discovery.
type catalog struct {
	providers []client.Provider
	entries   []entry
	// byName leads to entries from each way to name them: a provider, or a tool with or without its provider.
	byName map[string][]int
	// postings leads from a word to the entries that have it.
	postings map[string][]posting
}

type entry struct {
	provider int
	tool     client.Tool
	// path is how a program calls the tool.
	path string
}

func newCatalog(providers []client.Provider) *catalog {
	c := &catalog{providers: providers, byName: map[string][]int{}, postings: map[string][]posting{}}
	for i, p := range providers {
		for _, tool := range p.Tools {
			alias := protocol.Alias(tool.Name)
			names := []string{p.Name, alias, tool.Name, p.Name + "." + alias, p.Name + "." + tool.Name}
			slices.Sort(names)
			for _, name := range slices.Compact(names) {
				c.byName[name] = append(c.byName[name], len(c.entries))
			}
			c.entries = append(c.entries, entry{i, tool, p.Name + "." + alias})
			c.index(len(c.entries) - 1)
		}
	}
	return c
}

// overview stands in for declarations that are too long for a prompt.
func (c *catalog) overview() string {
	var list strings.Builder
	for _, p := range c.providers {
		fmt.Fprintf(&list, "- %s (%s)%s\n", p.Name, plural(len(p.Tools), "tool"), summary(p.Description))
	}
	return "The providers are:\n\n" + cutEnd(list.String(), maxOverview)
}

// summary is the start of a description, as the end of a line in a list.
func summary(description string) string {
	paragraph, _, _ := strings.Cut(strings.TrimSpace(description), "\n\n")
	if paragraph == "" {
		return ""
	}
	return ": " + format.Clip(printable(strings.Join(strings.Fields(paragraph), " ")), maxSummary)
}

func (c *catalog) describe(names []string, budget int) Outcome {
	if len(names) == 0 || len(names) > maxDescribed {
		return failure(fmt.Sprintf("Give 1 to %d names, each as provider.tool; search finds them.", maxDescribed))
	}
	var chosen []int
	var remarks, others []string
	wanted := make([]bool, len(c.providers))
	for _, name := range names {
		name = strings.TrimSuffix(strings.TrimSpace(name), "()")
		chosen = append(chosen, c.byName[name]...)
		if i := slices.IndexFunc(c.providers, func(p client.Provider) bool { return p.Name == name }); i >= 0 {
			wanted[i] = wanted[i] || len(c.providers[i].Tools) == 0
		} else if c.byName[name] == nil {
			others = append(others, name)
		}
	}
	slices.Sort(chosen)
	chosen = slices.Compact(chosen)
	if fitting := c.fitting(chosen, budget); fitting < len(chosen) {
		var paths []string
		for _, e := range chosen[fitting:] {
			paths = append(paths, c.entries[e].path)
		}
		remarks = append(remarks, fmt.Sprintf("[cut: %s more, to be described by name: %s]",
			plural(len(paths), "tool"), format.Clip(strings.Join(paths, ", "), budget/8)))
		chosen = chosen[:fitting]
	}
	var subset []client.Provider
	for i, p := range c.providers {
		p.Tools = nil
		for _, e := range chosen {
			if c.entries[e].provider == i {
				p.Tools = append(p.Tools, c.entries[e].tool)
			}
		}
		if wanted[i] || p.Tools != nil {
			subset = append(subset, p)
		}
	}
	text, err := typescript.Declarations(subset...)
	if err != nil {
		return Outcome{Text: err.Error(), Err: err}
	}
	declared := splitDeclarations(text)
	var types []string
	for _, name := range others {
		if name != "" && declared[name] != "" {
			types = append(types, name)
		} else {
			remarks = append(remarks, c.unknown(name))
		}
	}
	if subset == nil {
		return failure(strings.Join(remarks, "\n"))
	}
	if len(text) > budget {
		var left []string
		if text, left = declared.nearest(types, budget-budget/4); left != nil {
			remarks = append(remarks, fmt.Sprintf("[cut: %s. To see some, give describe their names together with this tool's: %s]",
				plural(len(left), "type"), format.Clip(strings.Join(left, ", "), budget/8)))
		}
	}
	for _, remark := range remarks {
		text += "// " + remark + "\n"
	}
	return Outcome{Text: text}
}

// fitting counts how many of the entries can be declared within most of a budget.
// The first counts whatever its size, since its farthest types can be left out.
func (c *catalog) fitting(entries []int, budget int) int {
	remaining := budget - budget/4
	for count, i := range entries {
		e := c.entries[i]
		text, err := typescript.Declarations(client.Provider{Name: c.providers[e.provider].Name, Tools: []client.Tool{e.tool}})
		if remaining -= len(text); err != nil || remaining < 0 {
			return max(count, 1)
		}
	}
	return len(entries)
}

// declarations has each named type's text, with its comment, and that of the providers under "".
type declarations map[string]string

var (
	declarationStart = regexp.MustCompile(`(?m)^(?:/\*\*(?s:.*?)\*/\n)?(?:type (\S+) =|declare const )`)
	identifier       = regexp.MustCompile(`[\pL\pM\pN_$]+`)
)

func splitDeclarations(text string) declarations {
	d, end := declarations{}, len(text)
	for _, at := range slices.Backward(declarationStart.FindAllStringSubmatchIndex(text, -1)) {
		name := text[max(at[2], 0):max(at[3], 0)]
		d[name], end = text[at[0]:end]+d[name], at[0]
	}
	return d
}

// nearest gives the named types, or else the providers, and then the types that they lead to, while those fit.
// It also names the types that the text uses and lacks.
func (d declarations) nearest(first []string, budget int) (text string, left []string) {
	if first == nil {
		first = []string{""}
	}
	queue, seen := slices.Clone(first), map[string]bool{}
	for i := 0; i < len(queue); i++ {
		switch name := queue[i]; {
		case seen[name]:
		case i > 0 && len(text)+len(d[name]) > budget:
			seen[name], left = true, append(left, name)
		default:
			seen[name], text = true, text+d[name]
			queue = append(queue, slices.DeleteFunc(identifier.FindAllString(d[name], -1), func(word string) bool { return d[word] == "" })...)
		}
	}
	return text, left
}

func failure(text string) Outcome { return Outcome{Text: text, Err: errors.New(text)} }

func (c *catalog) unknown(name string) string {
	text := fmt.Sprintf("No tool is named %q.", format.Clip(name, maxSummary))
	if near := c.nearest(name); near != nil {
		return text + " The nearest: " + strings.Join(near, ", ") + "."
	}
	return text + " Use search to find it."
}

// nearest suggests tools by their paths, for a name with or without its provider.
func (c *catalog) nearest(name string) []string {
	const suggestions = 3
	qualified := strings.Contains(name, ".")
	known := make([]string, len(c.entries))
	for i, e := range c.entries {
		if known[i] = e.tool.Name; qualified {
			known[i] = e.path
		}
	}
	var paths []string
	for _, near := range slices.Compact(nearest.Names(name, known, suggestions)) {
		for _, i := range c.byName[near] {
			paths = append(paths, c.entries[i].path)
		}
	}
	return paths[:min(len(paths), suggestions)]
}
