package client

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/client/internal/nearest"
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
			if err := c.schemas.vet(tool.InputSchema); err != nil {
				return protocol.InvalidRequest.Faultf("the input schema of %s.%s is wrong: %v", p.Name, tool.Name, err)
			}
		}
	}
	return nil
}

// toolbox is the providers that one request granted. It is safe for concurrent use.
type toolbox struct {
	providers []Provider

	// byName is built for the first call, since many programs make none.
	index  sync.Once
	byName map[toolKey]*Tool
}

type toolKey struct{ provider, name string }

func (b *toolbox) provider(name string) *Provider {
	if i := slices.IndexFunc(b.providers, func(p Provider) bool { return p.Name == name }); i >= 0 {
		return &b.providers[i]
	}
	return nil
}

// declared returns the tool that has this name or alias, or nil.
func (b *toolbox) declared(provider, name string) *Tool {
	b.index.Do(func() {
		b.byName = map[toolKey]*Tool{}
		for _, p := range b.providers {
			for i := range p.Tools {
				b.byName[toolKey{p.Name, protocol.Alias(p.Tools[i].Name)}] = &p.Tools[i]
				b.byName[toolKey{p.Name, p.Tools[i].Name}] = &p.Tools[i]
			}
		}
	})
	return b.byName[toolKey{provider, name}]
}

// find returns what a call names. The tool is nil if the request did not grant it.
func (b *toolbox) find(providerName, name string) (*Provider, *Tool) {
	provider, tool := b.provider(providerName), b.declared(providerName, name)
	switch {
	case tool != nil || provider == nil:
	case provider.Dispatch != nil:
		tool = &Tool{Name: name}
	default: // provider.tool.raw is the same tool, under the same policy
		tool = b.declared(providerName, strings.TrimSuffix(name, host.RawSuffix))
	}
	return provider, tool
}

// explainUnknown is the refusal of a call that names no tool, with what may have been meant.
func (b *toolbox) explainUnknown(providerName, name string) string {
	var names []string
	provider := b.provider(providerName)
	if provider == nil {
		for _, p := range b.providers {
			names = append(names, p.Name)
		}
		return fmt.Sprintf("there is no provider %q in this request%s", format.Clip(providerName, 80), suggest(providerName, names, "providers"))
	}
	for i := range provider.Tools {
		names = append(names, protocol.Alias(provider.Tools[i].Name))
	}
	return fmt.Sprintf("%s has no tool %q%s", provider.Name, format.Clip(name, 80), suggest(name, names, "tools"))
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
