package faults

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/protocol"
)

// NATSStore names JetStream as the store. Anything else is a directory.
const NATSStore = "nats"

func runID(request int) string { return "request-" + strconv.Itoa(request) }

func openRunner(ctx context.Context, c *client.Client, nc *nats.Conn, where string) (*durable.Runner, error) {
	var store durable.Store
	var err error
	if where == NATSStore {
		store, err = durable.OpenJetStream(ctx, nc, durable.JetStreamConfig{})
	} else {
		store, err = durable.OpenDir(where)
	}
	if err != nil {
		return nil, err
	}
	return durable.New(c, durable.Config{Store: store})
}

// Call is a caller process. It runs each request whose number it reads, until in ends. It writes
// "effect REQUEST CLAIMED STEP" as a handler starts, so that the ledger outlives it, and then "done" or "again".
func Call(ctx context.Context, servers, store string, in io.Reader, out io.Writer) error {
	nc, err := nats.Connect(servers, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.Timeout(time.Minute))
	if err != nil {
		return err
	}
	defer nc.Close()
	c, err := client.New(nc, client.Config{})
	if err != nil {
		return err
	}
	defer c.Close()
	runner, err := openRunner(ctx, c, nc, store)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		request, err := strconv.Atoi(lines.Text())
		if err != nil {
			return err
		}
		go func() {
			_, err := runner.Run(ctx, runID(request), durable.Request{Request: newRequest(request, func(claimed, step int) {
				_, _ = fmt.Fprintln(out, "effect", request, claimed, step)
			})})
			word := "done"
			if fault, ok := errors.AsType[*protocol.Fault](err); ok && fault.Retryable() {
				word = "again"
			}
			_, _ = fmt.Fprintln(out, word, request, 0, 0)
		}()
	}
	return lines.Err()
}
