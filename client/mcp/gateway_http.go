package mcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client/mcp/internal/session"
)

// maxSessions bounds one identity's HTTP sessions. Many hosts never end theirs, so the oldest makes way.
const maxSessions = 1024

// Serve serves streamable HTTP until ctx ends, which cancels running programs, and closes the listener.
// It refuses requests that a web page made and, without [Gateway.Authorize], a listener that is not on loopback.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	if address, ok := listener.Addr().(*net.TCPAddr); g.Authorize == nil && (!ok || !address.IP.IsLoopback()) {
		return fmt.Errorf("MCP is served without credentials only on loopback; set Authorize, or listen on 127.0.0.1, not %s", listener.Addr())
	}
	sites := &sites{gateway: g, ctx: ctx, byIdentity: map[string]*site{}}
	defer sites.close()
	if _, err := sites.of(""); err != nil { // A faulty configuration must not wait for the first request.
		return err
	}
	web := &http.Server{ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, Handler: sites}
	defer web.Close()
	defer context.AfterFunc(ctx, func() { web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving MCP: %w", err)
	}
	return nil
}

// sites routes each request to the site of its identity, which knows no other's sessions.
type sites struct {
	gateway *Gateway
	ctx     context.Context

	mu sync.Mutex
	// byIdentity is nil once the sites are closed.
	byIdentity map[string]*site
}

// site is a tenant on HTTP.
type site struct {
	*tenant
	stateful, stateless http.Handler
	// closing holds the sessions that have made way, until their programs have ended.
	closing sync.Map
}

func (s *sites) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host {
		http.Error(w, "requests from web pages are refused", http.StatusForbidden)
		return
	}
	identity, ok := s.identify(r)
	if !ok {
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "this gateway needs the header Authorization: Bearer TOKEN, with a token that it knows", http.StatusUnauthorized)
		return
	}
	site, err := s.of(identity)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	// Later versions have no sessions, and so no conversations. A host that is refused one falls back to the handshake.
	case r.Header.Get("Mcp-Protocol-Version") > session.LastWithHandshake && !s.gateway.config.Stateful:
		site.stateless.ServeHTTP(w, r)
	default:
		if id := r.Header.Get("Mcp-Session-Id"); id == "" {
			site.makeRoom()
		} else if r.Method == http.MethodDelete {
			site.withdrawQuestions(id)
		}
		site.stateful.ServeHTTP(w, r)
	}
}

func (s *sites) identify(r *http.Request) (identity string, ok bool) {
	if s.gateway.Authorize == nil {
		return "", true
	}
	words := strings.Fields(r.Header.Get("Authorization"))
	if len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return "", false
	}
	identity, err := s.gateway.Authorize(r.Context(), words[1])
	return identity, err == nil
}

func (s *sites) of(identity string) (*site, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byIdentity == nil {
		return nil, http.ErrServerClosed
	}
	if known := s.byIdentity[identity]; known != nil {
		return known, nil
	}
	t, err := s.gateway.newTenant(s.ctx, identity)
	if err != nil {
		return nil, err
	}
	choose := func(*http.Request) *sdk.Server { return t.server }
	// The SDK refuses a Host header that is not loopback, which stops DNS rebinding. So does a token, and that lets a proxy in.
	proxied := s.gateway.Authorize != nil
	s.byIdentity[identity] = &site{
		tenant:    t,
		stateful:  sdk.NewStreamableHTTPHandler(choose, &sdk.StreamableHTTPOptions{DisableLocalhostProtection: proxied}),
		stateless: sdk.NewStreamableHTTPHandler(choose, &sdk.StreamableHTTPOptions{DisableLocalhostProtection: proxied, Stateless: true, PropagateRequestCancellation: true}),
	}
	return s.byIdentity[identity], nil
}

func (s *sites) close() {
	s.mu.Lock()
	all := s.byIdentity
	s.byIdentity = nil
	s.mu.Unlock()
	for _, site := range all {
		site.close()
	}
}

// makeRoom closes the oldest session if there are too many.
func (s *site) makeRoom() {
	open := slices.DeleteFunc(slices.Collect(s.server.Sessions()), func(session *sdk.ServerSession) bool {
		_, closing := s.closing.Load(session)
		return closing || session.ID() == ""
	})
	for _, oldest := range open[:max(0, len(open)+1-maxSessions)] {
		s.closing.Store(oldest, true)
		s.withdrawQuestions(oldest.ID())
		go func() {
			oldest.Close()
			s.closing.Delete(oldest)
		}()
	}
}
