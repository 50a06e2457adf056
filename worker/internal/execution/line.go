package execution

import (
	"slices"
	"sync"
)

// line holds an execution's steps in order of arrival. Only the first may run.
type line struct {
	// limit bounds those behind the first.
	limit int

	mu    sync.Mutex
	turns []*Turn
}

// Turn is a step's place in line.
type Turn struct {
	line  *line
	first chan struct{}
}

func (l *line) join() *Turn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.turns) > l.limit {
		return nil
	}
	t := &Turn{line: l, first: make(chan struct{})}
	if len(l.turns) == 0 {
		close(t.first)
	}
	l.turns = append(l.turns, t)
	return t
}

func (l *line) empty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.turns) == 0
}

// Ready is closed once the step may run.
func (t *Turn) Ready() <-chan struct{} { return t.first }

// Leave gives the place up. It may be called twice, and on nil.
func (t *Turn) Leave() {
	if t == nil {
		return
	}
	l := t.line
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.turns, t)
	if i < 0 {
		return
	}
	l.turns = slices.Delete(l.turns, i, i+1)
	if i == 0 && len(l.turns) > 0 {
		close(l.turns[0].first)
	}
}
