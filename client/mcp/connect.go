// Package mcp joins Paddock to the Model Context Protocol, both ways. [Connect]
// turns MCP servers into providers that programs can call, and a [Gateway] offers
// the running of programs to an MCP host.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/names"
	"github.com/paddock/paddock/client/mcp/internal/session"
)

// Config configures [Connect].
type Config struct {
	Servers []Server
	// StartTimeout is how long each server has to start and list its tools. Default: 1 min.
	StartTimeout time.Duration
	// Transport performs the requests to HTTP servers. Default: http.DefaultTransport.
	Transport http.RoundTripper
	// KeepTrying has Connect go on without a server that fails to start, or is not ready after 15 s. That
	// server is a provider without tools until it does start, and is tried again with back-off.
	KeepTrying bool
	// Elicitation tells the servers that they may ask the user questions, which a [Gateway] passes on to its host.
	Elicitation bool
	// Logger is told of servers that start and fail, and of faults in their filters. Default: none.
	Logger *slog.Logger
}

// Connection holds open sessions with MCP servers. Any number of jobs may share it.
//
// A server whose process has ended is started again for later runs, and a session that an HTTP
// server has forgotten is opened again. The run's logs then say that the server's state is gone.
type Connection struct {
	upstreams []*upstream
	stop      context.CancelFunc
	following sync.WaitGroup

	mu sync.Mutex
	// changed is closed, and replaced, when a provider changes.
	changed chan struct{}
}

const (
	// startPatience is how long [Config.KeepTrying] waits. Hosts give a gateway 30 s or more to start.
	startPatience = 15 * time.Second
	// listPatience is how long [Connection.Providers] waits for a list that has changed.
	listPatience = 2 * time.Second
)

// Connect starts or dials all the servers at once and lists their tools. If one
// fails, the rest are stopped, and the error names it with the end of its
// stderr. ctx bounds only the start: the servers run until [Connection.Close].
func Connect(ctx context.Context, config Config) (*Connection, error) {
	if config.StartTimeout < 0 {
		return nil, errors.New("the MCP start timeout must not be negative")
	}
	given := make([]string, len(config.Servers))
	for i, server := range config.Servers {
		if err := server.validate(); err != nil {
			return nil, err
		}
		if slices.Contains(given[:i], server.Name) {
			return nil, fmt.Errorf("two MCP servers are named %q; rename one", server.Name)
		}
		given[i] = server.Name
	}
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	c := &Connection{stop: stop, changed: make(chan struct{})}
	started := make(chan error, len(given))
	for i, name := range names.Providers(given) {
		u := &upstream{
			server: config.Servers[i], name: name, ctx: lifetime, changed: c.announce, wake: make(chan struct{}, 1),
			transport: cmp.Or(config.Transport, http.DefaultTransport), startTimeout: cmp.Or(config.StartTimeout, time.Minute),
			elicitation: config.Elicitation, keepTrying: config.KeepTrying, logger: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
			links:    links{held: map[credentialKey]*heldLink{}, evicted: map[credentialKey]bool{}},
			pins:     pins{byRun: map[string]*session.Session{}},
			provider: client.Provider{Name: name, Description: "This MCP server has not started, so it has no tools for now. It is being tried again."},
			failure:  fmt.Errorf("MCP server %q is still starting", given[i]),
		}
		c.upstreams = append(c.upstreams, u)
		// The link that lists the tools is never released.
		l, _ := u.acquire(ctx)
		l.config.ToolsChanged = u.toolsChanged
		c.following.Go(func() { u.follow(l, started) })
	}
	if err := c.awaitStart(ctx, started, config.KeepTrying); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Connection) awaitStart(ctx context.Context, started <-chan error, keepTrying bool) error {
	var impatient <-chan time.Time
	if keepTrying {
		impatient = time.After(startPatience)
	}
	for waiting := len(c.upstreams); waiting > 0; waiting-- {
		select {
		case err := <-started:
			if err != nil && !keepTrying {
				return err
			}
		case <-impatient:
			waiting = 0
		case <-ctx.Done():
			return errors.Join(append(c.failures(), context.Cause(ctx))...)
		}
	}
	for _, u := range c.upstreams {
		if _, failure := u.current(); failure != nil {
			u.logger.Warn("going on without an MCP server, which is tried again", "server", u.server.Name, "cause", failure)
		}
	}
	return nil
}

// failures says why some servers have never started.
func (c *Connection) failures() (failures []error) {
	for _, u := range c.upstreams {
		if _, failure := u.current(); failure != nil {
			failures = append(failures, failure)
		}
	}
	return failures
}

// Providers returns one provider for each server, in their order. It follows servers that announce
// a change of their tools, and may wait up to 2 s for the new list, so call it for each run.
func (c *Connection) Providers() []client.Provider {
	ctx, cancel := context.WithTimeout(context.Background(), listPatience)
	defer cancel()
	providers := make([]client.Provider, len(c.upstreams))
	for i, u := range c.upstreams {
		u.await(ctx)
		providers[i], _ = u.current()
	}
	return providers
}

func (c *Connection) announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.changed)
	c.changed = make(chan struct{})
}

// nextChange returns a channel that is closed when a provider next changes.
func (c *Connection) nextChange() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changed
}

// Close ends every session, and returns once the processes that Connect started
// are gone. Calls in flight fail. It may be called twice.
func (c *Connection) Close() {
	c.stop()
	var closing sync.WaitGroup
	for _, u := range c.upstreams {
		closing.Go(u.links.close)
	}
	closing.Wait()
	c.following.Wait()
}

func implementation() *sdk.Implementation {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	return &sdk.Implementation{Name: "paddock", Version: version}
}

func (s Server) validate() error {
	switch {
	case s.Name == "":
		return errors.New("an MCP server has no name; give it the one that programs should call it by")
	case s.Command == "" && s.URL == "":
		return fmt.Errorf(`MCP server %q needs a "command" to start or a "url" to reach`, s.Name)
	case s.Command != "" && s.URL != "":
		return fmt.Errorf(`MCP server %q has both a "command" and a "url"; remove one`, s.Name)
	case s.URL != "":
		if u, err := url.Parse(s.URL); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return fmt.Errorf(`MCP server %q: "url" must be an address that starts with http:// or https://`, s.Name)
		}
	}
	return nil
}
