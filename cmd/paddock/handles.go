package main

import (
	"encoding/json"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/telemetry"
)

type invokeCommand struct {
	ExecutionID string   `arg:"" name:"execution-id" help:"The executionId that run --retain printed."`
	HandleID    int      `arg:"" name:"handle-id" help:"The function's number among its handles."`
	Args        []string `arg:"" name:"json" optional:"" sep:"none" help:"The function's arguments, each as JSON."`

	Output outputFlags `embed:""`
	Tools  toolFlags   `embed:""`
	Clocks clockFlags  `embed:"" group:"job"`
	Caller callerFlags `embed:"" group:"nats"`
}

func (*invokeCommand) Help() string {
	return `The execution keeps its state between invocations. Its tool calls go to this command's --mcp servers and --openapi APIs.

Examples:

    paddock run --server nats://127.0.0.1:4222 --retain -e 'let sum = 0; return {add: n => sum += n}'
    paddock invoke --server nats://127.0.0.1:4222 EXECUTION_ID 1 5
    paddock invoke EXECUTION_ID 1 '{"name": "Ada"}' '"some text"' -3`
}

func (c *invokeCommand) Run() error {
	var undo cleanup
	defer undo.run()
	result, err := c.invoke(&undo)
	return c.Output.report(result, err, nil)
}

func (c *invokeCommand) invoke(undo *cleanup) (*client.Result, error) {
	onEvent, shown := c.Output.watch()
	defer shown()
	invocation := client.Invocation{
		Handle:  client.Handle{ExecutionID: strings.TrimSpace(c.ExecutionID), ID: c.HandleID},
		Limits:  c.Clocks.limits(),
		OnEvent: onEvent,
	}
	for i, arg := range c.Args {
		var value json.RawMessage
		if err := json.Unmarshal([]byte(arg), &value); err != nil {
			return nil, usagef(`argument %d is not JSON (%w); text needs quotes of its own, as in '"hello"'`, i+1, err)
		}
		invocation.Args = append(invocation.Args, value)
	}
	tools, err := c.Tools.load(warnings())
	if err != nil {
		return nil, err
	}
	ctx := telemetry.WithParent(interruptible())
	caller, err := c.Caller.dial(ctx, undo, warnings())
	if err != nil {
		return nil, err
	}
	if invocation.Providers, err = tools.start(ctx, undo); err != nil {
		return nil, err
	}
	return caller.Invoke(ctx, invocation)
}

// negativeNumbersAsValues keeps an argument such as -3 from being read as a
// flag. JSON allows the space that this puts in front.
func negativeNumbersAsValues(args []string) {
	for i, arg := range args {
		if strings.HasPrefix(arg, "-") && json.Valid([]byte(arg)) {
			args[i] = " " + arg
		}
	}
}

type releaseCommand struct {
	ExecutionID string      `arg:"" name:"execution-id" help:"The executionId that run --retain or --session printed."`
	Caller      callerFlags `embed:"" group:"nats"`
}

func (*releaseCommand) Help() string {
	return `Example:

    paddock release --server nats://127.0.0.1:4222 EXECUTION_ID`
}

func (c *releaseCommand) Run() error {
	var undo cleanup
	defer undo.run()
	ctx := telemetry.WithParent(interruptible())
	caller, err := c.Caller.dial(ctx, &undo, warnings())
	if err != nil {
		return err
	}
	return caller.Release(ctx, strings.TrimSpace(c.ExecutionID))
}
