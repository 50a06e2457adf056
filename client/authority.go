package client

import (
	"fmt"
	"strings"
	"sync"

	"github.com/paddock/paddock/client/internal/nearest"
	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// The node checks no names. This file decides what a program may call.

func declare(providers []Provider) []protocol.Provider {
	declared := make([]protocol.Provider, len(providers))
	for i, p := range providers {
		declared[i] = protocol.Provider{Name: p.Name, Tools: make([]string, len(p.Tools))}
		for j := range p.Tools {
			declared[i].Tools[j] = p.Tools[j].Name
		}
	}
	return declared
}

// checkTools finds the mistakes in a tool's definition before anything runs.
func (c *Client) checkTools(providers []Provider) *protocol.Fault {
	for _, p := range providers {
		for i := range p.Tools {
			tool := &p.Tools[i]
			if tool.err != nil {
				return protocol.InvalidRequest.Faultf("tool %s.%s cannot be used: %v", p.Name, tool.Name, tool.err)
			}
			if tool.Handler == nil && p.Dispatch == nil {
				return protocol.InvalidRequest.Faultf("tool %s.%s has no Handler, and its provider has no Dispatch function", p.Name, tool.Name)
			}
			if _, err := c.schemas.compile(tool.InputSchema); err != nil {
				return protocol.InvalidRequest.Faultf("the input schema of %s.%s is wrong: %v", p.Name, tool.Name, err)
			}
		}
	}
	return nil
}

// schemaCache saves compiling the same schemas for every request. It starts afresh when it is full.
type schemaCache struct {
	mu     sync.RWMutex
	byText map[string]*schema.Schema
	bytes  int
}

const maxCachedSchemaText = 32 << 20

// compile returns nil for no schema.
func (s *schemaCache) compile(text []byte) (*schema.Schema, error) {
	if len(text) == 0 {
		return nil, nil
	}
	s.mu.RLock()
	compiled := s.byText[string(text)]
	s.mu.RUnlock()
	if compiled != nil {
		return compiled, nil
	}
	compiled, err := schema.Compile(text)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// A small schema costs more memory than its text suggests.
	cost := max(len(text), 1<<10)
	if s.bytes += cost; s.byText == nil || s.bytes > maxCachedSchemaText {
		s.byText, s.bytes = map[string]*schema.Schema{}, cost
	}
	s.byText[string(text)] = compiled
	return compiled, nil
}

type toolKey struct{ provider, name string }

// resolve finds what a call names. If that is nothing, the target has no handler.
func (h *host) resolve(providerName, name string) *target {
	t := &target{host: h}
	for i := range h.providers {
		if h.providers[i].Name == providerName {
			t.provider = &h.providers[i]
		}
	}
	if t.provider == nil {
		return t
	}
	if h.tools == nil {
		h.tools = map[toolKey]*Tool{}
		for _, p := range h.providers {
			for i := range p.Tools {
				h.tools[toolKey{p.Name, protocol.Alias(p.Tools[i].Name)}] = &p.Tools[i]
				h.tools[toolKey{p.Name, p.Tools[i].Name}] = &p.Tools[i]
			}
		}
	}
	if t.tool = h.tools[toolKey{providerName, name}]; t.tool == nil && t.provider.Dispatch != nil {
		t.tool = &Tool{Name: name}
	}
	return t
}

// unknown words the refusal of a call that names no tool, with what may have been meant.
func (t *target) unknown(m *protocol.Message) string {
	if t.provider == nil {
		names := make([]string, len(t.host.providers))
		for i, p := range t.host.providers {
			names[i] = p.Name
		}
		return fmt.Sprintf("there is no provider %q in this request%s", format.Clip(m.Provider, 80), suggest(m.Provider, names, "providers"))
	}
	names := make([]string, len(t.provider.Tools))
	for i := range t.provider.Tools {
		names[i] = protocol.Alias(t.provider.Tools[i].Name)
	}
	return fmt.Sprintf("%s has no tool %q%s", t.provider.Name, format.Clip(m.Tool, 80), suggest(m.Tool, names, "tools"))
}

func suggest(wanted string, names []string, plural string) string {
	const shown = 20
	switch near := nearest.Names(format.Clip(wanted, 256), names, 3); {
	case len(near) > 0:
		return "; did you mean " + strings.Join(near, " or ") + "?"
	case len(names) > shown:
		return fmt.Sprintf("; the %s are %s and %d more", plural, strings.Join(names[:shown], ", "), len(names)-shown)
	case len(names) > 0:
		return fmt.Sprintf("; the %s are %s", plural, strings.Join(names, ", "))
	}
	return "; there are no " + plural
}
