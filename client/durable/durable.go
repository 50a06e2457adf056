// Package durable runs programs that can wait days for an approval, outlive their node and
// their caller, and never repeat an effect. Programs need no special style.
//
// A durable run has an id that the application chooses, and a journal in a [Store]. It goes on
// by replay: the program runs again from the top, and is given what it was given before.
// docs/durable.md has the guarantees and their limits.
//
// Every error is a [*protocol.Fault], except those of [New].
package durable

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/paddock/paddock/client"
)

// None turns off [Config.Retries] or [Config.Retention], where zero means the default.
const None = -1

const minLease = 100 * time.Millisecond

// Config configures a runner. Only Store is required.
type Config struct {
	Store Store
	// Lease is how long a process that has gone silent keeps a run from others. It must be
	// well above the time of one write to the store. Default: 5 s.
	Lease time.Duration
	// Retries is how often one call of Run or Resume goes on after a lost node or child. Default: 5.
	Retries int
	// MaxJournal bounds a journal, in bytes. Calls in flight when it is reached are still recorded. Default: 256 MiB.
	MaxJournal int64
	// Retention is how long a finished run is kept. After that, its id starts a new run.
	// It is stored with each run when that starts. Default: 7 days.
	Retention time.Duration
}

// Runner runs, decides and inspects the durable runs of one store. It is safe for
// concurrent use, and holds nothing between calls.
type Runner struct {
	client *client.Client
	cfg    Config
}

// New returns a runner. The client may be nil if the runner is not to run programs.
func New(c *client.Client, cfg Config) (*Runner, error) {
	switch {
	case cfg.Store == nil:
		return nil, errors.New("durable runs need a Store; see OpenDir and OpenJetStream")
	case cfg.Lease != 0 && cfg.Lease < minLease:
		return nil, fmt.Errorf("the Lease is %s, and must be at least %s", cfg.Lease, minLease)
	case cfg.MaxJournal < 0:
		return nil, fmt.Errorf("MaxJournal is %d, and must be positive, or zero for the default", cfg.MaxJournal)
	}
	cfg.Lease = cmp.Or(cfg.Lease, 5*time.Second)
	cfg.Retries = max(cmp.Or(cfg.Retries, 5), 0)
	cfg.MaxJournal = cmp.Or(cfg.MaxJournal, 256<<20)
	cfg.Retention = max(cmp.Or(cfg.Retention, 7*24*time.Hour), 0)
	return &Runner{client: c, cfg: cfg}, nil
}
