package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/cmd/paddock/internal/report"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

const maxConversations = 256

// conversations keeps the code tools that were used last. Every request has enough to rebuild one, so the peer need not close them.
type conversations struct {
	mu sync.Mutex
	// recent has the latest last.
	recent []conversation
}

type conversation struct {
	// config is what set was built from.
	config codeToolParams
	set    *codetool.Set
}

// use returns the tools that the conversation has for this configuration, or nil. Any rebuilt ones take their place, and go on where they were.
func (c *conversations) use(config codeToolParams, rebuilt *codetool.Set) *codetool.Set {
	config.Session, config.Headers, config.Traceparent = "", nil, ""
	c.mu.Lock()
	defer c.mu.Unlock()
	set := rebuilt
	if i := slices.IndexFunc(c.recent, func(known conversation) bool { return known.config.Conversation == config.Conversation }); i >= 0 {
		earlier := c.recent[i]
		// OnEvent has no context, so tools with events belong to the request that built them.
		if rebuilt == nil && (config.Events || !reflect.DeepEqual(config, earlier.config)) {
			return nil
		}
		set = cmp.Or(rebuilt, earlier.set).Continue(earlier.set)
		c.recent = slices.Delete(c.recent, i, i+1)
	}
	if set != nil {
		c.recent = append(c.recent, conversation{config, set})
		c.recent = slices.Delete(c.recent, 0, max(0, len(c.recent)-maxConversations))
	}
	return set
}

type codeToolParams struct {
	program
	Conversation, Session      string
	Stateful                   bool
	MaxDeclarations, MaxOutput int
	Durable                    *struct {
		approval
		Scope string
	}
}

// modelCallKey holds the id that the model's API gave its call.
type modelCallKey struct{}

func (s *server) buildTools(ctx context.Context, p codeToolParams) (*codetool.Set, error) {
	request, err := s.programRequest(ctx, p.program)
	switch {
	case err != nil:
		return nil, err
	case p.Conversation == "" || len(p.Conversation) > 256:
		return nil, protocol.InvalidRequest.Faultf("conversation must be 1 to 256 bytes of text that no other conversation has")
	case p.Session != "" && !p.Stateful:
		return nil, protocol.InvalidRequest.Faultf("session is for a stateful code tool; set stateful, or leave it out")
	case p.Durable != nil && p.Durable.Scope == "":
		return nil, protocol.InvalidRequest.Faultf("durable needs a scope, such as the conversation's id: a model can resume and read every run of its scope")
	}
	request.Session = p.Session
	backend := s.backend.Load()
	config := codetool.Config{Request: request, Stateful: p.Stateful, MaxDeclarations: p.MaxDeclarations, MaxOutput: p.MaxOutput}
	if d := p.Durable; d != nil {
		runner, err := backend.Runner(ctx)
		if err != nil {
			return nil, err
		}
		config.Durable = &codetool.Durable{
			Runner: runner, Scope: d.Scope, Ask: d.Ask, NeedsApproval: s.policy(d.approval), MaxWait: d.MaxWait.duration(),
			Key: func(ctx context.Context) string { return ctx.Value(modelCallKey{}).(string) },
		}
	}
	backend.DescribeFleet(ctx, &config)
	set, err := codetool.New(backend.Client, config)
	if err != nil {
		return nil, err
	}
	return s.conversations.use(p, set), nil
}

func (s *server) listTools(ctx context.Context, p codeToolParams) (any, error) {
	if _, err := s.context(ctx, p.common); err != nil {
		return nil, err
	}
	set, err := s.buildTools(ctx, p)
	if err != nil {
		return nil, err
	}
	var definitions []map[string]any
	for _, tool := range set.Tools() {
		definitions = append(definitions, map[string]any{"name": tool.Name, "description": tool.Description, "inputSchema": tool.InputSchema})
	}
	return definitions, nil
}

type callToolParams struct {
	codeToolParams
	Name, Key string
	Arguments json.RawMessage
}

type toolOutcome struct {
	Text        string          `json:"text"`
	IsError     bool            `json:"isError"`
	Attachments []attachment    `json:"attachments"`
	DurableID   string          `json:"durableId,omitempty"`
	Unfinished  bool            `json:"unfinished,omitempty"`
	Result      *report.Outcome `json:"result,omitempty"`
}

type attachment struct {
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"data,omitzero"`
	URI      string `json:"uri,omitempty"`
	Name     string `json:"name,omitempty"`
}

func (s *server) callTool(ctx context.Context, p callToolParams) (any, error) {
	ctx, err := s.context(context.WithValue(ctx, modelCallKey{}, p.Key), p.common)
	set := s.conversations.use(p.codeToolParams, nil)
	if err == nil && set == nil {
		set, err = s.buildTools(ctx, p.codeToolParams)
	}
	if err != nil {
		return nil, err
	}
	// Tools that are not on offer still work, since an earlier process may have offered them.
	tools := []codetool.Tool{set.Execute, set.Search, set.Describe, set.Resume}
	i := slices.IndexFunc(tools, func(tool codetool.Tool) bool { return tool.Name == p.Name && tool.Call != nil })
	if i < 0 {
		return toolOutcome{Text: "There is no tool " + format.Clip(p.Name, 80) + "; to run a program, call execute.", IsError: true, Attachments: []attachment{}}, nil
	}
	outcome := tools[i].Call(ctx, p.Arguments)
	answer := toolOutcome{
		Text: outcome.Text, IsError: outcome.Err != nil && !errors.Is(outcome.Err, protocol.Paused), Attachments: []attachment{}, DurableID: outcome.DurableID,
	}
	for _, file := range outcome.Attachments() {
		answer.Attachments = append(answer.Attachments, attachment{file.MIMEType, file.Data, file.URI, file.Name})
	}
	answer.Unfinished = outcome.DurableID != "" && outcome.Err != nil && s.isUnfinished(ctx, outcome.DurableID)
	if outcome.Result != nil {
		answer.Result = new(report.NewOutcome(outcome.Result, outcome.Err))
	}
	return answer, nil
}

// isUnfinished says yes where it cannot tell, since continuing a run repeats nothing.
func (s *server) isUnfinished(ctx context.Context, id string) bool {
	runner, err := s.backend.Load().Runner(ctx)
	if err != nil {
		return true
	}
	run, err := runner.Inspect(ctx, id)
	return err != nil || run.State != durable.Succeeded && run.State != durable.Failed
}
