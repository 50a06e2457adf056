package client

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client/internal/bridge"
	"github.com/paddock/paddock/protocol"
)

const (
	// A question to every node waits up to firstAnswer for an answer, and then until none has come for nextAnswer.
	firstAnswer = 2 * time.Second
	nextAnswer  = 300 * time.Millisecond
	// A node that has said that it is checking the credential gets hookTime for that.
	hookTime   = 4 * time.Second
	maxAnswers = 1 << 16
)

// Nodes asks every node for its status, and returns the answers by name. With no
// answer, the error is a [*protocol.Fault]: NO_WORKERS, or a node's refusal.
func (c *Client) Nodes(ctx context.Context) ([]protocol.NodeStatus, error) {
	var nodes []protocol.NodeStatus
	_, fault := c.askAll(ctx, c.newRequest(protocol.ActionStatus), func(p *protocol.Packet) {
		if p.Status != nil {
			nodes = append(nodes, *p.Status)
		}
	})
	if fault != nil {
		return nil, fault
	}
	slices.SortFunc(nodes, func(a, b protocol.NodeStatus) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return nodes, nil
}

// Packages returns the names of the npm packages that every node has, in order. Its errors are those of [Client.Nodes].
func (c *Client) Packages(ctx context.Context) ([]string, error) {
	nodes, err := c.Nodes(ctx)
	if len(nodes) == 0 {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(nodes[0].PackageVersions()))
	for _, node := range nodes[1:] {
		versions := node.PackageVersions()
		names = slices.DeleteFunc(names, func(name string) bool { _, has := versions[name]; return !has })
	}
	return names, nil
}

// Jobs lists the runs and invocations that nodes are running or have queued, whoever
// sent them, oldest first. The error is a [*protocol.Fault]. If only some nodes refused,
// for example because they are too old, it comes with the others' list, which is then not nil.
func (c *Client) Jobs(ctx context.Context) ([]protocol.JobStatus, error) {
	jobs := []protocol.JobStatus{}
	refusal, fault := c.askAll(ctx, c.newRequest(protocol.ActionJobs), func(p *protocol.Packet) {
		jobs = append(jobs, p.Jobs...)
	})
	if fault != nil {
		return nil, fault
	}
	slices.SortStableFunc(jobs, func(a, b protocol.JobStatus) int { return cmp.Compare(b.Age, a.Age) })
	return jobs, bridge.AsError(refusal)
}

// Cancel stops the run or invocation with this id, whoever sent it. Its caller gets
// CANCELLED, unless it was already finishing, and calls that it has made are not undone.
// The error is a [*protocol.Fault]: EXECUTION_NOT_FOUND if no node has such a job.
func (c *Client) Cancel(ctx context.Context, runID string) error {
	if runID == "" {
		return protocol.InvalidRequest.Faultf("the run id is empty; `paddock jobs` lists them")
	}
	request, found := c.newRequest(protocol.ActionCancel), false
	request.RunID = runID
	refusal, fault := c.askAll(ctx, request, func(p *protocol.Packet) {
		found = found || len(p.Jobs) > 0
	})
	if found {
		return nil
	}
	return cmp.Or(fault, refusal, protocol.ExecutionNotFound.Faultf(
		"no node has a job with this run id, so it may have ended; `paddock jobs` lists those that have not"))
}

// askAll sends a request to every node, and passes on their answers. It returns a fault
// if none served it, and otherwise the refusal of any that did not.
func (c *Client) askAll(ctx context.Context, request *protocol.Request, onAnswer func(*protocol.Packet)) (refusal, fault *protocol.Fault) {
	question := &nats.Msg{Subject: c.conn.subjects.Status(), Header: traceHeader(ctx), Data: protocol.Encode(nil, request)}
	box, fault := c.conn.openMailbox(fleetMailbox)
	if fault != nil {
		return nil, fault
	}
	defer c.conn.closeMailbox(box)
	question.Reply = box.subject
	if err := c.conn.nc.PublishMsg(question); err != nil {
		return nil, protocol.NoWorkers.Faultf("asking the nodes: %v", err)
	}
	served, checking := false, map[string]bool{}
	timer := time.NewTimer(firstAnswer)
	defer timer.Stop()
listening:
	for range maxAnswers {
		select {
		case <-ctx.Done():
			return nil, bridge.CancelledBy(ctx)
		case <-c.conn.closed:
			return nil, errClosed()
		case <-timer.C:
			break listening
		case m := <-box.messages:
			var p protocol.Packet
			switch {
			case protocol.Decode(m.Data, &p) != nil:
			case p.Notice == protocol.NoticeQueued:
				checking[m.Reply] = true
			case p.Notice == protocol.NoticeDone:
				delete(checking, m.Reply)
				served = true
				onAnswer(&p)
			case p.Fault != nil:
				delete(checking, m.Reply)
				refusal = explainRefusal(request.Action, p.Fault)
			}
			if len(checking) > 0 {
				timer.Reset(hookTime)
			} else {
				timer.Reset(nextAnswer)
			}
		}
	}
	if len(checking) > 0 {
		refusal = protocol.NoWorkers.Faultf("a node took over %s to check the credential, so its answer is missing; try again", hookTime)
	}
	if served {
		return refusal, nil
	}
	if denied := c.conn.state().Denied; denied != nil && refusal == nil {
		return nil, protocol.NoWorkers.Faultf("no node answered on %s, and the server said: %v; check the NATS user and --inbox", question.Subject, denied)
	}
	return nil, cmp.Or(refusal, protocol.NoWorkers.Faultf("no node answered on %s; start one with `paddock worker`, or check --prefix", question.Subject))
}

// explainRefusal names the upgrade that a node needs if it does not know an action.
func explainRefusal(action protocol.Action, fault *protocol.Fault) *protocol.Fault {
	if fault.Code == protocol.InvalidRequest && strings.Contains(fault.Message, "is not served") {
		return protocol.InvalidRequest.Faultf("a node is too old for `paddock %s`, so its jobs were passed over; upgrade it (`paddock status` shows versions)", action)
	}
	return fault
}
