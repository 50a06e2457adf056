package mcp

import (
	"context"
	"crypto/rand"
	"strconv"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A person accepts a question, dismisses it without an answer, or else declines it.
const accepted, dismissed = "accept", "cancel"

// inquiry is questions for the person behind the host.
type inquiry struct {
	// ctx ends when the answers are no longer wanted.
	ctx       context.Context
	questions []*sdk.ElicitParams
	// answers has room for one list, which ends before the first question that got none.
	answers chan []*sdk.ElicitResult
}

// offersForms reports whether a host can put a form before its user. One that names no mode can.
func offersForms(host *sdk.ClientCapabilities) bool {
	return host != nil && host.Elicitation != nil && (host.Elicitation.Form != nil || host.Elicitation.URL == nil)
}

// ask returns the person's answers, up to the first question that got none.
func (j *job) ask(ctx context.Context, questions ...*sdk.ElicitParams) []*sdk.ElicitResult {
	q := inquiry{ctx, questions, make(chan []*sdk.ElicitResult, 1)}
	for inquiries := j.inquiries; ; inquiries = nil {
		select {
		case inquiries <- q:
		case answers := <-q.answers:
			return answers
		case <-j.ended:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// elicit asks a host that takes requests while it waits for a result.
func (q inquiry) elicit(ctx context.Context, host *sdk.ServerSession) (answers []*sdk.ElicitResult) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(q.ctx, cancel)()
	for _, question := range q.questions {
		answer, err := host.Elicit(ctx, question)
		if err != nil || answer.Action == dismissed {
			break
		}
		answers = append(answers, answer)
	}
	return answers
}

// A host of a later protocol takes no requests. It is given the questions as a result, and calls again with the
// answers. Meanwhile the job is parked, since starting it again would repeat its effects.
const (
	maxParked = 256
	parkTime  = 15 * time.Minute
)

type parkedJob struct {
	*job
	inquiry
	expiry *time.Timer
}

// park returns the result that asks the questions. If too many jobs are parked, they go unanswered, and it returns nil.
func (t *tenant) park(j *job, q inquiry) *sdk.CallToolResult {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.parked) == maxParked {
		q.answers <- nil
		return nil
	}
	result := &sdk.CallToolResult{RequestState: rand.Text(), InputRequests: sdk.InputRequestMap{}}
	for i, question := range q.questions {
		result.InputRequests[strconv.Itoa(i)] = question
	}
	t.parked[result.RequestState] = &parkedJob{j, q, time.AfterFunc(parkTime, func() {
		if t.takeParked(result.RequestState) != nil {
			j.cancel()
		}
	})}
	return result
}

func (t *tenant) takeParked(state string) *parkedJob {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.parked[state]
	delete(t.parked, state)
	return p
}

// unpark gives a job the answers that its host has come back with.
func (t *tenant) unpark(ctx context.Context, call *sdk.CallToolRequest) *sdk.CallToolResult {
	p := t.takeParked(call.Params.RequestState)
	if p == nil {
		return failed("The question has expired or was answered before, so this answer did nothing. The program may have made calls before it asked, and running it again may repeat them.")
	}
	p.expiry.Stop()
	var answers []*sdk.ElicitResult
	for i := range p.questions {
		answer, ok := call.Params.InputResponses[strconv.Itoa(i)].(*sdk.ElicitResult)
		if !ok || answer.Action == dismissed {
			break
		}
		answers = append(answers, answer)
	}
	p.answers <- answers
	return t.attend(ctx, call, p.job)
}
