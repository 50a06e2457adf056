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
	// To go on with a conversation in another process, set Request.Session to the last ExecutionID that its results gave.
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
	executor  Executor
	request   client.Request
	budget    int
	// conversation is set if the tools are stateful, and durable if their runs are.
	conversation *conversation
	durable      *durableTools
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
	declarations, fit, err := declare(config.Request.Providers, cmp.Or(config.MaxDeclarations, DefaultMaxDeclarations))
	if err != nil {
		return nil, err
	}
	catalog := newCatalog(config.Request.Providers)
	set := &Set{discovery: !fit, executor: executor, request: config.Request, budget: budget}
	if config.Stateful {
		set.conversation = newConversation(executor, config.Request.Session)
	}
	if config.Durable != nil {
		if set.durable, err = newDurableTools(config, budget); err != nil {
			return nil, err
		}
	}
	set.Execute.Description = describeExecute(config, catalog, declarations, set.discovery)
	set.Search = newTool("search", searchDescription, func(_ context.Context, in searchInput) Outcome {
		return Outcome{Text: catalog.search(in)}
	})
	set.Describe = newTool("describe", describeDescription, func(_ context.Context, in describeInput) Outcome {
		return catalog.describe(in.Names, budget)
	})
	return set.bind(), nil
}

// bind makes the tools that run programs, with the conversation and the durable runs that s has now.
func (s Set) bind() *Set {
	s.Execute = newTool("execute", s.Execute.Description, func(ctx context.Context, in executeInput) Outcome {
		request := s.request
		request.Code = in.Code
		switch {
		case s.durable != nil:
			return s.durable.execute(ctx, in.Code)
		case s.conversation != nil:
			return s.conversation.execute(ctx, request, s.budget)
		}
		result, err := s.executor.Execute(ctx, request)
		return outcomeOf(request, result, err, s.budget)
	})
	if s.durable != nil {
		s.Resume = newTool("resume", resumeDescription, s.durable.resume)
	}
	return &s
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
	fresh.conversation = newConversation(s.executor, "")
	return fresh.bind()
}

// Continue returns the tools of s, going on with the session and the unfinished durable runs of earlier.
// When the providers change, build a set for them with [New], and have that continue each conversation.
func (s *Set) Continue(earlier *Set) *Set {
	if s.conversation == earlier.conversation && s.durable == earlier.durable {
		return s
	}
	next := *s
	if s.conversation != nil && earlier.conversation != nil {
		next.conversation = earlier.conversation
	}
	if s.durable != nil && earlier.durable != nil && s.durable.Scope == earlier.durable.Scope {
		next.durable = new(*s.durable)
		next.durable.unfinished = earlier.durable.unfinished
	}
	return next.bind()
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
