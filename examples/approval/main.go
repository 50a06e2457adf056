// Approval runs a program whose refunds wait for a person. Quit at a question, and start it
// again tomorrow: the run goes on where it was, and no order is refunded twice.
//
//	go run ./examples/approval
package main

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/local"
)

//go:embed refund.js
var program string

// id names the piece of work. An application would take it from a ticket or a message.
const id = "damaged-orders"

func main() {
	cache, err := os.UserCacheDir()
	if err == nil {
		err = run(context.Background(), filepath.Join(cache, "paddock-approval-example"), os.Stdin, os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string, in io.Reader, out io.Writer) error {
	paddock, err := local.Start(local.Config{})
	if err != nil {
		return err
	}
	defer paddock.Close()
	store, err := durable.OpenDir(dir)
	if err != nil {
		return err
	}
	runner, err := durable.New(paddock.Client, durable.Config{Store: store})
	if err != nil {
		return err
	}

	request := durable.Request{Request: client.Request{Code: program, Providers: []client.Provider{shop(out)}}, Ask: []string{"writes"}}
	for answers := bufio.NewScanner(in); ; {
		// The same call starts the run, continues it, or returns its outcome.
		result, err := runner.Run(ctx, id, request)
		if err == nil {
			fmt.Fprintf(out, "%s\nTo start afresh: paddock runs delete %s --store %s\n", result.Value, id, dir)
		}
		if !errors.Is(err, protocol.Paused) {
			return err
		}
		// From here on, the run holds no process and no slot.
		for _, call := range result.Waiting {
			if call.Reason == durable.Unknown {
				return fmt.Errorf("call %d may have taken effect; see `paddock runs show %s --store %s`", call.Number, id, dir)
			}
			// The program chose the input, so it is quoted.
			fmt.Fprintf(out, "Allow %s.%s with %#q? [y/N] ", call.Provider, call.Tool, call.Input)
			if !answers.Scan() {
				fmt.Fprintln(out, "\nThe run waits. Start this again to go on.")
				return answers.Err()
			}
			decision := durable.Decision{Verdict: durable.Deny, By: "the terminal", Reason: "the operator said no"}
			if strings.HasPrefix(strings.ToLower(answers.Text()), "y") {
				decision = durable.Decision{Verdict: durable.Approve, By: "the terminal"}
			}
			if _, err := runner.Decide(ctx, id, decision, call.Number); err != nil {
				return err
			}
		}
	}
}

func shop(out io.Writer) client.Provider {
	type order struct {
		ID      int  `json:"id"`
		Damaged bool `json:"damaged"`
	}
	orders := client.Func("orders", "Lists recent orders.", func(context.Context, struct{}) ([]order, error) {
		return []order{{101, true}, {102, false}, {103, true}}, nil
	})
	orders.Annotations.ReadOnly = true

	type refundInput struct {
		OrderID int `json:"orderId"`
	}
	refund := client.Func("refund", "Refunds an order in full.", func(_ context.Context, in refundInput) (struct{}, error) {
		_, err := fmt.Fprintf(out, "Refunded order %d.\n", in.OrderID)
		return struct{}{}, err
	})
	return client.Provider{Name: "shop", Tools: []client.Tool{orders, refund}}
}
