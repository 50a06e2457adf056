package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/ask"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

const (
	// maxQuestions bounds the approvals that are asked for at once.
	maxQuestions = 64
	// maxShownInput bounds a call's input in a question.
	maxShownInput = 16 << 10

	declinedReason = "the user declined this call"
)

// requireApproval has the calls that [Gateway.Ask] marks wait for a person.
func (t *tenant) requireApproval(config *codetool.Config) error {
	patterns, err := t.patterns(config.Request)
	switch {
	case err != nil || len(t.Ask) == 0:
		return err
	case config.Durable != nil:
		config.Durable.Ask = slices.Concat(config.Durable.Ask, patterns)
		return nil
	}
	inner := config.Request.Interceptor
	config.Request.InterceptFetch = config.Request.InterceptFetch || config.Request.Outbound == protocol.OutboundCaller
	config.Request.Interceptor = func(ctx context.Context, call client.ToolCall, next client.Handler) (any, error) {
		if ask.Match(patterns, call.Provider, call.Tool.Name, call.Tool.Annotations.ReadOnly) {
			if reason := jobOf(ctx).denial(ctx, call); reason != "" {
				return nil, &client.ToolError{Code: "DENIED", Message: reason}
			}
		}
		if inner != nil {
			return inner(ctx, call, next)
		}
		return next(ctx, call.Input)
	}
	return nil
}

// patterns returns those of Ask that match a tool. One that does not is an error, since it may be misspelt,
// unless its tools have since been withdrawn or may be those of a server that has not started.
func (t *tenant) patterns(request client.Request) (patterns []string, _ error) {
	program := &protocol.Program{Outbound: request.Outbound}
	var open, down []string
	for _, p := range request.Providers {
		declared := protocol.Provider{Name: p.Name}
		for _, tool := range p.Tools {
			declared.Tools = append(declared.Tools, tool.Name)
		}
		if program.Providers = append(program.Providers, declared); p.Dispatch != nil {
			open = append(open, p.Name)
		} else if len(p.Tools) == 0 {
			down = append(down, p.Name)
		}
	}
	for _, pattern := range t.Ask {
		// A tool that is numbered when another takes its name must not slip from under a pattern.
		for _, u := range t.servers.upstreams {
			for name, own := range u.numbered() {
				if ask.Match([]string{pattern}, u.name, own, true) {
					t.matched.Store(pattern, true)
					patterns = append(patterns, u.name+"."+protocol.Alias(name))
				}
			}
		}
		fault := ask.Check([]string{pattern}, program, open)
		if fault == nil {
			t.matched.Store(pattern, true)
			patterns = append(patterns, pattern)
		} else if _, before := t.matched.Load(pattern); !before && ask.Check([]string{pattern}, program, down) != nil {
			return nil, fault
		}
	}
	return patterns, nil
}

// denial asks about a call of a run that cannot pause. It returns why the call may not go ahead, or "".
func (j *job) denial(ctx context.Context, call client.ToolCall) string {
	if !j.canAsk {
		return "this call needs the user's approval, and the MCP host has no way to ask for it; tell the user"
	}
	switch answers, _ := j.ask(ctx, approvalQuestion(call.Provider, call.Tool.Name, call.Input)); {
	case len(answers) == 0:
		return "this call needs the user's approval, and the question went unanswered"
	case answers[0].Action != accepted:
		return declinedReason
	}
	return ""
}

// seekApproval asks about the calls for which a durable run has paused, and resumes it, for as long as the person answers.
func (t *tenant) seekApproval(ctx context.Context, j *job, tools *codetool.Set, outcome codetool.Outcome) codetool.Outcome {
	for more := j.canAsk; more && errors.Is(outcome.Err, protocol.Paused); {
		id, runner := outcome.DurableID, t.config.Durable.Runner
		detail, err := runner.Inspect(ctx, id)
		if err != nil {
			break
		}
		var calls []int
		var questions []*sdk.ElicitParams
		for _, call := range detail.History {
			if call.Reason == durable.Approval && len(calls) < maxQuestions {
				calls, questions = append(calls, call.Number), append(questions, approvalQuestion(call.Provider, call.Tool, call.Input))
			}
		}
		if len(calls) == 0 {
			break
		}
		answers, err := j.ask(ctx, questions...)
		if err != nil && ctx.Err() == nil {
			t.logger.Warn("the host did not ask for approval", "run", id, "cause", err)
		}
		more = len(answers) == len(calls)
		for i, answer := range answers {
			decision := durable.Decision{Verdict: durable.Approve, By: j.host}
			if answer.Action != accepted {
				decision.Verdict, decision.Reason = durable.Deny, declinedReason
			}
			// Someone else may have decided in the meantime, and that stands.
			if _, err := runner.Decide(ctx, id, decision, calls[i]); err != nil && !errors.Is(err, protocol.NotWaiting) {
				t.logger.Error("a decision could not be stored", "run", id, "cause", err)
				more = false
			}
		}
		if len(answers) > 0 {
			outcome = tools.Resume.Call(ctx, fmt.Appendf(nil, `{"id":%q}`, id))
		}
	}
	return outcome
}

// approvalQuestion is a form without fields: to accept it is to approve.
func approvalQuestion(provider, tool string, input json.RawMessage) *sdk.ElicitParams {
	message := "Allow the program to call " + format.Reveal(provider+"."+tool) + "?\n"
	var shown bytes.Buffer
	if len(input) > maxShownInput || json.Indent(&shown, input, "", "  ") != nil || shown.Len() > maxShownInput {
		shown.Reset()
		shown.WriteString(format.Clip(string(input), maxShownInput))
	}
	if len(input) > maxShownInput {
		message += fmt.Sprintf("\nIts input is %d bytes long, and only the start is shown.\n", len(input))
	}
	for line := range strings.Lines(shown.String()) {
		message += "\n    " + format.Reveal(strings.TrimSuffix(line, "\n")) // Indented, it stays text in Markdown.
	}
	return &sdk.ElicitParams{Mode: "form", Message: message, RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`)}
}

func (t *tenant) describeHost(host *sdk.Implementation) string {
	name := cmp.Or(cmp.Or(host, new(sdk.Implementation)).Name, "an MCP host")
	return format.Clip(cmp.Or(t.identity, "the user"), 100) + ", through " + format.Clip(name, 100)
}
