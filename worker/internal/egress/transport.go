// Package egress builds the HTTP transport for native fetches, under the
// operator's policy.
//
// The policy is applied to each socket just before it connects, so nothing can
// change between the check and the use: not a DNS answer, nor a redirect.
package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// maxHeaderBytes bounds the head of a response.
const maxHeaderBytes = 256 << 10

// NewTransport returns a transport that reaches globally routable addresses if
// publicOnly is set, and the destinations in allow. With neither it reaches
// everything, and honours the environment's proxy settings.
func NewTransport(publicOnly bool, allow []string) (*http.Transport, error) {
	dialer := net.Dialer{Timeout: 30 * time.Second}
	transport := &http.Transport{
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHeaderBytes,
		MaxIdleConns:           256,
		MaxIdleConnsPerHost:    64,
		IdleConnTimeout:        90 * time.Second,
		TLSHandshakeTimeout:    10 * time.Second,
	}
	if !publicOnly && len(allow) == 0 {
		transport.Proxy = http.ProxyFromEnvironment
		transport.DialContext = dialer.DialContext
		return transport, nil
	}
	// No proxy here: the address dialled would be the proxy's.
	rules, err := newPolicy(publicOnly, allow)
	if err != nil {
		return nil, err
	}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		return rules.dial(ctx, dialer, network, address)
	}
	return transport, nil
}

var errForbidden = errors.New("forbidden address")

func (p *policy) dial(ctx context.Context, dialer net.Dialer, network, address string) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%q is not a port", portText)
	}
	if !p.mayResolve(host, uint16(port)) {
		return nil, refusal(address)
	}
	var anyAllowed atomic.Bool
	dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		if err != nil || !p.allows(host, target) {
			return errForbidden
		}
		anyAllowed.Store(true)
		return nil
	}
	conn, err := dialer.DialContext(ctx, network, address)
	switch {
	case !errors.Is(err, errForbidden):
		return conn, err
	case anyAllowed.Load():
		return nil, fmt.Errorf("cannot connect to %s at any address that the node's egress policy allows", address)
	}
	// The dialer's own error would tell the program what a private name resolves to.
	return nil, refusal(address)
}

func refusal(address string) error {
	return fmt.Errorf("the node's egress policy forbids %s; use a host that it allows", address)
}
