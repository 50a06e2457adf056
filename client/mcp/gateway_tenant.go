package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/internal/format"
)

// tenant is what a gateway keeps for one identity: an MCP server, with its tools, conversations and jobs.
type tenant struct {
	*Gateway
	identity string
	// servers is never nil, though it may have none.
	servers *Connection
	logger  *slog.Logger
	server  *sdk.Server

	// ctx ends when the tenant is closed, and work counts what must end with it.
	ctx  context.Context
	stop context.CancelFunc
	work sync.WaitGroup

	building sync.Mutex
	// tools are in front of the providers as they were before change was closed. fault is why none can be.
	tools  *codetool.Set
	change <-chan struct{}
	fault  error

	mu            sync.Mutex
	conversations map[string]*conversation
	parked        map[string]*parkedJob
}

func (g *Gateway) newTenant(ctx context.Context, identity string) (*tenant, error) {
	t := &tenant{
		Gateway: g, identity: identity, servers: cmp.Or(g.Servers, &Connection{changed: make(chan struct{})}),
		logger: cmp.Or(g.Logger, slog.New(slog.DiscardHandler)), conversations: map[string]*conversation{}, parked: map[string]*parkedJob{},
		server: sdk.NewServer(implementation(), &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: g.Servers != nil}}}),
	}
	t.server.AddSendingMiddleware(trustAnswers)
	if _, err := t.refresh(); err != nil {
		return nil, err
	}
	t.ctx, t.stop = context.WithCancel(ctx)
	t.work.Go(t.follow)
	return t, nil
}

// follow tells the hosts when the tools change, even if they call none.
func (t *tenant) follow() {
	for {
		change := t.servers.nextChange()
		if _, err := t.refresh(); err != nil {
			t.logger.Error("no program can run with the tools as they are now", "cause", err)
		}
		select {
		case <-change:
		case <-t.ctx.Done():
			return
		}
	}
}

// refresh returns tools in front of the providers as they are now.
func (t *tenant) refresh() (*codetool.Set, error) {
	t.servers.Providers() // It waits for the lists that are on their way.
	t.building.Lock()
	defer t.building.Unlock()
	if change := t.servers.nextChange(); change != t.change {
		t.change, t.fault = change, t.build()
	}
	return t.tools, t.fault
}

func (t *tenant) build() error {
	config := t.config
	config.Request.Providers = slices.Concat(config.Request.Providers, t.servers.Providers())
	if config.Durable != nil {
		config.Durable = new(*config.Durable)
		config.Durable.Scope = scopeOf(config.Durable.Scope, t.identity)
	}
	if err := t.requireApproval(&config); err != nil {
		return err
	}
	tools, err := codetool.New(t.executor, config)
	if err != nil {
		return err
	}
	earlier := t.tools
	if earlier == nil {
		lookup := &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
		t.declare(tools.Search, lookup)
		t.declare(tools.Describe, lookup)
		if config.Durable != nil {
			t.declare(tools.Resume, &sdk.ToolAnnotations{IdempotentHint: true})
		}
	} else {
		tools = tools.Continue(earlier)
	}
	if earlier == nil || earlier.Execute.Description != tools.Execute.Description {
		t.declare(tools.Execute, nil)
	}
	t.tools = tools
	return nil
}

func (t *tenant) declare(tool codetool.Tool, hints *sdk.ToolAnnotations) {
	t.server.AddTool(&sdk.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, Annotations: hints}, t.handle)
}

// scopeOf keeps an identity's durable runs apart from all others. Its start is for people to read.
func scopeOf(scope, identity string) string {
	if identity == "" {
		return scope
	}
	name := cmp.Or(scope, "code") + "-" + identity
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", regexp.MustCompile(`[^\w-]`).ReplaceAllString(format.Clip(name, 40), "_"), sum[:8])
}

// spawn runs work that the tenant waits for when it closes. It reports false if that has begun.
func (t *tenant) spawn(work func()) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	open := t.ctx.Err() == nil
	if open {
		t.work.Go(work)
	}
	return open
}

// close cancels the programs, ends the MCP sessions, and returns once the conversations are released.
func (t *tenant) close() {
	t.mu.Lock()
	t.stop()
	t.mu.Unlock()
	for session := range t.server.Sessions() {
		session.Close()
	}
	t.work.Wait()
}
