package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/protocol"
)

// Gateway is an MCP server that gives a host code mode: the tools execute,
// search and describe, in front of any number of providers. With durable runs, it adds resume.
// With [codetool.Config.Stateful], each MCP session is one conversation.
type Gateway struct {
	tools  *codetool.Set
	config codetool.Config
}

// NewGateway returns a gateway whose programs run on executor, as config says.
func NewGateway(executor codetool.Executor, config codetool.Config) (*Gateway, error) {
	tools, err := codetool.New(executor, config)
	if err != nil {
		return nil, err
	}
	return &Gateway{tools: tools, config: config}, nil
}

// server returns an SDK server whose calls are cancelled when ctx ends.
func (g *Gateway) server(ctx context.Context, talks *conversations) *sdk.Server {
	server := sdk.NewServer(implementation(), &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}})
	add := func(tool codetool.Tool, hints *sdk.ToolAnnotations) {
		declared := &sdk.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, Annotations: hints}
		server.AddTool(declared, func(callCtx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			callCtx, cancel := context.WithCancel(callCtx)
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			perform := tool.Call
			if g.config.Stateful && tool.Name == g.tools.Execute.Name {
				perform = talks.of(call.Session, g.tools).Execute.Call
			}
			return g.result(perform(callCtx, call.Params.Arguments)), nil
		})
	}
	lookup := &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
	add(g.tools.Execute, nil)
	add(g.tools.Search, lookup)
	add(g.tools.Describe, lookup)
	if g.config.Durable != nil {
		add(g.tools.Resume, &sdk.ToolAnnotations{IdempotentHint: true})
	}
	return server
}

func (g *Gateway) result(outcome codetool.Outcome) *sdk.CallToolResult {
	var media []sdk.Content
	if outcome.Err == nil && outcome.Result != nil {
		rest := *outcome.Result
		if rest.Value, media = detachMedia(rest.Value); len(media) > 0 {
			outcome.Text = codetool.Render(g.config.Request, &rest, nil, cmp.Or(g.config.MaxOutput, codetool.DefaultMaxOutput))
		}
	}
	// A model that is told of an error writes its program again.
	failed := outcome.Err != nil && !errors.Is(outcome.Err, protocol.Paused)
	return &sdk.CallToolResult{IsError: failed, Content: append([]sdk.Content{&sdk.TextContent{Text: outcome.Text}}, media...)}
}

// ServeStdio serves one host until in ends or ctx does. Either cancels running programs.
func (g *Gateway) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	var talks conversations
	defer talks.wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A read of standard input cannot be interrupted, and a read of this pipe can.
	requests, feed := io.Pipe()
	go func() {
		_, err := io.Copy(feed, in)
		feed.CloseWithError(err)
	}()
	var conn *lineConn
	conn = newLineConn(requests, out, func([]byte) {
		// If the host has gone, the next read says so.
		_ = conn.writeLine(ctx, []byte(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"each line must be one JSON-RPC message"}}`))
	}, func() { feed.Close() })
	if err := g.server(ctx, &talks).Run(ctx, conn); err != nil && ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("serving MCP: %w", err)
	}
	return nil
}

// maxSessions bounds HTTP sessions. Many hosts never end theirs, so the oldest makes way.
const maxSessions = 1024

// Serve serves streamable HTTP until ctx ends, which cancels running programs,
// and closes the listener. It asks for no credential, so it refuses a listener
// that is not on loopback, and requests that a web page made.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	if address, ok := listener.Addr().(*net.TCPAddr); !ok || !address.IP.IsLoopback() {
		return fmt.Errorf("MCP is served without credentials, so only on loopback; listen on 127.0.0.1, not %s", listener.Addr())
	}
	var talks conversations
	server := g.server(ctx, &talks)
	sessions := func() []*sdk.ServerSession {
		return slices.DeleteFunc(slices.Collect(server.Sessions()), func(s *sdk.ServerSession) bool { return s.ID() == "" })
	}
	choose := func(*http.Request) *sdk.Server { return server }
	// Both refuse a Host header that is not loopback, which stops DNS rebinding.
	stateful := sdk.NewStreamableHTTPHandler(choose, nil)
	stateless := sdk.NewStreamableHTTPHandler(choose, &sdk.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	web := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch origin := r.Header.Get("Origin"); {
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "requests from web pages are refused", http.StatusForbidden)
		// Later versions have no sessions, and so no conversations. A host that is refused one falls back to the handshake.
		case r.Header.Get("Mcp-Protocol-Version") > lastWithHandshake && !g.config.Stateful:
			stateless.ServeHTTP(w, r)
		default:
			if open := sessions(); len(open) >= maxSessions && r.Header.Get("Mcp-Session-Id") == "" {
				go open[0].Close() // It waits for the session's calls.
			}
			stateful.ServeHTTP(w, r)
		}
	})}
	defer context.AfterFunc(ctx, func() { web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving MCP: %w", err)
	}
	for _, session := range sessions() {
		session.Close()
	}
	talks.wait()
	return nil
}
