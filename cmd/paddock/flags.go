package main

import (
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/paddock/paddock/cmd/paddock/internal/report"
	"github.com/paddock/paddock/cmd/paddock/internal/units"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

type clockFlags struct {
	Timeout     units.Duration `placeholder:"TIME" help:"The run clock, which stops while a program only waits for tools. Default: 30s."`
	WallTimeout units.Duration `placeholder:"TIME" help:"The wall clock, which never stops. Default: 5min."`
}

func (f clockFlags) limits() protocol.Limits {
	return protocol.Limits{Timeout: time.Duration(f.Timeout), WallTimeout: time.Duration(f.WallTimeout)}
}

type limitFlags struct {
	Clocks clockFlags `embed:""`
	Memory units.Size `placeholder:"SIZE" help:"A program's memory. Default: 128MiB."`
}

func (f limitFlags) limits() protocol.Limits {
	limits := f.Clocks.limits()
	limits.Memory = int64(f.Memory)
	return limits
}

// fleetFlags are what callers and nodes must agree on.
type fleetFlags struct {
	Prefix     string     `placeholder:"NAME" help:"Start of every subject, which sets a fleet apart. Default: paddock."`
	MaxMessage units.Size `placeholder:"SIZE" help:"One request, result, call or answer, up to 256MiB. Default: 32MiB."`
}

// nodeFlags configure a node, standalone or embedded.
type nodeFlags struct {
	MaxTimeout     units.Duration `placeholder:"TIME" help:"The longest run clock that a request may ask for. Default: 5min."`
	MaxWallTimeout units.Duration `placeholder:"TIME" help:"The longest wall clock that a request may ask for. Default: 1h."`
	MaxMemory      units.Size     `placeholder:"SIZE" help:"The most memory that a request may ask for. Default: 1GiB."`
	MaxResponse    units.Size     `placeholder:"SIZE" help:"A result. Default: one message."`
	MaxConsole     units.Size     `placeholder:"SIZE" help:"A job's console output. Default: 256KiB."`
	MaxCalls       units.Count    `placeholder:"N" help:"A job's tool calls and fetches. Default: 10000."`
	MaxInFlight    units.Count    `placeholder:"N" help:"A job's calls at one time; the rest wait. Default: 64."`

	Slots     units.Count    `placeholder:"N" help:"Jobs at one time. Default: 8 per core, or what fits in memory."`
	Queue     *units.Number  `placeholder:"N" help:"Jobs that may wait for a slot; 0 for none. Default: 4 per slot."`
	QueueWait units.Duration `placeholder:"TIME" help:"How long a job may wait for a slot. Default: 10s."`

	MaxTransit units.Size `placeholder:"SIZE" help:"Memory for large values on their way through the node; more wait. Default: 4 messages, at least 64MiB."`

	MaxRetained    *units.Number  `placeholder:"N" help:"Retained executions and sessions; 0 for none. Default: 2048."`
	RetainedMemory units.Size     `placeholder:"SIZE" help:"What they may hold together. Default: as much as the slots may."`
	RetainIdle     units.Duration `placeholder:"TIME" help:"How long a retained execution lives unused. Default: 5min, and 30min for a session."`
	MaxHandles     units.Count    `placeholder:"N" help:"Handles of one execution. Default: 10000."`

	Packages string `placeholder:"DIR" help:"A folder with a package.json and its node_modules. Programs can import its dependencies."`

	RunsPerChild     units.Count   `placeholder:"N" help:"Has no effect: every child process runs one job."`
	ForksPerTemplate units.Count   `placeholder:"N" help:"Children forked from one template, whose address layout they share. Default: 10000."`
	Spares           *units.Number `placeholder:"N" help:"Children started ahead of time; 0 for none. Default: 2 per core, or 1 for a single run."`
	ChildPath        string        `placeholder:"FILE" help:"The binary that children run. Default: this one."`
	Sandbox          string        `enum:"on,off" default:"on" placeholder:"on|off" help:"The children's seccomp filter. Default: on."`

	Egress      *string  `enum:"any,public,off" placeholder:"any|public|off" help:"Where native fetch may go. Default: any."`
	EgressAllow []string `placeholder:"DEST" help:"Allow native fetch only to these hosts, *.domains or CIDR ranges, or to them too with --egress=public."`
}

// config returns a node's configuration, checked.
func (f nodeFlags) config(fleet fleetFlags, limits limitFlags, logger *slog.Logger) (worker.Config, error) {
	egress, err := f.egress()
	if err != nil {
		return worker.Config{}, usage(err)
	}
	if _, err := exec.LookPath(f.ChildPath); f.ChildPath != "" && err != nil {
		return worker.Config{}, usagef("--child-path is no program that can be run: %w", err)
	}
	config := worker.Config{
		Prefix:    fleet.Prefix,
		Slots:     int(f.Slots),
		Queue:     zeroIsNone(f.Queue),
		QueueWait: time.Duration(f.QueueWait),
		Limits:    limits.limits(),
		MaxLimits: protocol.Limits{
			Timeout:     time.Duration(f.MaxTimeout),
			WallTimeout: time.Duration(f.MaxWallTimeout),
			Memory:      int64(f.MaxMemory),
		},
		MaxMessage:       int(fleet.MaxMessage),
		MaxTransit:       int(f.MaxTransit),
		MaxResponse:      int(f.MaxResponse),
		MaxConsole:       int(f.MaxConsole),
		MaxCalls:         int(f.MaxCalls),
		MaxInFlight:      int(f.MaxInFlight),
		MaxRetained:      zeroIsNone(f.MaxRetained),
		RetainedMemory:   int64(f.RetainedMemory),
		RetainIdle:       time.Duration(f.RetainIdle),
		MaxHandles:       int(f.MaxHandles),
		Packages:         f.Packages,
		RunsPerChild:     int(f.RunsPerChild),
		ForksPerTemplate: int(f.ForksPerTemplate),
		Spares:           zeroIsNone(f.Spares),
		ChildPath:        f.ChildPath,
		SandboxOff:       f.Sandbox == "off",
		Egress:           egress,
		Logger:           logger,
	}
	return config, usage(config.Validate())
}

func (f nodeFlags) egress() (worker.Egress, error) {
	var egress worker.Egress
	for _, destination := range f.EgressAllow {
		egress.Allow = append(egress.Allow, strings.Fields(destination)...)
	}
	switch {
	case len(f.EgressAllow) > 0 && len(egress.Allow) == 0:
		return egress, errors.New("--egress-allow names no destination; use --egress=off to allow none")
	case f.Egress == nil:
	case *f.Egress == "public":
		egress.PublicOnly = true
	case len(egress.Allow) > 0:
		return egress, errors.New("--egress-allow contradicts --egress=" + *f.Egress + "; give it alone, or with --egress=public")
	default:
		egress.Off = *f.Egress == "off"
	}
	return egress, nil
}

func zeroIsNone(n *units.Number) int {
	switch {
	case n == nil:
		return 0
	case *n == 0:
		return worker.None
	}
	return int(*n)
}

type logFlags struct {
	LogFormat string `enum:"text,json" default:"text" placeholder:"text|json" help:"Format of the log on stderr. Default: text."`
	LogLevel  string `enum:"debug,info,warn,error" default:"info" placeholder:"LEVEL" help:"debug, info, warn or error. Default: info."`
}

func (f logFlags) logger() *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(f.LogLevel)) // The flag admits only levels.
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if err, ok := attr.Value.Any().(error); ok {
			return slog.String(attr.Key, report.Redact(err.Error()))
		}
		return attr
	}}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// warnings is the log of a command that does one thing and exits.
func warnings() *slog.Logger { return logFlags{LogLevel: "warn"}.logger() }
