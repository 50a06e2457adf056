package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/paddock/paddock/loadtest/internal/compare"
	"github.com/paddock/paddock/loadtest/internal/target"
)

type peersCommand struct {
	Binary      []string      `type:"existingfile" sep:"none" placeholder:"FILE" help:"A paddock binary; repeat it to compare several. Default: build each of --engines."`
	Engines     []string      `enum:"default,v8fork" default:"default,v8fork" help:"The engines to build."`
	Contenders  []string      `enum:"paddock,isolated-vm,workerd" default:"paddock,isolated-vm,workerd" help:"Who takes part."`
	Rows        []string      `enum:"${rows}" default:"${rows}" help:"Four of latency, and two of throughput."`
	Samples     int           `default:"100" help:"Timed runs of each contender in a latency row, over all rounds."`
	Warmup      int           `default:"20" help:"Untimed runs before a latency row."`
	Pause       time.Duration `default:"30ms" help:"Every contender's rest before a timed run. The row is then repeated without it."`
	Duration    time.Duration `default:"5s" help:"Each contender's time in a throughput row, over all rounds."`
	Lanes       int           `default:"2" help:"Runs at once in a throughput row."`
	Rounds      int           `default:"5" help:"How many turns each contender takes in a row."`
	Node        string        `default:"node" help:"The Node.js, 24 or later, that runs the peers."`
	WorkerFlags []string      `arg:"" optional:"" help:"Flags of paddock worker, after --."`
}

func (c *peersCommand) Validate() error {
	return within(
		bound{"rounds", float64(c.Rounds), 1, 1000},
		bound{"samples", float64(c.Samples), 1, 1e5},
		bound{"warmup", float64(c.Warmup), 0, 1e5},
		bound{"lanes", float64(c.Lanes), 1, 64},
		bound{"pause (in seconds)", c.Pause.Seconds(), 0, 10},
		bound{"duration (in seconds)", c.Duration.Seconds(), .1, 600},
	)
}

func (c *peersCommand) Run(s *session) error {
	peers, err := c.peers(s)
	if err != nil {
		return err
	}
	builds, err := c.builds(s)
	if err != nil {
		return err
	}
	results, err := compare.Run(s.ctx, compare.Config{
		Rows: c.Rows, Rounds: c.Rounds, Samples: c.Samples, Warmup: c.Warmup, Lanes: c.Lanes,
		Pause: c.Pause, Duration: c.Duration, Progress: s.progress,
	}, append(builds, peers...))
	if err != nil {
		return err
	}
	return s.report(results)
}

func (c *peersCommand) builds(s *session) (contenders []compare.Contender, err error) {
	if !slices.Contains(c.Contenders, "paddock") {
		return nil, nil
	}
	binaries := c.Binary
	if len(binaries) == 0 {
		for _, engine := range c.Engines {
			binary, err := s.build(engine)
			if err != nil {
				return nil, err
			}
			binaries = append(binaries, binary)
		}
	}
	taken := []string{"isolated-vm", "workerd"}
	for i, binary := range binaries {
		version, err := s.version(binary)
		if err != nil {
			return nil, err
		}
		name := filepath.Base(binary)
		if slices.Contains(taken, name) {
			name = fmt.Sprintf("%s #%d", name, i+1)
		}
		taken = append(taken, name)
		s.measured(fmt.Sprintf("%s is %s, sandbox on", name, version))
		contenders = append(contenders, compare.Paddock(s.ctx, name, target.Spec{Binary: binary, WorkerFlags: c.WorkerFlags}))
	}
	return contenders, nil
}

func (c *peersCommand) peers(s *session) ([]compare.Contender, error) {
	if !slices.ContainsFunc(c.Contenders, func(name string) bool { return name != "paddock" }) {
		return nil, nil
	}
	root, err := s.checkout()
	if err != nil {
		return nil, err
	}
	peers, err := compare.InstallPeers(s.ctx, filepath.Join(root, "loadtest", "peers"), c.Node, s.progress)
	if err != nil {
		return nil, err
	}
	s.measured(peers.Versions)
	return slices.DeleteFunc([]compare.Contender{peers.IsolatedVM(s.progress), peers.Workerd(s.progress)}, func(peer compare.Contender) bool {
		return !slices.Contains(c.Contenders, peer.Name)
	}), nil
}
