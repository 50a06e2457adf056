package worker

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/execution"
)

// job is a run or an invocation that has been authorised and has not ended.
type job struct {
	runID, identity string
	action          protocol.Action
	arrived         time.Time
	// stop ends the job with a fault.
	stop func(*protocol.Fault)
	// running is set once the job has its execution to itself.
	running atomic.Pointer[execution.Execution]
}

// jobs is the table of a node's jobs, for operators to list and cancel.
type jobs struct {
	mu   sync.Mutex
	open map[*job]struct{}
	// cancelled has when each run id was cancelled. A job that is cancelled in one node's queue may already be on its way to another.
	cancelled recent[time.Time]
}

var errOperatorCancelled = protocol.Cancelled.Faultf("an operator cancelled the run; the call log says what took effect")

// add lists a job, unless it has just been cancelled.
func (t *jobs) add(j *job) *protocol.Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	if at, ok := t.cancelled.get(j.runID); ok && time.Since(at) < protocol.Silence {
		return errOperatorCancelled
	}
	if t.open == nil {
		t.open = map[*job]struct{}{}
	}
	t.open[j] = struct{}{}
	return nil
}

func (t *jobs) remove(j *job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.open, j)
}

func (t *jobs) list() []*job {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.open))
}

// cancel stops the jobs with this run id, and returns them.
func (t *jobs) cancel(runID string) (stopped []*job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cancelled.add(runID, time.Now())
	for j := range t.open {
		if j.runID == runID {
			j.stop(errOperatorCancelled)
			stopped = append(stopped, j)
		}
	}
	return stopped
}

func (j *job) status(nodeName, nodeID string) protocol.JobStatus {
	status := protocol.JobStatus{
		RunID: j.runID, Action: j.action, Node: format.Clip(nodeName, 256), NodeID: nodeID,
		Identity: format.Clip(j.identity, 256), Queued: true, Age: time.Since(j.arrived),
	}
	if e := j.running.Load(); e != nil {
		progress := e.Progress()
		status.Queued, status.CPU, status.Memory, status.WaitingFor = false, progress.CPU, progress.Memory, progress.WaitingFor
	}
	return status
}

// describe answers with the jobs' statuses, in as many notices as they need.
func (n *Node) describe(jobs []*job, bound int) response {
	const maxStatusSize = 4 << 10
	if len(jobs) == 0 {
		return response{notices: []*protocol.Packet{{Notice: protocol.NoticeDone}}}
	}
	var out response
	for batch := range slices.Chunk(jobs, min(max(bound/maxStatusSize, 1), protocol.MaxBatch)) {
		notice := &protocol.Packet{Notice: protocol.NoticeDone}
		for _, j := range batch {
			notice.Jobs = append(notice.Jobs, j.status(n.cfg.Name, n.id))
		}
		out.notices = append(out.notices, notice)
	}
	return out
}
