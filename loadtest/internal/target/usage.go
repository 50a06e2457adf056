package target

import (
	"os"

	"github.com/paddock/paddock/loadtest/internal/proc"
)

// Usage is a cost by kind of process. For a fleet that runs elsewhere, only the caller's is known.
type Usage struct {
	Node float64 `json:"node,omitempty"`
	// Children includes templates and helpers.
	Children float64 `json:"children,omitempty"`
	Broker   float64 `json:"broker,omitempty"`
	Caller   float64 `json:"caller,omitempty"`
}

// Since is the growth from an earlier usage, multiplied by scale.
func (u Usage) Since(before Usage, scale float64) Usage {
	return Usage{(u.Node - before.Node) * scale, (u.Children - before.Children) * scale, (u.Broker - before.Broker) * scale, (u.Caller - before.Caller) * scale}
}

// Total sums the kinds.
func (u Usage) Total() float64 { return u.Node + u.Children + u.Broker + u.Caller }

// CPU is the seconds used so far.
func (t *Target) CPU() Usage { return t.usage(proc.CPU, proc.ChildrenCPU) }

// Memory is the proportional memory in use, in MiB. See [proc.Proportional] for exact.
func (t *Target) Memory() (u Usage, exact bool) {
	exact = true
	sum := func(pids ...int) float64 {
		mib, ok := proc.Proportional(pids...)
		exact = exact && ok
		return mib
	}
	u = t.usage(func(pid int) float64 { return sum(pid) }, func(pid int) float64 { return sum(proc.Children(pid)...) })
	return u, exact
}

// InexactMemory is the note for a report in which [Target.Memory] was not exact.
const InexactMemory = "Children show their proportional memory only to root. Their resident size stands in, and counts shared pages in each."

func (t *Target) usage(own, children func(pid int) float64) Usage {
	u := Usage{Caller: own(os.Getpid())}
	for _, node := range t.Nodes {
		u.Node += own(node.PID())
		u.Children += children(node.PID())
	}
	for _, broker := range t.Brokers {
		u.Broker += own(broker.PID())
	}
	return u
}
