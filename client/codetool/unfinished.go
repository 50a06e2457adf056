package codetool

import (
	"crypto/sha256"
	"slices"
	"sync"
)

// maxUnfinished bounds the programs that are remembered. The oldest makes way.
const maxUnfinished = 1024

type programSum = [sha256.Size]byte

// unfinished leads a program that the model writes again, against advice, to the durable run that it already has.
type unfinished struct {
	mu   sync.Mutex
	runs []unfinishedRun
}

type unfinishedRun struct {
	program programSum
	id      string
}

// find returns the id of a program's run, or "".
func (u *unfinished) find(program programSum) string {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, run := range u.runs {
		if run.program == program {
			return run.id
		}
	}
	return ""
}

func (u *unfinished) add(program programSum, id string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	others := u.without(id)
	u.runs = append(others[max(0, len(others)-maxUnfinished+1):], unfinishedRun{program, id})
}

func (u *unfinished) remove(id string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.runs = u.without(id)
}

func (u *unfinished) without(id string) []unfinishedRun {
	return slices.DeleteFunc(u.runs, func(run unfinishedRun) bool { return run.id == id })
}
