package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/internal/alarm"
)

// maxFrame bounds one message from a server. It is far above what a program
// is given by default, so that an oversized result fails its call and not the session.
const maxFrame = 256 << 20

// wire sits between the SDK and its transport and keeps results as the text that
// the server sent. The SDK decodes numbers into float64 and objects into maps,
// which would round big integers and shuffle keys.
type wire struct {
	sdk.Connection
	transport sdk.Transport

	mu      sync.Mutex
	pending map[jsonrpc.ID]*receipt
	// settled is signalled whenever pending shrinks.
	settled chan struct{}
	version string
}

// receipt is one request's side channel, carried in its context. Read its
// fields only once the SDK's call has returned.
type receipt struct {
	method string
	// sent says that the request was given to a session that the server may still have.
	sent bool
	// reached says that the server may have acted on it.
	reached atomic.Bool
	result  json.RawMessage
}

type receiptKey struct{}

func withReceipt(ctx context.Context) (context.Context, *receipt) {
	e := &receipt{}
	return context.WithValue(ctx, receiptKey{}, e), e
}

func newWire() *wire {
	return &wire{pending: map[jsonrpc.ID]*receipt{}, settled: make(chan struct{}, 1)}
}

func (w *wire) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	if w.Connection, err = w.transport.Connect(ctx); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *wire) Write(ctx context.Context, message jsonrpc.Message) error {
	request, ok := message.(*jsonrpc.Request)
	if !ok {
		return w.Connection.Write(ctx, message)
	}
	if !request.IsCall() {
		if request.Method == "notifications/cancelled" {
			defer w.take(cancelledID(request))
		}
		return w.Connection.Write(ctx, message)
	}
	e, ok := ctx.Value(receiptKey{}).(*receipt)
	if !ok {
		e = &receipt{}
	}
	w.mu.Lock()
	e.method = request.Method
	w.pending[request.ID] = e
	w.mu.Unlock()
	// A failed POST may have been read all the same.
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { e.reached.Store(true) }})
	err := w.Connection.Write(ctx, message)
	if err == nil {
		e.reached.Store(true)
	}
	e.sent = !errors.Is(err, sdk.ErrSessionMissing)
	if err != nil && ctx.Err() == nil { // A cancelled call stays pending until the server has been told.
		w.take(request.ID)
	}
	return err
}

func cancelledID(notice *jsonrpc.Request) jsonrpc.ID {
	var params sdk.CancelledParams
	_ = json.Unmarshal(notice.Params, &params) // The SDK has just encoded it.
	id, _ := jsonrpc.MakeID(params.RequestID)
	return id
}

func (w *wire) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := w.Connection.Read(ctx)
	response, ok := message.(*jsonrpc.Response)
	if err != nil || !ok {
		return message, err
	}
	e := w.take(response.ID)
	if e == nil || response.Error != nil {
		return response, nil
	}
	e.result = response.Result
	switch e.method {
	case "tools/call":
		// Spare the SDK a decoding that nobody reads, and that fails on content types newer than it.
		response.Result = json.RawMessage(`{"content":[]}`)
	case "initialize":
		var result struct{ ProtocolVersion string }
		if json.Unmarshal(response.Result, &result) == nil {
			w.mu.Lock()
			w.version = result.ProtocolVersion
			w.mu.Unlock()
		}
	}
	return response, nil
}

// protocolVersion is what the handshake agreed on. The SDK tells its HTTP
// transport through a private method, which does not reach through a wrapper.
func (w *wire) protocolVersion() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.version
}

func (w *wire) take(id jsonrpc.ID) *receipt {
	w.mu.Lock()
	defer w.mu.Unlock()
	e := w.pending[id]
	delete(w.pending, id)
	alarm.Wake(w.settled)
	return e
}

// flush gives cancellations, which the SDK sends in the background, a moment to leave.
func (w *wire) flush() {
	deadline := time.After(500 * time.Millisecond)
	for {
		w.mu.Lock()
		open := len(w.pending)
		w.mu.Unlock()
		if open == 0 {
			return
		}
		select {
		case <-w.settled:
		case <-deadline:
			return
		}
	}
}
