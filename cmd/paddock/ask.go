package main

import (
	"bufio"
	"context"
	"os"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
	"github.com/paddock/paddock/internal/ask"
	"github.com/paddock/paddock/protocol"
)

// prompter asks at the terminal about one call at a time.
type prompter struct {
	patterns []string
	out      terminal.Printer
	answers  *bufio.Reader
	turn     chan struct{}
}

func newPrompter(undo *cleanup, patterns []string) (*prompter, error) {
	in, out := os.Stdin, os.Stderr
	if !terminal.Is(in) || !terminal.Is(out) {
		tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
		switch {
		case err == nil:
			undo.add(func() { _ = tty.Close() })
			in, out = tty, tty
		case !terminal.Is(in):
			return nil, usagef("--ask has no terminal to ask at; add --durable ID, and the run waits for `paddock runs approve`")
		}
	}
	return &prompter{patterns: patterns, out: terminal.NewPrinter(out), answers: bufio.NewReader(in), turn: make(chan struct{}, 1)}, nil
}

// checkAsk refuses a pattern that covers none of the providers' tools.
func checkAsk(patterns []string, providers []client.Provider) error {
	var program protocol.Program
	for _, provider := range providers {
		declared := protocol.Provider{Name: provider.Name}
		for _, tool := range provider.Tools {
			declared.Tools = append(declared.Tools, tool.Name)
		}
		program.Providers = append(program.Providers, declared)
	}
	if fault := ask.Check(patterns, &program, nil); fault != nil {
		return fault
	}
	return nil
}

// attach makes a request ask. The starts of its calls are no longer shown, since one would follow its own question.
func (p *prompter) attach(request *client.Request) {
	request.Interceptor = p.intercept
	if show := request.OnEvent; show != nil {
		request.OnEvent = func(event client.Event) {
			if event.CallStarted == nil {
				show(event)
			}
		}
	}
	if request.Outbound == protocol.OutboundNative {
		p.out.Notef("--ask covers tools only: the node performs fetches without asking")
	}
}

func (p *prompter) intercept(ctx context.Context, call client.ToolCall, next client.Handler) (any, error) {
	if ask.Match(p.patterns, call.Provider, call.Tool.Name, call.Tool.Annotations.ReadOnly) && !p.approves(ctx, call) {
		return nil, &client.ToolError{Code: "DENIED", Message: "the call was denied at the terminal"}
	}
	return next(ctx, call.Input)
}

func (p *prompter) approves(ctx context.Context, call client.ToolCall) bool {
	select {
	case p.turn <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	p.out.Question(call)
	answer := make(chan string, 1)
	// The turn is kept until the line comes, so that an answer is never taken for the next call's.
	go func() {
		line, _ := p.answers.ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
		<-p.turn
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes"
	case <-ctx.Done():
		return false
	}
}
