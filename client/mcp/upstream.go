package mcp

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/mcp/internal/session"
	"github.com/paddock/paddock/internal/alarm"
)

// upstream is one configured server, as a provider whose tools are kept current.
type upstream struct {
	server Server
	// name is the provider's.
	name         string
	transport    http.RoundTripper
	startTimeout time.Duration
	elicitation  bool
	keepTrying   bool
	logger       *slog.Logger
	// ctx ends when the connection is closed.
	ctx context.Context
	// changed is called when the provider has changed.
	changed func()

	links links
	pins  pins
	// wake is signalled when stale is set.
	wake chan struct{}

	mu       sync.Mutex
	provider client.Provider
	// listed has the server's own entry for each of the provider's tools.
	listed []session.Tool
	// failure is why the server has never listed its tools.
	failure error
	// failing says that the last attempt to list them failed.
	failing bool
	// stale and listing are set while a new list is wanted, and while one is on its way. Each is closed when its list has come.
	stale, listing chan struct{}
}

// listingPause bounds how often a server can have its tools listed.
const listingPause = 50 * time.Millisecond

func (u *upstream) starting(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeoutCause(ctx, u.startTimeout, fmt.Errorf("it gave no answer within %v", u.startTimeout))
	stop := context.AfterFunc(u.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

// follow lists the server's tools, and again whenever they change or the attempt has failed, until the connection is closed.
// started is given the outcome of the first attempt.
func (u *upstream) follow(l *link, started chan<- error) {
	var retry session.Backoff
	for {
		u.mu.Lock()
		u.listing, u.stale = u.stale, nil
		u.mu.Unlock()
		err := u.list(l)
		u.endListing(err)
		if started != nil {
			started <- err
			started = nil
		}
		if err != nil {
			if _, failure := u.current(); failure != nil && !u.keepTrying || !retry.Wait(u.ctx) {
				return
			}
			continue
		}
		select {
		case <-u.wake:
			time.Sleep(listingPause)
		case <-u.ctx.Done():
			return
		}
	}
}

// list publishes the server's tools, if they have changed.
func (u *upstream) list(l *link) error {
	ctx, cancel := u.starting(u.ctx)
	defer cancel()
	s, err := l.open(ctx)
	if err != nil {
		return fmt.Errorf("MCP server %q did not start: %w", u.server.Name, err)
	}
	tools, err := s.Tools(ctx)
	if err != nil {
		return fmt.Errorf("MCP server %q did not list its tools: %w", u.server.Name, err)
	}
	tools, warnings := u.server.offered(tools)
	if _, failure := u.current(); failure == nil && reflect.DeepEqual(tools, u.listed) {
		return nil
	}
	for _, warning := range warnings {
		u.logger.Warn(warning)
	}
	provider := u.newProvider(s.Instructions, tools)
	u.mu.Lock()
	u.provider, u.failure, u.listed = provider, nil, tools
	u.mu.Unlock()
	u.changed()
	u.logger.Info("MCP server ready", "server", u.server.Name, "provider", u.name, "tools", len(tools))
	return nil
}

func (u *upstream) endListing(err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.listing != nil {
		close(u.listing)
		u.listing = nil
	}
	if u.failing = err != nil; u.failure != nil {
		u.failure = err
	}
}

// toolsChanged asks for a new list.
func (u *upstream) toolsChanged() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.stale == nil {
		u.stale = make(chan struct{})
		alarm.Wake(u.wake)
	}
}

// await returns once the tools are as new as the server's last notice, or ctx has ended. It does not wait for a server that is failing.
func (u *upstream) await(ctx context.Context) {
	u.mu.Lock()
	lists, failing := [...]chan struct{}{u.listing, u.stale}, u.failing
	u.mu.Unlock()
	for _, list := range lists {
		if list != nil && !failing {
			select {
			case <-list:
			case <-ctx.Done():
			}
		}
	}
}

// current returns the provider, and why it has no tools if the server has never started.
func (u *upstream) current() (client.Provider, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.provider, u.failure
}

// numbered maps the names that tools were given in place of their own to their own.
func (u *upstream) numbered() map[string]string {
	u.mu.Lock()
	defer u.mu.Unlock()
	own := map[string]string{}
	for i, tool := range u.provider.Tools {
		if tool.Name != u.listed[i].Name {
			own[tool.Name] = u.listed[i].Name
		}
	}
	return own
}
