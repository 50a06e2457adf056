package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/loadtest/internal/faults"
	"github.com/paddock/paddock/loadtest/internal/target"
)

type faultsCommand struct {
	Runs        int           `default:"5000" help:"Requests to send."`
	Concurrency int           `default:"64" help:"Requests at once."`
	Kill        []string      `enum:"child,template,helper,node,broker,caller" help:"What to kill. Repeat a kind to kill it more often. Default: child,child,template,helper,broker,broker,node and, with --durable, caller twice."`
	Durable     string        `enum:",dir,nats" default:"" placeholder:"dir|nats" help:"Make the runs durable, in this store, and send them from caller processes."`
	Every       int           `default:"125" help:"Requests between kills."`
	Downtime    time.Duration `default:"500ms" help:"The most that a killed node or broker stays down."`
	Seed        uint64        `default:"1" help:"Fixes the kills' order, victims and downtimes."`
	Brokers     int           `default:"3" help:"Brokers to start."`
	Nodes       int           `default:"2" help:"Nodes to start."`
	Fleet       fleetFlags    `embed:""`
}

func (c *faultsCommand) Validate(parsed *kong.Context) error {
	if len(c.Kill) == 0 {
		if slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == "kill" }) {
			return errors.New("--kill is empty; name some of child, template, helper, node and broker")
		}
		c.Kill = []string{"child", "child", "template", "helper", "broker", "broker", "node"}
		if c.Durable != "" {
			c.Kill = append(c.Kill, "caller", "caller")
		}
	}
	if c.Durable == "" && slices.Contains(c.Kill, "caller") {
		return errors.New("only a durable run outlives its caller; add --durable dir or --durable nats")
	}
	if err := within(
		bound{"runs", float64(c.Runs), 1, 1e6}, bound{"concurrency", float64(c.Concurrency), 1, 1e4}, bound{"every", float64(c.Every), 1, 1e6},
		bound{"downtime (in seconds)", c.Downtime.Seconds(), 0, 20}, bound{"brokers", float64(c.Brokers), 1, 9}, bound{"nodes", float64(c.Nodes), 1, 64},
	); err != nil {
		return err
	}
	if c.Runs <= c.Every*len(c.Kill) {
		return fmt.Errorf("%d runs leave no room for %d kills, one every %d; raise --runs or lower --every", c.Runs, len(c.Kill), c.Every)
	}
	return nil
}

func (c *faultsCommand) Run(s *session) error {
	spec, err := c.Fleet.spec(s)
	if err != nil {
		return err
	}
	spec.Brokers, spec.Nodes = c.Brokers, c.Nodes
	config := faults.Config{Runs: c.Runs, Concurrency: c.Concurrency, Every: c.Every, Kinds: c.Kill, Downtime: c.Downtime, Seed: c.Seed, Progress: s.progress}
	if c.Durable != "" {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		dir, err := os.MkdirTemp("", "paddock-load")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if config.Caller, config.Store = []string{self, "call"}, dir; c.Durable == faults.NATSStore {
			config.Store, spec.JetStream = faults.NATSStore, dir
		}
	}
	t, err := target.Start(s.ctx, spec)
	if err != nil {
		return err
	}
	defer t.Close()
	s.measured(fmt.Sprintf("%d x broker, %s", c.Brokers, t))
	result, err := faults.Run(s.ctx, t, config)
	if err != nil {
		return err
	}
	return errors.Join(s.report(result), result.Err())
}

type callCommand struct {
	Servers string `arg:""`
	Store   string `arg:""`
}

func (c *callCommand) Run(s *session) error {
	return faults.Call(s.ctx, c.Servers, c.Store, os.Stdin, s.out)
}
