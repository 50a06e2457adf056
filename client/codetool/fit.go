package codetool

import (
	"slices"
	"strings"
)

// section is a part of an outcome's text.
type section struct {
	// size is the length of the whole section, and write gives it in at most limit bytes.
	size  int
	write func(limit int) string
	// reserved is how much of it is set aside before the sections share the rest.
	reserved int
}

// cuttable is a section that loses its middle, since its end matters as much as its start.
func cuttable(text string) section {
	return section{size: len(text), write: func(limit int) string { return cutMiddle(text, limit) }}
}

// fit joins the sections that are not empty, in at most budget bytes.
func fit(sections []section, budget int) string {
	const separator = "\n\n"
	sections = slices.DeleteFunc(sections, func(s section) bool { return s.size == 0 })
	budget -= len(separator) * (len(sections) - 1)
	texts, sizes := make([]string, len(sections)), make([]int, len(sections))
	reservable := budget * 2 / 3
	for i := len(sections) - 1; i >= 0; i-- { // the console, with Paddock's warnings, comes last and chooses first
		s := &sections[i]
		s.reserved = min(s.reserved, reservable)
		reservable -= s.reserved
		budget -= s.reserved
		sizes[i] = s.size - s.reserved
	}
	share(sizes, budget, func(i, limit int) int {
		texts[i] = sections[i].write(limit + sections[i].reserved)
		return len(texts[i]) - sections[i].reserved
	})
	return strings.Join(texts, separator)
}

// share divides a budget evenly among things of these sizes. What a small one leaves goes to the larger ones.
func share(sizes []int, budget int, use func(i, limit int) (used int)) {
	order := make([]int, len(sizes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return sizes[a] - sizes[b] })
	for done, i := range order {
		budget -= use(i, budget/(len(sizes)-done))
	}
}
