package codetool

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// Durable makes every program a durable run, and gives the model the tool resume.
type Durable struct {
	Runner *durable.Runner
	// Ask, NeedsApproval and MaxWait are as in [durable.Request].
	Ask           []string
	NeedsApproval func(context.Context, client.ToolCall) bool
	MaxWait       time.Duration
	// Scope starts the id of each run, and the model can resume only runs of its scope. Give each
	// user or conversation its own: up to 64 letters, digits, - and _. Default: "code".
	Scope string
	// Key, if set, names the model's call, as the id that the model's API gave it does. The same key and
	// program then always lead to the same run, so an agent that crashes and repeats the call repeats no effect.
	Key func(context.Context) string
}

const (
	resumeDescription = "Continues a run that waited for a person or was interrupted, and returns its outcome. Nothing that it has done is repeated."
	durableRules      = "- A call may need a person's approval. The run then pauses, and you are told how to continue it. " +
		"A denied call throws an error whose `code` is \"DENIED\".\n"
)

// durableTools runs a model's programs durably.
type durableTools struct {
	Durable
	request    client.Request
	budget     int
	isID       *regexp.Regexp
	unfinished unfinished
}

func newDurableTools(config Config, budget int) (*durableTools, error) {
	d := &durableTools{Durable: *config.Durable, request: config.Request, budget: budget}
	d.Scope = cmp.Or(d.Scope, "code")
	switch {
	case d.Runner == nil:
		return nil, errors.New("codetool: Durable has no Runner; see durable.New")
	case !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(d.Scope):
		return nil, fmt.Errorf("codetool: the Scope %q must be up to 64 letters, digits, - and _", d.Scope)
	case d.request.Outbound == protocol.OutboundNative || d.request.RetainHandles:
		return nil, errors.New("a durable run cannot fetch natively (--outbound) or retain handles, since neither could be replayed")
	}
	d.isID = regexp.MustCompile(`^` + d.Scope + `-[0-9a-f]{16}$`)
	return d, nil
}

func (d *durableTools) execute(ctx context.Context, code string) Outcome {
	sum := sha256.Sum256([]byte(code))
	id := d.unfinished.find(sum)
	if id == "" {
		id = d.newID(ctx, sum)
	}
	request := d.request
	request.Code = code
	result, err := d.Runner.Run(ctx, id, d.durably(request))
	if canResume(result, err) {
		d.unfinished.add(sum, id)
	}
	return d.outcome(id, request, result, err)
}

type resumeInput struct {
	ID string `json:"id" jsonschema:"The run's id, as execute gave it."`
}

func (d *durableTools) resume(ctx context.Context, in resumeInput) Outcome {
	id, request := strings.TrimSpace(in.ID), d.request
	if !d.isID.MatchString(id) {
		err := protocol.RunNotFound.Faultf("there is no run %q; give the id exactly as execute gave it", format.Clip(id, 200))
		return Outcome{Text: "Failed: " + err.Error(), Err: err}
	}
	request.Code = ""
	result, err := d.Runner.Resume(ctx, id, d.durably(request))
	if fault, ok := errors.AsType[*protocol.Fault](err); ok && fault.Line > 0 {
		if detail, err := d.Runner.Inspect(ctx, id); err == nil {
			request.Code, request.Modules = detail.Code, detail.Modules
		}
	}
	return d.outcome(id, request, result, err)
}

func (d *durableTools) durably(request client.Request) durable.Request {
	return durable.Request{Request: request, Ask: d.Ask, NeedsApproval: d.NeedsApproval, MaxWait: d.MaxWait}
}

func (d *durableTools) newID(ctx context.Context, program programSum) string {
	key := ""
	if d.Key != nil {
		key = d.Key(ctx)
	}
	id := sha256.Sum256(append(program[:], cmp.Or(key, rand.Text())...))
	return fmt.Sprintf("%s-%x", d.Scope, id[:8])
}

// canResume reports whether a run has stopped short of its end. One that is blocked before its first call is better written anew.
func canResume(result *durable.Result, err error) bool {
	switch result.State {
	case "":
		return false
	case durable.Succeeded, durable.Failed:
		return errors.Is(err, protocol.StoreFailed) || errors.Is(err, protocol.RunBusy) // its end may not be stored
	}
	return err != nil && (result.State != durable.Blocked || len(result.Calls) > 0)
}

func (d *durableTools) outcome(id string, request client.Request, result *durable.Result, err error) Outcome {
	outcome := Outcome{Err: err, Result: &result.Result, DurableID: id}
	if !canResume(result, err) {
		d.unfinished.remove(id)
		outcome.Text = Render(request, &result.Result, err, d.budget)
		return outcome
	}
	// The advice is never cut.
	advice := fmt.Sprintf("Do not write this program, or any part of it, again: that would repeat its calls. "+
		"To continue it, call resume with {\"id\": %q}", id)
	sections := []section{{"Interrupted: " + indented(err.Error()), cutMiddle}}
	switch {
	case errors.Is(err, protocol.Paused):
		advice = "Paused: the run waits for a person, and has not failed. " + advice + " once they have decided. Until then, tell the user what waits."
		sections[0].text = describeWaiting(result.Waiting)
	case result.State == durable.Blocked:
		advice += " once a person has mended the cause. Until then, tell the user."
	default:
		advice += "."
	}
	waits := map[int]bool{}
	for _, call := range result.Waiting {
		waits[call.Number] = true
	}
	if made := slices.DeleteFunc(slices.Clone(result.Calls), func(call client.Call) bool { return waits[call.Number] }); len(made) > 0 {
		sections = append(sections, section{describeCalls(request.Providers, made, protocol.Paused), cutMiddle})
	}
	if len(result.Logs) > 0 {
		sections = append(sections, section{describeLogs(result.Logs), cutMiddle})
	}
	outcome.Text = advice + "\n\n" + fit(sections, d.budget-len(advice)-2)
	return outcome
}

func describeWaiting(calls []durable.Call) string {
	var text strings.Builder
	text.WriteString("Waiting:")
	for _, call := range calls {
		reason := "needs approval, no effect yet"
		if call.Reason == durable.Unknown {
			reason = "may or may not have taken effect; a person must say which"
		}
		text.WriteString("\n  " + describeCall(client.Call{Provider: call.Provider, Tool: call.Tool, Input: string(call.Input)}, reason))
	}
	return text.String()
}
