// Command paddock runs programs, and the brokers and nodes that they run on.
//
// A node's children are this same binary, taken over by package worker's
// initialiser, so nothing here may do work at package level.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/cmd/paddock/internal/report"
	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

type commands struct {
	Run     runCommand     `cmd:"" help:"Run a program."`
	Runs    runsCommand    `cmd:"" help:"List, show, decide, resume and delete durable runs."`
	Invoke  invokeCommand  `cmd:"" help:"Call a function that a retained execution holds."`
	Release releaseCommand `cmd:"" help:"End a retained execution or a session."`
	Types   typesCommand   `cmd:"" help:"Print TypeScript declarations for the tools of MCP servers and REST APIs."`
	MCP     mcpCommand     `cmd:"" name:"mcp" help:"Serve code mode to an MCP host, in front of other MCP servers."`
	Serve   serveCommand   `cmd:"" help:"Serve an SDK, with JSON-RPC on standard input and output."`
	Dev     devCommand     `cmd:"" help:"Run a broker and a node in one process."`
	Broker  brokerCommand  `cmd:"" help:"Run a NATS server."`
	Worker  workerCommand  `cmd:"" help:"Run a node, which executes programs."`
	Status  statusCommand  `cmd:"" help:"List the nodes of a fleet."`
	Jobs    jobsCommand    `cmd:"" help:"List the jobs that a fleet is running or has queued."`
	Cancel  cancelCommand  `cmd:"" help:"Stop a job by its run id."`
	Health  healthCommand  `cmd:"" help:"Probe a node's admin listener."`
	Version versionCommand `cmd:"" help:"Print the version and the JavaScript engine."`
}

const (
	exitFailed    = 1
	exitUsage     = 2
	exitRetryable = 3
	exitPaused    = 4
)

// usageError is a mistake in flags, variables or the files that they name.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// usage marks err, if there is one, as the user's mistake.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// retryableError is a failure that is no job's fault, and that may pass.
type retryableError struct{ error }

// reportedError has been printed already, and only sets the exit status.
type reportedError struct{ error }

func (e reportedError) Unwrap() error { return e.error }

func main() {
	err := execute(os.Args[1:])
	if err == nil {
		return
	}
	if !errors.As(err, &reportedError{}) {
		terminal.NewPrinter(os.Stderr).Error(report.Redact(err.Error()))
	}
	os.Exit(exitStatus(err))
}

func exitStatus(err error) int {
	var fault *protocol.Fault
	switch {
	case errors.As(err, &usageError{}):
		return exitUsage
	case errors.As(err, &retryableError{}), errors.As(err, &fault) && fault.Retryable():
		return exitRetryable
	case errors.Is(err, protocol.Paused):
		return exitPaused
	}
	return exitFailed
}

func execute(args []string) error {
	// Manifests and shells leave variables empty to mean unset.
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "PADDOCK_") && value == "" {
			_ = os.Unsetenv(name)
		}
	}
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = append(args[1:], "--help")
	case args[0] == "--version":
		args[0] = "version"
	case args[0] == "invoke":
		negativeNumbersAsValues(args)
	}
	parser, err := kong.New(&commands{},
		kong.Name("paddock"),
		kong.Description("Paddock runs JavaScript that calls your tools, in a fresh V8 isolate in a child process.\n\n"+
			"    paddock run -e 'return 1 + 1'\n\n"+
			"Exit status: 0 success, 1 the run failed, 2 wrong usage, 3 a fault that may pass if you retry, 4 a durable run waits for a decision."),
		kong.DefaultEnvars("PADDOCK"),
		kong.WithHyphenPrefixedParameters(true),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
		kong.ExplicitGroups([]kong.Group{
			{Key: "job", Title: "Limits of the job:"},
			{Key: "durable", Title: "Approval and durable runs:"},
			{Key: "node", Title: "The node:"},
			{Key: "nats", Title: "The connection:"},
			{Key: "service", Title: "The process:"},
		}))
	if err != nil {
		return err
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		return misused(args, err)
	}
	return parsed.Run()
}

// misused reports a command line that did not parse, as JSON if it asked for that.
func misused(args []string, cause error) error {
	help := "paddock --help"
	var parse *kong.ParseError
	if errors.As(cause, &parse) && parse.Context != nil && parse.Context.Selected() != nil {
		help = parse.Context.Selected().FullPath() + " --help"
	}
	err := usagef("%w (see `%s`)", cause, help)
	if hint := commonSlip(args, parse); hint != "" {
		err = usagef("%s (see `%s`)", hint, help)
	}
	asJSON := slices.Contains(args, "--json") || slices.Contains(args, "--json=true") ||
		slices.Contains([]string{"1", "true", "yes"}, strings.ToLower(os.Getenv("PADDOCK_JSON")))
	if asJSON && (slices.Contains(args, "run") || slices.Contains(args, "runs") || slices.Contains(args, "invoke")) {
		return outputFlags{JSON: true}.report(nil, err, nil)
	}
	return err
}

// commonSlip explains a command line that the parser would answer with a wrong guess, or returns "".
func commonSlip(args []string, parse *kong.ParseError) string {
	if parse == nil || parse.Context == nil {
		return ""
	}
	if parse.Context.Selected() == nil {
		if info, err := os.Stat(args[0]); err == nil && info.Mode().IsRegular() || args[0] == "-e" {
			return fmt.Sprintf("the command is missing; write `paddock run %s`", args[0])
		}
		return ""
	}
	for _, flag := range parse.Context.Flags() {
		if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg+"=", "-"+flag.Name+"=") }) {
			return fmt.Sprintf("-%s needs two dashes: --%[1]s", flag.Name)
		}
	}
	return ""
}

// signals returns a context that the first SIGINT or SIGTERM ends, and one that
// the second ends. A third kills the process.
func signals() (first, second context.Context) {
	first, endFirst := context.WithCancel(context.Background())
	second, endSecond := context.WithCancel(context.Background())
	received := make(chan os.Signal, 2)
	signal.Notify(received, os.Interrupt, syscall.SIGTERM)
	// A closed pipe is then an error from Write, and no longer ends the process before it has tidied up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		<-received
		endFirst()
		<-received
		endSecond()
		signal.Stop(received)
	}()
	return first, second
}

// interruptible returns a context that SIGINT or SIGTERM ends. A second signal exits at once.
func interruptible() context.Context {
	first, second := signals()
	context.AfterFunc(second, func() { os.Exit(exitFailed) })
	return first
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Printf("paddock %s (%s)\n", worker.Version(), worker.Engine())
	return err
}
