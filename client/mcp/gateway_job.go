package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/client/mcp/internal/session"
	"github.com/paddock/paddock/internal/format"
)

const (
	// progressEvery is how often a host hears that a job is alive.
	progressEvery = time.Second
	// maxReports bounds the servers' reports that wait for a slow host. Any more are dropped, since a later one outdates them.
	maxReports = 64
)

// job is one call of execute or resume. It has a goroutine of its own, so that
// whichever request of the host attends to it can pass on its progress and its questions.
type job struct {
	identity string
	talk     *conversation
	// canAsk says that the host offers elicitation.
	canAsk bool
	// host is how a decision names who made it.
	host   string
	began  time.Time
	cancel context.CancelFunc
	ended  <-chan struct{}

	reports   chan string
	inquiries chan inquiry
	done      chan *sdk.CallToolResult
}

type jobKey struct{}

// jobOf returns the job that a tool call belongs to, or nil outside a gateway.
func jobOf(ctx context.Context) *job {
	j, _ := ctx.Value(jobKey{}).(*job)
	return j
}

// handle serves a call of any of the tenant's tools.
func (t *tenant) handle(ctx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	if call.Params.RequestState != "" {
		return t.unpark(ctx, call), nil
	}
	tools, err := t.refresh()
	if err != nil {
		return failed("No program can run until the gateway's operator has mended its configuration: " + err.Error()), nil
	}
	for _, lookup := range []codetool.Tool{tools.Search, tools.Describe} {
		if lookup.Name == call.Params.Name {
			outcome := lookup.Call(ctx, call.Params.Arguments)
			return &sdk.CallToolResult{IsError: outcome.Err != nil, Content: []sdk.Content{&sdk.TextContent{Text: outcome.Text}}}, nil
		}
	}
	j := &job{
		identity: t.identity, talk: t.conversation(call.Session, tools), canAsk: offersForms(call.ClientCapabilities()), host: t.describeHost(call.ClientInfo()), began: time.Now(),
		reports: make(chan string, maxReports), inquiries: make(chan inquiry), done: make(chan *sdk.CallToolResult, 1),
	}
	tool := tools.Resume
	if call.Params.Name == tools.Execute.Name {
		tool = tools.Continue(j.talk.tools).Execute
	}
	jobCtx, cancel := context.WithCancel(context.WithValue(context.WithoutCancel(ctx), jobKey{}, j))
	j.cancel, j.ended = cancel, jobCtx.Done()
	started := t.spawn(func() {
		defer cancel()
		defer context.AfterFunc(t.ctx, cancel)()
		j.done <- t.result(t.seekApproval(jobCtx, j, tools, tool.Call(jobCtx, call.Params.Arguments)))
	})
	if !started {
		return failed("The gateway is stopping, and ran nothing."), nil
	}
	return t.attend(ctx, call, j), nil
}

// attend answers a request with the job's result, or with its questions if the host must come back with the answers.
func (t *tenant) attend(ctx context.Context, call *sdk.CallToolRequest, j *job) *sdk.CallToolResult {
	// Progress must rise, and the servers' own figures, taken together, do not. So they go in the message.
	sent := 0.0
	report := func(message string) {
		if token := call.Params.GetProgressToken(); token != nil {
			sent++
			_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: sent, Message: message}) // If the host has gone, ctx ends.
		}
	}
	tick := time.NewTicker(progressEvery)
	defer tick.Stop()
	inquiries, answered := j.inquiries, make(chan struct{}, 1)
	for {
		select {
		case result := <-j.done:
			for range len(j.reports) {
				report(<-j.reports)
			}
			return result
		case <-ctx.Done():
			j.cancel()
			return <-j.done
		case <-tick.C:
			report(fmt.Sprintf("Running for %v", time.Since(j.began).Round(time.Second)))
		case message := <-j.reports:
			report(message)
		case q := <-inquiries:
			if call.ProtocolVersion() <= session.LastWithHandshake {
				inquiries = nil // A person takes one question at a time.
				go func() {
					q.reply <- q.elicit(ctx, call.Session, j.talk)
					answered <- struct{}{}
				}()
			} else if result := t.park(j, q); result != nil {
				return result
			}
		case <-answered:
			inquiries = j.inquiries
		}
	}
}

// relay passes on to the host what a server reports and asks during a call.
func (j *job) relay(call *session.Call, server string, performed *host.Call) {
	call.User = j.identity
	call.Progress = func(p session.Progress) {
		count := fmt.Sprint(p.Progress)
		if p.Total > 0 {
			count += fmt.Sprint("/", p.Total)
		}
		message := strings.TrimSpace(fmt.Sprintf("%s.%s: %s %s", server, call.Tool.Name, count, p.Message))
		select {
		case j.reports <- format.Reveal(format.Clip(message, 1<<10)):
		default:
		}
	}
	if j.canAsk {
		call.Elicit = func(ctx context.Context, question *sdk.ElicitParams) (*sdk.ElicitResult, error) {
			// The name comes first, so that a server's question cannot pass for a request for approval.
			question.Message = fmt.Sprintf("The MCP server %q asks:\n\n%s", server, question.Message)
			answers, err := j.ask(ctx, question)
			if err != nil {
				cause := format.Reveal(format.Clip(err.Error(), 300))
				performed.Warn(fmt.Sprintf("the MCP server %q had a question for the user, which the host did not put: %s", server, cause))
				return nil, errors.New("the host did not put the question: " + cause)
			}
			return append(answers, &sdk.ElicitResult{Action: dismissed})[0], nil
		}
	}
}
