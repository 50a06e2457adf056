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
	logger       *slog.Logger
	// ctx ends when the connection is closed.
	ctx context.Context
	// changed is called when the provider has changed.
	changed func()

	links links
	// outside is the [host.Call.Run] of calls that are made outside any run.
	outside sync.Map
	// wake is signalled when stale is set.
	wake chan struct{}

	mu       sync.Mutex
	provider client.Provider
	// failure is why the server has never listed its tools.
	failure error
	// stale and listing are set while a new list is wanted, and while one is on its way. Each is closed when its list has come.
	stale, listing chan struct{}
}

// listedTool is an entry of tools/list.
type listedTool = session.Tool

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
	var listed []listedTool
	var retry session.Backoff
	for {
		u.mu.Lock()
		u.listing, u.stale = u.stale, nil
		u.mu.Unlock()
		err := u.list(l, &listed)
		u.endListing(err)
		if started != nil {
			started <- err
			started = nil
		}
		if err != nil {
			if !retry.Wait(u.ctx) {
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

// list publishes the server's tools, unless they are those of last.
func (u *upstream) list(l *link, last *[]listedTool) error {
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
	if _, failure := u.current(); failure == nil && reflect.DeepEqual(tools, *last) {
		return nil
	}
	for _, warning := range warnings {
		u.logger.Warn(warning)
	}
	provider := u.newProvider(s.Instructions, tools)
	u.mu.Lock()
	u.provider, u.failure, *last = provider, nil, tools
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
	if u.failure != nil {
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

// await returns once the tools are as new as the server's last notice, or ctx has ended.
func (u *upstream) await(ctx context.Context) {
	u.mu.Lock()
	lists := [...]chan struct{}{u.listing, u.stale}
	u.mu.Unlock()
	for _, list := range lists {
		if list != nil {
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
