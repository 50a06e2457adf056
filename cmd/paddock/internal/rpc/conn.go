// Package rpc is one end of a JSON-RPC 2.0 conversation, with a message on each line, and requests and cancellation in both directions.
//
// The reader never waits for a handler or for a write, so a peer that is busy writing cannot deadlock it.
package rpc

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/lines"
)

const (
	// MaxOpen bounds the peer's open requests.
	MaxOpen = 4096
	// lastWords is how long an answer is still taken once its request has been cancelled.
	lastWords = time.Second
	// shutdownWait bounds the wait for cancelled requests. A durable run needs 2.5 s to record where it stands.
	shutdownWait = 4 * time.Second
)

var (
	// ErrBroken is a line that is too long, or is no message. It ends the conversation, since it may have been an answer.
	ErrBroken = errors.New("a line on standard input is broken")
	// ErrBusy refuses a request beyond [MaxOpen].
	ErrBusy = fmt.Errorf("%d requests are open already; wait for some to end", MaxOpen)
)

// Request is one of the peer's.
type Request struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	// Refusal, if set, is what to answer instead of doing the work. It is [ErrBusy] or [ErrTooDeep].
	Refusal error
}

// Conn is safe for concurrent use.
type Conn struct {
	maxLine int

	writing sync.Mutex
	out     io.Writer

	mu sync.Mutex
	// open has the peer's requests, and asked has ours, by id.
	open   map[string]context.CancelFunc
	asked  map[string]chan message
	lastID int
	// handlers counts the goroutines that answer the peer. None starts once closed is set.
	handlers sync.WaitGroup
	closed   bool
}

// NewConn returns a connection that writes to out. No line may be longer than maxLine.
func NewConn(out io.Writer, maxLine int) *Conn {
	return &Conn{maxLine: maxLine, out: out, open: map[string]context.CancelFunc{}, asked: map[string]chan message{}}
}

// Serve gives each request to handle, on a goroutine of its own, until in or ctx ends. It then cancels
// them all, and waits a moment for them. handle must answer with [Conn.Reply] or [Conn.Fail].
func (c *Conn) Serve(ctx context.Context, in io.Reader, handle func(context.Context, Request)) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() { ended <- c.read(ctx, in, handle) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	cancel()
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()

	done := make(chan struct{})
	go func() {
		if errors.Is(err, ErrBroken) {
			_ = c.Fail(json.RawMessage("null"), &Error{Code: ParseError, Message: err.Error()})
		}
		c.handlers.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(shutdownWait):
	}
	return err
}

func (c *Conn) read(ctx context.Context, in io.Reader, handle func(context.Context, Request)) error {
	reader := bufio.NewReaderSize(in, 64<<10)
	tooLong := fmt.Errorf("%w: it is longer than %s", ErrBroken, format.Size(int64(c.maxLine)))
	for {
		line, err := lines.ReadRaw(reader, c.maxLine, tooLong)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(bytes.TrimSpace(line)) == 0:
			continue
		}
		m, err := decode(line)
		if err == nil {
			err = c.take(ctx, m, handle)
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrBroken, err)
		}
	}
}

// take passes a message to whoever it is for.
func (c *Conn) take(ctx context.Context, m message, handle func(context.Context, Request)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := string(m.ID)
	switch {
	case c.closed:
	case m.Method == "":
		if waiter := c.asked[id]; waiter != nil { // otherwise, it came too late
			delete(c.asked, id)
			waiter <- m
		}
	case m.ID == nil:
		var target struct{ ID json.RawMessage }
		if m.Method != "cancel" || json.Unmarshal(m.Params, &target) != nil || target.ID == nil {
			return errors.New("the only notification is cancel, with the id of a request; anything else needs an id of its own")
		}
		if cancel := c.open[string(target.ID)]; cancel != nil {
			cancel()
		}
	case c.open[id] != nil:
		return fmt.Errorf("the id %s is that of an open request", format.Clip(id, 80))
	case len(c.open) >= 16*MaxOpen:
		return errors.New("requests keep coming, and their refusals are not read")
	default:
		request := Request{ID: m.ID, Method: m.Method, Params: m.Params}
		if len(c.open) >= MaxOpen {
			request.Params, request.Refusal = nil, ErrBusy
		} else if m.tooDeep {
			request.Refusal = ErrTooDeep
		}
		ctx, cancel := context.WithCancel(ctx)
		c.open[id] = cancel
		c.handlers.Go(func() {
			defer cancel()
			handle(ctx, request)
		})
	}
	return nil
}

// Reply answers a request. After an error, which says why the result cannot be sent, the request is still open.
func (c *Conn) Reply(id json.RawMessage, result any) error { return c.answer(id, "result", result) }

// Fail is [Conn.Reply] with an error.
func (c *Conn) Fail(id json.RawMessage, failure *Error) error { return c.answer(id, "error", failure) }

func (c *Conn) answer(id json.RawMessage, body string, value any) error {
	line, err := encode(id, "", body, value, c.maxLine)
	if err != nil {
		return err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	// The id is free before the peer can have read its answer.
	c.mu.Lock()
	delete(c.open, string(id))
	c.mu.Unlock()
	_, _ = c.out.Write(line)
	return nil
}

// Notify sends a notification, if it fits a line.
func (c *Conn) Notify(method string, params any) {
	if line, err := encode(nil, method, "params", params, c.maxLine); err == nil {
		c.write(line)
	}
}

// write has no error, since a peer that is gone shows as the end of the input.
func (c *Conn) write(line []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, _ = c.out.Write(line)
}

// Ask sends a request, and waits for its result. The error is an [*Error] of the peer's, [ErrTooDeep], or that
// of ctx, which alone ends the wait for a peer that is gone. After any other error, nothing was sent.
func (c *Conn) Ask(ctx context.Context, method string, params any) (json.RawMessage, error) {
	waiter := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	id := json.RawMessage(strconv.Itoa(c.lastID))
	c.asked[string(id)] = waiter
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.asked, string(id))
	}()
	line, err := encode(id, method, "params", params, c.maxLine)
	if err != nil {
		return nil, err
	}
	c.write(line)

	var m message
	select {
	case m = <-waiter:
	case <-ctx.Done():
		c.Notify("cancel", map[string]any{"id": id})
		select {
		case m = <-waiter:
		case <-time.After(lastWords):
			return nil, ctx.Err()
		}
	}
	switch {
	case m.Error != nil:
		return nil, m.Error
	case m.tooDeep:
		return nil, ErrTooDeep
	}
	return m.Result, nil
}
