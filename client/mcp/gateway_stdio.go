package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/internal/lines"
)

// ServeStdio serves one host until in ends or ctx does. Either cancels running programs.
func (g *Gateway) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	t, err := g.newTenant(ctx, "")
	if err != nil {
		return err
	}
	defer t.close()
	// A read of standard input cannot be interrupted, and a read of this pipe can.
	requests, feed := io.Pipe()
	go func() {
		_, err := io.Copy(feed, in)
		feed.CloseWithError(err)
	}()
	conn := &hostConn{bufio.NewReader(requests), lines.NewWriter(out), feed}
	if err := t.server.Run(ctx, conn); err != nil && ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("serving MCP: %w", err)
	}
	return nil
}

// hostConn is the stdio transport. The SDK's own ends the session at the first line that is no message.
type hostConn struct {
	in  *bufio.Reader
	out *lines.Writer
	io.Closer
}

func (c *hostConn) Connect(context.Context) (sdk.Connection, error) { return c, nil }

func (c *hostConn) SessionID() string { return "" }

func (c *hostConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		line, err := lines.Read(c.in)
		if err != nil {
			return nil, err
		}
		if message, err := jsonrpc.DecodeMessage(line); err == nil {
			return message, nil
		}
		if len(bytes.TrimSpace(line)) > 0 {
			// If the host has gone, the next read says so.
			_ = c.out.Write(ctx, []byte(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"each line must be one JSON-RPC message"}}`))
		}
	}
}

func (c *hostConn) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return c.out.Write(ctx, data)
}
