package codetool

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/internal/nearest"
	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/internal/format"
)

const (
	defaultMatches = 10
	maxMatches     = 100
	// maxQuery and maxIndexed are how many bytes count of a query and of a description.
	maxQuery   = 400
	maxIndexed = 4000
)

const searchDescription = "Finds tools that a program passed to execute can call, by keywords. " +
	"Gives their names and summaries, the best first. Use describe to see what they take and return."

type searchInput struct {
	Query  string `json:"query,omitempty" jsonschema:"Keywords, such as: create issue. Leave it out to list every tool."`
	Limit  uint16 `json:"limit,omitempty" jsonschema:"How many tools to list: 10 by default, 100 at most."`
	Offset uint32 `json:"offset,omitempty" jsonschema:"How many tools to skip, to continue a list."`
}

type posting struct {
	entry  int
	weight float64
}

// index weighs a word by the best place where it stands. In a short name it says more than in a long one.
func (c *catalog) index(i int) {
	e, weights := c.entries[i], map[string]float64{}
	add := func(text string, weight float64) {
		for _, word := range terms(format.Clip(text, maxIndexed)) {
			weights[word] = max(weights[word], weight)
		}
	}
	add(e.tool.Name, 2+4/float64(max(1, len(terms(e.tool.Name)))))
	add(c.providers[e.provider].Name, 2)
	add(summary(c.providers[e.provider].Description), 0.3)
	add(summary(e.tool.Description), 1)
	add(e.tool.Description, 0.5)
	if input, err := schema.Parse(e.tool.InputSchema); err == nil {
		add(strings.Join(input.Order, " "), 0.5)
	}
	for word, weight := range weights {
		c.postings[word] = append(c.postings[word], posting{i, weight})
	}
}

// terms returns the distinct stems of the words in text.
func terms(text string) []string {
	words := nearest.Words(text)
	for i, word := range words {
		words[i] = stem(word)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// stem makes the common forms of an English word alike: create, creates, created, creating.
func stem(word string) string {
	for _, ending := range [...]string{"ies", "ied", "ing", "es", "ed", "s", "e", "y"} {
		if rest, ok := strings.CutSuffix(word, ending); ok && len(rest) >= 3 && !strings.HasSuffix(word, "ss") {
			return rest
		}
	}
	return word
}

// rank returns the entries that match, the best first. A rare word counts for more than a common one.
func (c *catalog) rank(query string) []int {
	scores := map[int]float64{}
	for _, term := range terms(query) {
		best := map[int]float64{}
		for word, postings := range c.postings {
			closeness := 1.0
			if word != term {
				// Text that is written without spaces makes long words, so look inside those.
				unspaced := term[0] >= 0x80 && strings.Contains(word, term)
				if !unspaced && (len(term) < 3 || !strings.HasPrefix(word, term)) {
					continue
				}
				closeness = 0.5
			}
			for _, p := range postings {
				best[p.entry] = max(best[p.entry], closeness*p.weight)
			}
		}
		rarity := math.Log(1 + float64(len(c.entries))/float64(1+len(best)))
		for i, weight := range best {
			scores[i] += rarity * weight
		}
	}
	for _, i := range c.byName[query] {
		scores[i] = math.Inf(1)
	}
	return slices.SortedFunc(maps.Keys(scores), func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
}

func (c *catalog) search(in searchInput) string {
	query := format.Clip(strings.TrimSpace(in.Query), maxQuery)
	matches := c.rank(query)
	if len(terms(query)) == 0 {
		matches = make([]int, len(c.entries))
		for i := range matches {
			matches[i] = i
		}
	}
	if len(matches) == 0 {
		if near := c.nearest(query); len(near) > 0 {
			return "No tool matches. The nearest names: " + strings.Join(near, ", ") + "."
		}
		return fmt.Sprintf("No tool matches. Try other words, or no query to list all %d.", len(c.entries))
	}
	if uint64(in.Offset) >= uint64(len(matches)) {
		return fmt.Sprintf("The list ends after %s.", plural(len(matches), "tool"))
	}
	start := int(in.Offset)
	end := min(len(matches), start+min(cmp.Or(int(in.Limit), defaultMatches), maxMatches))
	var text strings.Builder
	for _, i := range matches[start:end] {
		text.WriteString(c.entries[i].path + summary(c.entries[i].tool.Description) + "\n")
	}
	if end < len(matches) {
		fmt.Fprintf(&text, "[%d more: search again with offset %d]\n", len(matches)-end, end)
	}
	return text.String()
}
