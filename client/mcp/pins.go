package mcp

import (
	"sync"

	"github.com/paddock/paddock/client/mcp/internal/session"
)

// maxPins bounds the runs that are remembered. The oldest makes way.
const maxPins = 64 << 10

// pins has the process that each run first called, by run id.
type pins struct {
	mu    sync.Mutex
	byRun map[string]*session.Session
	order []string
}

func (p *pins) find(run string) *session.Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byRun[run]
}

// add pins a run, unless another of its calls has just done so, and returns its session.
func (p *pins) add(run string, s *session.Session) *session.Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	if first := p.byRun[run]; first != nil {
		return first
	}
	if len(p.order) == maxPins {
		delete(p.byRun, p.order[0])
		p.order = p.order[1:]
	}
	p.byRun[run], p.order = s, append(p.order, run)
	return s
}
