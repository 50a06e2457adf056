package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/paddock/paddock/client/mcp/internal/session"
)

const (
	// maxIdleLinks bounds the sessions that one server keeps for credentials with no call in flight. The least recently used makes way.
	maxIdleLinks = 256
	// maxEvicted bounds the credentials that are remembered so as to be told, on their return, that their session is gone.
	maxEvicted = 16 << 10
)

type credentialKey [sha256.Size]byte

// links has one server's links, by credential.
type links struct {
	mu   sync.Mutex
	held map[credentialKey]*heldLink
	// idle has the keys of those that nobody uses, the least recently used first.
	idle    []credentialKey
	evicted map[credentialKey]bool
	closing sync.WaitGroup
}

type heldLink struct {
	*link
	users int
}

// acquire returns the link for the credential of ctx. It is kept at least until release is called.
func (u *upstream) acquire(ctx context.Context) (_ *link, release func()) {
	credential := u.server.credential(ctx)
	key := credentialKey(sha256.Sum256(fmt.Appendf(nil, "%q", credential))) // A map is printed in the order of its keys.
	p := &u.links
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.held[key]
	if h == nil {
		h = &heldLink{link: u.newLink(credential)}
		p.held[key] = h
		if p.evicted[key] {
			delete(p.evicted, key)
			h.noteLoss()
		}
	}
	if h.users++; h.users == 1 {
		p.idle = slices.DeleteFunc(p.idle, func(k credentialKey) bool { return k == key })
	}
	return h.link, func() { p.release(key) }
}

func (u *upstream) newLink(credential http.Header) *link {
	s := u.server
	return &link{upstream: u, gate: make(chan struct{}, 1), config: session.Config{
		Command: s.Command, Args: s.Args, Env: s.Env, Dir: s.Dir,
		URL: s.URL, SSE: s.SSE, HTTP: &http.Client{Transport: &headerTransport{s, credential, u.transport}},
		Background: context.WithoutCancel(u.ctx), Client: implementation(), Elicitation: u.elicitation, ToolsChanged: func() {},
	}}
}

func (p *links) release(key credentialKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.held[key]
	if h.users--; h.users > 0 {
		return
	}
	if p.idle = append(p.idle, key); len(p.idle) <= maxIdleLinks || h.upstream.ctx.Err() != nil {
		return
	}
	key, p.idle = p.idle[0], p.idle[1:]
	oldest := p.held[key]
	delete(p.held, key)
	if len(p.evicted) == maxEvicted {
		clear(p.evicted)
	}
	// Nobody holds an idle link's gate.
	p.evicted[key] = oldest.session != nil && oldest.session.Stateful()
	p.closing.Go(oldest.close)
}

// close ends every session. The server's context must have ended, so that no other is opened.
func (p *links) close() {
	p.mu.Lock()
	for _, h := range p.held {
		p.closing.Go(h.close)
	}
	p.mu.Unlock()
	p.closing.Wait()
}
