package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/internal/format"
)

// Config says how to reach a server: by Command, or else by URL.
type Config struct {
	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	URL  string
	HTTP *http.Client
	// SSE goes straight to the older HTTP transport.
	SSE bool

	// Background gives its values to the requests that belong to no call.
	Background context.Context
	Client     *sdk.Implementation
	// Elicitation tells the server that it may ask the user questions, which go to [Call.Elicit].
	Elicitation bool
	// ToolsChanged is called when the list of tools may have changed. It must not block.
	ToolsChanged func()
}

// LastWithHandshake is the newest protocol version that opens with initialize.
const LastWithHandshake = "2025-11-25"

const withoutHandshake = "2026-07-28"

var withHandshake = []string{"2024-11-05", "2025-03-26", "2025-06-18", LastWithHandshake}

// Dial opens a session. ctx bounds only that.
//
// It tries the handshake first, and the newer discovery only if that is turned down: older servers
// hang or exit on any other first message. A URL that takes neither may be of the older HTTP transport.
func Dial(ctx context.Context, config Config) (*Session, error) {
	open := openStreamable
	switch {
	case config.Command != "":
		open = openStdio
	case config.SSE:
		open = openSSE
	}
	s, err := dial(ctx, config, open, (*Session).handshake)
	status, _ := errors.AsType[statusError](err)
	if Refusal(err) != nil || status == http.StatusBadRequest {
		if s, err := dial(ctx, config, open, (*Session).discover); err == nil {
			return s, nil
		}
	}
	if !config.SSE && slices.Contains([]statusError{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status) {
		if s, err := dial(ctx, config, openSSE, (*Session).handshake); err == nil {
			return s, nil
		}
	}
	return s, err
}

func dial(ctx context.Context, config Config, open func(context.Context, *Session) error, greet func(*Session, context.Context) error) (*Session, error) {
	s := &Session{config: config, lastID: firstID, pending: map[int64]*request{}, abandoned: map[any]time.Time{}, serving: map[string]context.CancelFunc{}}
	s.ctx, s.retire = context.WithCancelCause(config.Background)
	if err := open(ctx, s); err != nil {
		s.retire(err)
		return nil, err
	}
	if err := greet(s, ctx); err != nil {
		err = s.withOutput(err)
		s.Close()
		return nil, err
	}
	return s, nil
}

// greeting is the answer to initialize or to server/discover.
type greeting struct {
	ProtocolVersion   string
	SupportedVersions []string
	Instructions      string
	Capabilities      struct{ Tools *struct{ ListChanged bool } }
}

func (s *Session) greet(ctx context.Context, method string, params map[string]any) (g greeting, err error) {
	result, err := s.request(ctx, method, params, nil)
	if err == nil {
		err = json.Unmarshal(result, &g)
	}
	s.Instructions, s.hasTools = g.Instructions, g.Capabilities.Tools != nil
	return g, err
}

// capabilities never has roots: a server that is offered them would replace its configured folders with our empty list.
func (s *Session) capabilities() map[string]any {
	if s.config.Elicitation {
		return map[string]any{"elicitation": map[string]any{"form": struct{}{}}}
	}
	return map[string]any{}
}

func (s *Session) handshake(ctx context.Context) error {
	g, err := s.greet(ctx, "initialize", map[string]any{"protocolVersion": LastWithHandshake, "capabilities": s.capabilities(), "clientInfo": s.config.Client})
	if err != nil {
		return err
	}
	if !slices.Contains(withHandshake, g.ProtocolVersion) && g.ProtocolVersion != withoutHandshake {
		return fmt.Errorf("it speaks version %q of the protocol, which this release of Paddock does not", format.Clip(g.ProtocolVersion, 40))
	}
	s.setVersion(g.ProtocolVersion)
	if err := s.notify(ctx, "notifications/initialized", map[string]any{}); err != nil {
		return err
	}
	if t, ok := s.transport.(*streamable); ok {
		t.startListening()
	}
	return nil
}

func (s *Session) discover(ctx context.Context) error {
	s.setVersion(withoutHandshake)
	s.meta = map[string]any{
		sdk.MetaKeyProtocolVersion: withoutHandshake, sdk.MetaKeyClientInfo: s.config.Client, sdk.MetaKeyClientCapabilities: s.capabilities(),
	}
	g, err := s.greet(ctx, "server/discover", map[string]any{})
	if err != nil {
		return err
	}
	if !slices.Contains(g.SupportedVersions, withoutHandshake) {
		return errors.New("it has no version of the protocol in common with this release of Paddock")
	}
	if s.hasTools && g.Capabilities.Tools.ListChanged {
		go s.keepOpen(func() bool {
			_, err := s.request(s.ctx, "subscriptions/listen", map[string]any{"notifications": map[string]bool{"toolsListChanged": true}}, nil)
			return Refusal(err) == nil
		})
	}
	return nil
}

func (s *Session) setVersion(version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version = version
}

func (s *Session) protocolVersion() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.version
}

// withMeta adds what the protocol wants beside a request's parameters. A request's id is its progress token.
func (s *Session) withMeta(params map[string]any, r *request) map[string]any {
	meta := map[string]any{}
	maps.Copy(meta, s.meta)
	if r.call != nil && r.call.Progress != nil {
		meta["progressToken"] = r.id
	}
	if len(meta) > 0 {
		params["_meta"] = meta
	}
	return params
}
