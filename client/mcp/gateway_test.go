package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/mcp/internal/session"
	"github.com/paddock/paddock/protocol"
)

// echoExecutor gives a program's text as its value, and holds "wait" until it is
// cancelled. The command's tests put a gateway in front of a real node.
type echoExecutor struct{ waiting, cancelled chan struct{} }

func (e echoExecutor) Execute(ctx context.Context, request client.Request) (*client.Result, error) {
	if request.Code != "wait" {
		return &client.Result{Value: json.RawMessage(request.Code)}, nil
	}
	e.waiting <- struct{}{}
	<-ctx.Done()
	e.cancelled <- struct{}{}
	return &client.Result{}, protocol.Cancelled.Faultf("cancelled")
}

func newTestGateway(t *testing.T) (*Gateway, echoExecutor) {
	executor := echoExecutor{make(chan struct{}, 1), make(chan struct{}, 1)}
	gateway, err := NewGateway(executor, codetool.Config{})
	if err != nil {
		t.Fatal(err)
	}
	return gateway, executor
}

func serve(t *testing.T, gateway *Gateway) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- gateway.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return "http://" + listener.Addr().String() + "/mcp"
}

func TestGatewayOverHTTP(t *testing.T) {
	gateway, executor := newTestGateway(t)
	url := serve(t, gateway)
	for _, version := range []string{session.LastWithHandshake, "2026-07-28"} {
		host, err := sdk.NewClient(implementation(), nil).Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: url}, &sdk.ClientSessionOptions{ProtocolVersion: version})
		if err != nil || host.InitializeResult().ProtocolVersion != version {
			t.Fatalf("%s: %v", version, err)
		}
		execute := func(ctx context.Context, code any) (*sdk.CallToolResult, error) {
			return host.CallTool(ctx, &sdk.CallToolParams{Name: "execute", Arguments: map[string]any{"code": code}})
		}
		result, err := execute(t.Context(), `{"id":12345678901234567891,"shots":[{"type":"image","mimeType":"image/png","data":"UE5H"}]}`)
		if err != nil || len(result.Content) != 2 {
			t.Fatalf("result = %+v, %v", result, err)
		}
		text, image := result.Content[0].(*sdk.TextContent).Text, result.Content[1].(*sdk.ImageContent)
		if !strings.Contains(text, "12345678901234567891") || !strings.Contains(text, "(attachment 1)") || string(image.Data) != "PNG" {
			t.Errorf("text = %s, image = %q", text, image.Data)
		}
		if result, err := execute(t.Context(), nil); err != nil || !result.IsError {
			t.Errorf("without code: %+v, %v", result, err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			<-executor.waiting
			cancel()
		}()
		_, err = execute(ctx, "wait")
		wantError(t, err, "canceled")
		<-executor.cancelled
		host.Close()
	}
}

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"h","version":"1"}}}`

func TestGatewayRefusesWebPages(t *testing.T) {
	gateway, _ := newTestGateway(t)
	url := serve(t, gateway)
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{"", "", http.StatusOK},
		{"", "https://page.test", http.StatusForbidden},
		{"", "http://127.0.0.1:1", http.StatusForbidden},
		{"", "null", http.StatusForbidden},
		{"page.test", "http://page.test", http.StatusForbidden},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(initialize))
		request.Host = c.host
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Origin": {c.origin}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != c.want {
			t.Errorf("%+v: status %d", c, response.StatusCode)
		}
	}
}

// everywhere is a loopback listener that claims to be on all interfaces.
type everywhere struct{ net.Listener }

func (everywhere) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestGatewayStaysOnLoopback(t *testing.T) {
	gateway, _ := newTestGateway(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, gateway.Serve(ctx, everywhere{listener}), "only on loopback")
}

func TestGatewayOverStdio(t *testing.T) {
	for _, ending := range []string{"input", "context"} {
		gateway, executor := newTestGateway(t)
		in, send := io.Pipe()
		receive, out := io.Pipe()
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- gateway.ServeStdio(ctx, in, out) }()
		answers := bufio.NewScanner(receive)
		for _, c := range []struct{ line, want string }{{"garbage", "-32700"}, {initialize, `"paddock"`}} {
			if _, err := io.WriteString(send, c.line+"\n"); err != nil || !answers.Scan() || !strings.Contains(answers.Text(), c.want) {
				t.Fatalf("%s was answered with %s, %v", c.line, answers.Text(), err)
			}
		}
		go func() { _, _ = io.Copy(io.Discard, receive) }()
		_, _ = io.WriteString(send, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"execute","arguments":{"code":"wait"}}}`+"\n")
		<-executor.waiting
		if ending == "input" {
			send.Close()
		} else {
			cancel()
		}
		<-executor.cancelled
		if err := <-done; err != nil {
			t.Errorf("after the end of the %s: %v", ending, err)
		}
		cancel()
		send.Close()
		out.Close()
	}
}
