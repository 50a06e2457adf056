package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/cmd/paddock/internal/natsconn"
	"github.com/paddock/paddock/cmd/paddock/internal/report"
	"github.com/paddock/paddock/cmd/paddock/internal/terminal"
	"github.com/paddock/paddock/cmd/paddock/internal/units"
	"github.com/paddock/paddock/protocol"
)

const natsStore = "nats"

// storeFlags say where durable runs are kept.
type storeFlags struct {
	Store         string      `placeholder:"DIR|nats" help:"Where durable runs are kept: a directory, or nats for JetStream at --server. Default: ~/.local/state/paddock/runs."`
	StoreReplicas units.Count `placeholder:"N" help:"Copies of the JetStream stream, if it has to be created. Default: 3 in a cluster, or else 1."`
}

func (f storeFlags) open(ctx context.Context, undo *cleanup, caller callerFlags, logger *slog.Logger) (durable.Store, error) {
	if f.Store != natsStore {
		dir, err := f.dir()
		if err != nil {
			return nil, err
		}
		return durable.OpenDir(dir)
	}
	dialer, err := caller.NATS.Dialer()
	if err != nil {
		return nil, usage(err)
	}
	// The store has a connection of its own, so that a lease's renewal never waits behind a tool's large answer.
	nc, err := dialer.Dial(ctx, "paddock store", logger)
	if err != nil {
		return nil, err
	}
	undo.add(nc.Close)
	return durable.OpenJetStream(ctx, nc, durable.JetStreamConfig{Prefix: caller.Fleet.Prefix, Replicas: int(f.StoreReplicas)})
}

func (f storeFlags) dir() (string, error) {
	switch state := os.Getenv("XDG_STATE_HOME"); {
	case strings.Contains(f.Store, "://"):
		return "", usagef("--store is a directory, or the word nats; for JetStream, write --store nats --server URL")
	case f.Store != "":
		return kong.ExpandPath(f.Store), nil
	case filepath.IsAbs(state):
		return filepath.Join(state, "paddock", "runs"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", usagef("there is no default place for durable runs (%v); name one with --store DIR", err)
	}
	return filepath.Join(home, ".local", "state", "paddock", "runs"), nil
}

// durableFlags are for the commands that run programs durably.
type durableFlags struct {
	Ask     []string       `sep:"none" placeholder:"PATTERN" help:"Calls that need approval: a glob over provider.tool, or writes for every tool that is not read-only. May be repeated."`
	MaxWait units.Duration `placeholder:"TIME" help:"How long a new run may wait for a decision before it fails. Default: for ever."`
	Runner  runnerFlags    `embed:""`
}

// runnerFlags say how journals are kept.
type runnerFlags struct {
	Store      storeFlags     `embed:""`
	Retention  units.Duration `placeholder:"TIME" help:"How long a new run is kept once it has finished. Default: 7d."`
	MaxJournal units.Size     `placeholder:"SIZE" help:"A run's journal. Default: 256MiB."`
}

// checkUnused refuses a typed flag that only a durable run would heed.
func (durableFlags) checkUnused(parsed *kong.Context) error {
	for _, element := range parsed.Path {
		if flag := element.Flag; flag != nil && flag.Group != nil && flag.Group.Key == "durable" && flag.Name != "ask" && flag.Name != "durable" {
			return usagef("--%s is for durable runs; add --durable, or leave it out", flag.Name)
		}
	}
	return nil
}

// open opens the store, and returns the configuration of a runner on it.
func (f runnerFlags) open(ctx context.Context, undo *cleanup, caller callerFlags, logger *slog.Logger) (durable.Config, error) {
	if f.Store.Store == natsStore && !caller.NATS.Remote() && natsconn.EnvironmentURL() == "" {
		return durable.Config{}, usagef("--store nats needs --server: an embedded broker ends with this command; " +
			"start `paddock dev --jetstream DIR`, and add --server nats://127.0.0.1:4222")
	}
	store, err := f.Store.open(ctx, undo, caller, logger)
	return durable.Config{Store: store, Retention: time.Duration(f.Retention), MaxJournal: int64(f.MaxJournal)}, err
}

// durably is [jobFlags.start] for a durable run. It returns once the events of run have been written.
func (f jobFlags) durably(ctx context.Context, undo *cleanup, tools toolSources, config durable.Config,
	run func(*durable.Runner, durable.Request) (*durable.Result, error),
) (*durable.Result, error) {
	caller, request, shown, err := f.start(ctx, undo, tools)
	if err != nil {
		return nil, err
	}
	defer shown()
	runner, err := durable.New(caller, config)
	if err != nil {
		return nil, err
	}
	return run(runner, durable.Request{Request: request, Ask: f.Journal.Ask, MaxWait: time.Duration(f.Journal.MaxWait)})
}

// look inspects a run before it is continued, and says so if that means waiting for another process.
func look(ctx context.Context, config durable.Config, id string) (*durable.Detail, error) {
	runner, err := durable.New(nil, config)
	if err != nil {
		return nil, err
	}
	detail, err := runner.Inspect(ctx, id)
	if err == nil && detail.State == durable.Running {
		terminal.NewPrinter(os.Stderr).Notef("another process has run %s; waiting until it stops or its lease lapses", id)
	}
	return detail, err
}

// runsLine is a `paddock runs` command with the typed flags that reach the same store, for a person to paste.
func runsLine(parsed *kong.Context, words string) string {
	line := "paddock runs " + words
	for _, element := range parsed.Path {
		flag := element.Flag
		if flag == nil {
			continue
		}
		switch flag.Name {
		case "store", "server", "context", "prefix", "creds", "user", "tls-ca":
			line += " --" + flag.Name + " " + shellQuote(report.Redact(flag.Target.String()))
		}
	}
	return line
}

func shellQuote(word string) string {
	if regexp.MustCompile(`^[\w./:,@=-]+$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// reportDurable is [outputFlags.report] for a durable run, with what to do next.
func (f outputFlags) reportDurable(parsed *kong.Context, id string, result *durable.Result, failure error, sources map[string]terminal.Source) error {
	result = cmp.Or(result, new(durable.Result))
	err := f.report(&result.Result, failure, sources, result.Waiting...)
	stderr := terminal.NewPrinter(os.Stderr)
	switch {
	case f.JSON:
	case len(result.Waiting) > 0:
		stderr.Notef("see what waits, and how to decide it: %s", runsLine(parsed, "show "+id))
	case result.RunID != "" && (exitStatus(failure) == exitRetryable || errors.Is(failure, protocol.Cancelled)):
		stderr.Notef("see where the run stands: %s", runsLine(parsed, "show "+id))
	}
	return err
}
