// Agent answers a question with Claude, which writes programs that call this process's tools.
// It is a module of its own, so that Paddock's users do not depend on Anthropic's SDK.
//
//	cd examples/agent
//	ANTHROPIC_API_KEY=... go run . "Which month sold the most? Show me a chart."
package main

import (
	"context"
	"flag"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/anthropics/anthropic-sdk-go"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/worker/local"
)

func main() {
	model := flag.String("model", anthropic.ModelClaudeSonnet5_5, "the `model` that writes the programs")
	turns := flag.Int("turns", 10, "how many times to ask the model, at most")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("give the question as one argument")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, agent{api: anthropic.NewClient(), model: *model, maxTurns: *turns}, flag.Arg(0), os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run gives the agent its tools, on an embedded node, and has it answer.
func run(ctx context.Context, a agent, question string, out io.Writer) error {
	paddock, err := local.Start(local.Config{})
	if err != nil {
		return err
	}
	defer paddock.Close()
	nodes, err := paddock.Nodes(ctx)
	if err != nil {
		return err
	}
	set, err := codetool.New(paddock, codetool.Config{Request: client.Request{Providers: []client.Provider{shop()}}, Nodes: nodes})
	if err != nil {
		return err
	}
	a.tools = set.Tools()
	return a.answer(ctx, question, out)
}
