// Command paddock-load measures Paddock: beside its peers, under load, under faults and at scale.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/loadtest/internal/compare"
	"github.com/paddock/paddock/loadtest/internal/report"
	"github.com/paddock/paddock/loadtest/internal/scale"
	"github.com/paddock/paddock/loadtest/internal/workload"
)

type commands struct {
	JSON string `placeholder:"FILE" help:"Also write the report as JSON. With -, it replaces the tables."`

	Peers   peersCommand   `cmd:"" help:"Compare Paddock with isolated-vm and workerd."`
	Load    loadCommand    `cmd:"" help:"Drive a fleet, closed-loop or at fixed arrival rates."`
	Faults  faultsCommand  `cmd:"" help:"Kill children, templates, helpers, nodes and brokers under load, and account for every request."`
	Scale   scaleCommand   `cmd:"" help:"Measure invocations, crowds, growth, overload and endurance."`
	Respond respondCommand `cmd:"" hidden:"" help:"Echo bare NATS requests, for scale."`
	Call    callCommand    `cmd:"" hidden:"" help:"Be a caller, for faults."`
}

// session is what every subcommand works with.
type session struct {
	ctx      context.Context
	header   report.Header
	jsonPath string
	out      io.Writer
	progress io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	var cli commands
	parser := kong.Must(&cli, kong.Name("paddock-load"), kong.Writers(stdout, stderr),
		kong.Vars{"rows": compare.RowNames(), "lines": scale.LineNames(), "workloads": strings.Join(slices.Sorted(maps.Keys(workload.Named())), ",")},
		kong.Description("Measures Paddock. Flags after -- go to every node that it starts.\n\n"+
			"Exit status: 0 measured, 1 a wrong result or a failure, 2 wrong usage."))
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(stderr, "paddock-load: %s (see `paddock-load --help`)\n", report.Plain(err.Error()))
		return 2
	}
	s := &session{ctx, report.NewHeader(args), cli.JSON, stdout, stderr}
	if cli.JSON != "-" {
		err = checkWritable(cli.JSON)
	}
	if err == nil {
		err = parsed.Run(s)
	}
	if err != nil {
		fmt.Fprintln(stderr, "paddock-load:", report.Plain(err.Error()))
		return 1
	}
	return 0
}

// checkWritable finds a bad path before minutes of measuring rather than after.
func checkWritable(path string) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

func writeFile(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func (s *session) measured(subject any) {
	s.header.Subjects = append(s.header.Subjects, fmt.Sprint(subject))
}

func (s *session) report(results interface{ Tables() []report.Table }) error {
	asJSON := func(w io.Writer) error { return report.JSON(w, s.header, results) }
	if s.jsonPath == "-" {
		return asJSON(s.out)
	}
	return errors.Join(report.Text(s.out, s.header, results.Tables()), writeFile(s.jsonPath, asJSON))
}

// bound is a numeric flag and its range.
type bound struct {
	flag               string
	value, least, most float64
}

func within(bounds ...bound) error {
	for _, b := range bounds {
		if !(b.value >= b.least && b.value <= b.most) {
			return fmt.Errorf("--%s is %g, and must be from %g to %.0f", b.flag, b.value, b.least, b.most)
		}
	}
	return nil
}
