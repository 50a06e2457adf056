package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A person accepts a question, dismisses it without an answer, or else declines it.
const accepted, dismissed = "accept", "cancel"

// answerTime is how long a person has to answer.
const answerTime = 15 * time.Minute

// inquiry is questions for the person behind the host.
type inquiry struct {
	// ctx ends when the answers are no longer wanted.
	ctx       context.Context
	questions []*sdk.ElicitParams
	// reply has room for one.
	reply chan reply
}

// reply has the answers up to the first question that got none, and why that could not be put, if so.
type reply struct {
	answers []*sdk.ElicitResult
	err     error
}

// offersForms reports whether a host can put a form before its user. One that names no mode can.
func offersForms(host *sdk.ClientCapabilities) bool {
	return host != nil && host.Elicitation != nil && (host.Elicitation.Form != nil || host.Elicitation.URL == nil)
}

// ask returns the person's answers, up to the first question that got none.
func (j *job) ask(ctx context.Context, questions ...*sdk.ElicitParams) ([]*sdk.ElicitResult, error) {
	q := inquiry{ctx, questions, make(chan reply, 1)}
	for inquiries := j.inquiries; ; inquiries = nil {
		select {
		case inquiries <- q:
		case r := <-q.reply:
			return r.answers, r.err
		case <-j.ended:
			return nil, nil
		case <-ctx.Done():
			return nil, nil
		}
	}
}

// elicit asks a host that takes requests while it waits for a result.
func (q inquiry) elicit(ctx context.Context, host *sdk.ServerSession, talk *conversation) (r reply) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	defer context.AfterFunc(q.ctx, cancel)()
	defer context.AfterFunc(talk.ctx, cancel)()
	for _, question := range q.questions {
		answer, err := host.Elicit(ctx, question)
		if r.err = err; err != nil || answer.Action == dismissed {
			break
		}
		r.answers = append(r.answers, answer)
	}
	return r
}

// trustAnswers keeps the SDK from checking an answer against its form. It would throw away the answer
// to one whose schema it cannot read, and the server that asked checks it anyway.
func trustAnswers(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if question, ok := request.GetParams().(*sdk.ElicitParams); ok {
			question.RequestedSchema = nil
		}
		return result, err
	}
}

// A host of a later protocol takes no requests. It is given the questions as a result, and calls again with the
// answers. Meanwhile the job is parked, since starting it again would repeat its effects.
const maxParked = 256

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
		q.reply <- reply{err: errors.New("too many programs wait for an answer")}
		return nil
	}
	result := &sdk.CallToolResult{RequestState: rand.Text(), InputRequests: sdk.InputRequestMap{}}
	for i, question := range q.questions {
		result.InputRequests[strconv.Itoa(i)] = question
	}
	t.parked[result.RequestState] = &parkedJob{j, q, time.AfterFunc(answerTime, func() {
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
	p.reply <- reply{answers: answers}
	return t.attend(ctx, call, p.job)
}
