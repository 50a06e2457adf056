package execution

import (
	"slices"
	"sync"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// flights is a step's calls in flight, by id. Only the step changes it, so the
// step reads it freely, and the lock is for an operator's look at the names.
type flights struct {
	mu   sync.Mutex
	byID map[int]*flight
}

type flight struct {
	toolName
	size    int
	aborted bool
}

type toolName struct {
	provider, tool string
	isFetch        bool
}

func (f *flights) len() int           { return len(f.byID) }
func (f *flights) get(id int) *flight { return f.byID[id] }

func (f *flights) add(call message.Call) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byID == nil {
		f.byID = map[int]*flight{}
	}
	f.byID[call.ID] = &flight{toolName: toolName{call.Provider, call.Tool, call.HTTP != nil}, size: call.Size()}
}

func (f *flights) remove(id int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.byID, id)
}

// names is [protocol.JobStatus.WaitingFor].
func (f *flights) names(declared []protocol.Provider) []string {
	const maxNames = 16
	distinct := map[toolName]bool{}
	f.mu.Lock()
	for _, flight := range f.byID {
		distinct[flight.toolName] = true
	}
	f.mu.Unlock()
	var names []string
	for name := range distinct {
		names = append(names, name.show(declared))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), maxNames)]
}

// show hides a name that the request did not declare, since a program can make one of any value.
func (n toolName) show(declared []protocol.Provider) string {
	i := slices.IndexFunc(declared, func(p protocol.Provider) bool { return p.Name == n.provider })
	switch {
	case n.isFetch:
		return "fetch"
	case i < 0:
		return "?"
	case !slices.Contains(declared[i].Tools, n.tool):
		n.tool = "?"
	}
	return format.Clip(n.provider+"."+n.tool, 128)
}
