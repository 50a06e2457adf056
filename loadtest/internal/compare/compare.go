// Package compare measures Paddock beside other executors. All run the same
// programs at the same pace, and take turns so that the machine's moods fall on all alike.
package compare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/loadtest/internal/stats"
	"github.com/paddock/paddock/loadtest/internal/workload"
)

// Mode is how a peer uses processes. Paddock always has one per job.
type Mode int

// The modes. At its defaults, a peer reuses its process.
const (
	Defaults Mode = iota
	ProcessPerJob
)

// Contender is an executor.
type Contender struct {
	Name string
	// Ours marks a build of Paddock, whose medians are divided by the peers'.
	Ours bool
	// Start returns errors.ErrUnsupported for a mode that the contender lacks.
	Start func(mode Mode, lanes int) (Runner, error)
}

// Runner is a started contender.
type Runner interface {
	Take(context.Context, Turn) (Answer, error)
	Close()
}

// Turn asks for Samples runs on one lane, each after a Pause, or else for all
// that every lane can do in Duration, and at least one each. Seeds count up from First.
type Turn struct {
	Template string        `json:"template"`
	First    int           `json:"first"`
	Samples  int           `json:"samples"`
	Pause    time.Duration `json:"pauseNs"`
	Duration time.Duration `json:"durationNs"`
}

// Answer is what came of a turn. Values are in order of seed.
type Answer struct {
	Values    []json.RawMessage `json:"values"`
	Ms        []float64         `json:"ms"`
	ElapsedMs float64           `json:"elapsedMs"`
}

// Config says what to measure. Samples and Duration are totals over all rounds.
type Config struct {
	Rows                           []string
	Rounds, Samples, Warmup, Lanes int
	Pause, Duration                time.Duration
	Progress                       io.Writer
}

// settle separates turns, so that one contender's clean-up is not charged to the next.
const settle = 100 * time.Millisecond

// Run measures the chosen rows.
func Run(ctx context.Context, cfg Config, contenders []Contender) (Results, error) {
	var results Results
	for _, row := range rows() {
		if slices.Contains(cfg.Rows, row.name) {
			measured, err := cfg.measure(ctx, row, contenders)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", row.title, err)
			}
			results = append(results, measured...)
		}
	}
	return results, nil
}

// entrant is a contender in one row.
type entrant struct {
	Contender
	runner Runner
	seed   int
}

func (e *entrant) take(ctx context.Context, w workload.Workload, turn Turn) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute+turn.Duration+time.Duration(turn.Samples)*(turn.Pause+time.Second))
	defer cancel()
	if err := alarm.Sleep(ctx, settle); err != nil {
		return Answer{}, err
	}
	turn.Template, turn.First = w.Template, e.seed
	answer, err := e.runner.Take(ctx, turn)
	if err == nil && (len(answer.Values) < turn.Samples || len(answer.Values) != len(answer.Ms)) {
		err = fmt.Errorf("%w: %d values for %d times", workload.ErrWrong, len(answer.Values), len(answer.Ms))
	}
	for i := 0; err == nil && i < len(answer.Values); i++ {
		err = w.Check(turn.First+i, answer.Values[i])
	}
	if err != nil {
		return answer, fmt.Errorf("%s: %w", e.Name, err)
	}
	e.seed += len(answer.Values)
	return answer, nil
}

// turns returns the warm-up, and one round's turn for each series of a row.
func (cfg Config) turns(r row) (warmup Turn, series []Turn) {
	if r.throughput {
		return Turn{Duration: cfg.Duration / 10}, []Turn{{Duration: cfg.Duration / time.Duration(cfg.Rounds)}}
	}
	samples := (cfg.Samples + cfg.Rounds - 1) / cfg.Rounds
	return Turn{Samples: cfg.Warmup}, slices.Compact([]Turn{{Samples: samples, Pause: cfg.Pause}, {Samples: samples}})
}

// measure starts every contender afresh, so that a row's figure does not depend on the rows before it.
func (cfg Config) measure(ctx context.Context, r row, contenders []Contender) (Results, error) {
	warmup, series := cfg.turns(r)
	var entrants []*entrant
	for _, c := range contenders {
		runner, err := c.Start(r.mode, cfg.Lanes)
		if errors.Is(err, errors.ErrUnsupported) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("starting %s: %w", c.Name, err)
		}
		defer runner.Close()
		e := &entrant{Contender: c, runner: runner}
		if _, err := e.take(ctx, r.workload, warmup); err != nil {
			return nil, err
		}
		entrants = append(entrants, e)
	}
	var results Results
	for i, turn := range series {
		result := Result{Row: r.name, Title: r.title, Unit: "ms", PauseMs: stats.Ms(turn.Pause), BackToBack: i > 0, Medians: map[string]float64{}}
		figures := map[string][]float64{}
		for round := range cfg.Rounds {
			fmt.Fprintf(cfg.Progress, "%s, pause %s: round %d of %d\n", r.title, turn.Pause, round+1, cfg.Rounds)
			for n := range entrants {
				e := entrants[(n+round)%len(entrants)]
				answer, err := e.take(ctx, r.workload, turn)
				if err != nil {
					return nil, err
				}
				if turn.Duration > 0 {
					result.Unit, answer.Ms = perSecond, []float64{stats.Ratio(1000*float64(len(answer.Values)), answer.ElapsedMs)}
				}
				figures[e.Name] = append(figures[e.Name], answer.Ms...)
			}
		}
		for name, values := range figures {
			result.Medians[name] = stats.Median(values)
		}
		result.addRatios(r, contenders)
		results = append(results, result)
	}
	return results, nil
}
