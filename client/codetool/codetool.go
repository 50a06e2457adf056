// Package codetool offers Paddock to a language model as ordinary tools, in terms
// that any agent framework takes: a name, a description, an input schema and a function.
package codetool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/typescript"
	"github.com/paddock/paddock/protocol"
)

// The default budgets, in bytes.
const (
	DefaultMaxDeclarations = 24 << 10
	DefaultMaxOutput       = 24 << 10
)

const minOutput = 512

// Executor runs programs. A *client.Client is one.
type Executor interface {
	Execute(ctx context.Context, request client.Request) (*client.Result, error)
}

// Config says what a model's programs may do, and how much text the model is given.
type Config struct {
	// Request is the pattern of every run: providers, modules, limits and so on. Its Code is ignored.
	Request client.Request
	// MaxDeclarations bounds the declarations in the description of execute; beyond
	// it, the model finds tools with search and describe. Zero means
	// [DefaultMaxDeclarations], and a negative value always uses discovery.
	MaxDeclarations int
	// MaxOutput bounds the text of a run's outcome: at least 512, or zero for [DefaultMaxOutput].
	// It also limits how many tools describe declares at a time.
	MaxOutput int
	// Durable, if set, runs programs durably, on its runner. The executor is then unused, and may be nil.
	Durable *Durable
	// Stateful runs the programs in one session, so that each finds the variables of the earlier ones. A [Set] is then
	// one conversation: see [Set.NewConversation]. When a session has ended, a new one starts, and the model is told.
	Stateful bool
	// Packages names the npm packages that the nodes have, for the description. [client.Client.Packages] finds them.
	Packages []string
	// Nodes is what [client.Client.Nodes] gave. With it, the description states the nodes' own limits
	// where the request sets none. Without it, the description gives the usual ones, and says so.
	Nodes []protocol.NodeStatus
}

// Tool is a tool for a model.
type Tool struct {
	Name        string
	Description string
	InputSchema json.RawMessage
	// Call takes the model's arguments as JSON. It is safe for concurrent use.
	Call func(ctx context.Context, input json.RawMessage) Outcome
}

// Set is the tools through which a model writes and runs programs.
type Set struct {
	// Execute runs {"code"}.
	Execute Tool
	// Search finds tools by {"query", "limit", "offset"}.
	Search Tool
	// Describe gives the declarations of {"names"}.
	Describe Tool
	// Resume continues the durable run {"id"}. It has no name or function without [Config.Durable].
	Resume Tool

	discovery bool
	// conversation and what it needs are set if the tools are stateful.
	conversation *conversation
	request      client.Request
	budget       int
}

// New builds the tools. It fails on a provider whose names or schemas no request could use.
func New(executor Executor, config Config) (*Set, error) {
	budget := cmp.Or(config.MaxOutput, DefaultMaxOutput)
	switch {
	case executor == nil && config.Durable == nil:
		return nil, errors.New("codetool: the executor is nil; pass a *client.Client")
	case config.Stateful && config.Durable != nil:
		return nil, errors.New("a session (--stateful) cannot be durable (--durable), since its variables could not be replayed; choose one")
	case budget < minOutput:
		return nil, fmt.Errorf("MaxOutput (--max-output) is %d bytes, and must be at least %d", budget, minOutput)
	}
	declarations, err := typescript.Declarations(config.Request.Providers...)
	if err != nil {
		return nil, err
	}
	catalog := newCatalog(config.Request.Providers)
	set := &Set{discovery: declarations != "" && len(declarations) > cmp.Or(config.MaxDeclarations, DefaultMaxDeclarations)}
	execute := func(ctx context.Context, code string) Outcome {
		request := config.Request
		request.Code = code
		result, err := executor.Execute(ctx, request)
		return outcomeOf(request, result, err, budget)
	}
	if config.Durable != nil {
		tools, err := newDurableTools(config, budget)
		if err != nil {
			return nil, err
		}
		execute, set.Resume = tools.execute, newTool("resume", resumeDescription, tools.resume)
	}
	description := describeExecute(config, catalog, declarations, set.discovery)
	set.Execute = newTool("execute", description, func(ctx context.Context, in executeInput) Outcome { return execute(ctx, in.Code) })
	set.Search = newTool("search", searchDescription, func(_ context.Context, in searchInput) Outcome {
		return Outcome{Text: catalog.search(in)}
	})
	set.Describe = newTool("describe", describeDescription, func(_ context.Context, in describeInput) Outcome {
		return catalog.describe(in.Names, budget)
	})
	if config.Stateful {
		set.conversation, set.request, set.budget = newConversation(executor), config.Request, budget
		return set.NewConversation(), nil
	}
	return set, nil
}

type executeInput struct {
	Code string `json:"code" jsonschema:"The body of an async function, in JavaScript or TypeScript."`
}

// NewConversation returns the same tools with a session of their own, which starts with their first program.
// It is much cheaper than [New]. Without [Config.Stateful] there is nothing to keep apart, and it returns s.
func (s *Set) NewConversation() *Set {
	if s.conversation == nil {
		return s
	}
	fresh := *s
	fresh.conversation = newConversation(s.conversation.executor)
	fresh.Execute = newTool("execute", s.Execute.Description, func(ctx context.Context, in executeInput) Outcome {
		request := s.request
		request.Code = in.Code
		return fresh.conversation.execute(ctx, request, s.budget)
	})
	return &fresh
}

// Close releases the conversation's session, if it has one, once any program has ended. Otherwise the session lives until it has been idle too long.
func (s *Set) Close(ctx context.Context) error {
	if s.conversation == nil {
		return nil
	}
	return s.conversation.close(ctx)
}

// Tools returns what to offer a model: Execute; Search and Describe unless its
// description holds the declarations; and Resume if runs are durable.
func (s *Set) Tools() []Tool {
	tools := []Tool{s.Execute}
	if s.discovery {
		tools = append(tools, s.Search, s.Describe)
	}
	if s.Resume.Call != nil {
		tools = append(tools, s.Resume)
	}
	return tools
}
