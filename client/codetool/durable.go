package codetool

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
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

const resumeDescription = "Continues a run that waited for a person or was interrupted, and returns its outcome. Nothing that it has done is repeated."

// durableTools runs a model's programs durably.
type durableTools struct {
	Durable
	request    client.Request
	budget     int
	isID       *regexp.Regexp
	unfinished *unfinished
}

func newDurableTools(config Config, budget int) (*durableTools, error) {
	d := &durableTools{Durable: *config.Durable, request: config.Request, budget: budget, unfinished: new(unfinished)}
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
	if canResume(result, err) {
		return unfinishedOutcome(id, request, result, err, d.budget)
	}
	d.unfinished.remove(id)
	outcome := outcomeOf(request, &result.Result, err, d.budget)
	outcome.DurableID = id
	return outcome
}
