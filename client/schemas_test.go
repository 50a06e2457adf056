package client

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/internal/schema"
)

// catalogue has tools with distinct schemas of about 2 KB, as an MCP server's are.
func catalogue(count int) []Provider {
	var fields strings.Builder
	for i := range 12 {
		fmt.Fprintf(&fields, `"field%d":{"type":"string","description":"%s"},`, i, strings.Repeat("Some words. ", 10))
	}
	p := Provider{Name: "p", Dispatch: func(context.Context, string, json.RawMessage) (any, error) { return nil, nil }}
	for i := range count {
		p.Tools = append(p.Tools, Tool{Name: fmt.Sprint("tool", i), InputSchema: fmt.Appendf(nil,
			`{"type":"object","properties":{%s"id":{"type":"string","pattern":"^[a-z]+-%d$"}}}`, &fields, i)})
	}
	return []Provider{p}
}

func BenchmarkLargeCatalogue(b *testing.B) {
	providers := catalogue(20_000)
	request := func(b *testing.B, c *Client) {
		if fault := c.checkTools(providers); fault != nil {
			b.Fatal(fault)
		}
	}
	b.Run("connecting", func(b *testing.B) {
		for b.Loop() {
			for _, tool := range providers[0].Tools {
				if _, err := schema.Compile(tool.InputSchema); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
	b.Run("first request", func(b *testing.B) {
		for b.Loop() {
			request(b, new(Client))
		}
	})
	b.Run("later requests", func(b *testing.B) {
		c := new(Client)
		request(b, c)
		for b.Loop() {
			request(b, c)
		}
	})
}

func TestSchemaCacheIsBounded(t *testing.T) {
	cache := schemaCache{vetted: map[uint64]struct{}{}}
	for hash := range uint64(maxVettedSchemas) {
		cache.vetted[hash] = struct{}{}
	}
	if err := cache.vet([]byte(`{}`)); err != nil || len(cache.vetted) != maxVettedSchemas {
		t.Errorf("%d schemas are known, %v", len(cache.vetted), err)
	}
	const fitting = 8
	padding := strings.Repeat(" ", maxCachedSchemaText/fitting-1)
	for i := range fitting + 1 {
		cache.keep(fmt.Sprint(i)+padding, new(schema.Schema))
	}
	if len(cache.compiled) != fitting {
		t.Errorf("%d schemas are kept, want %d", len(cache.compiled), fitting)
	}
}

func TestARequestCompilesNoSchema(t *testing.T) {
	c := new(Client)
	if fault := c.checkTools(catalogue(3)); fault != nil || len(c.schemas.compiled) > 0 {
		t.Errorf("%d schemas were compiled, %v", len(c.schemas.compiled), fault)
	}
}

func TestAnUnfinishedCheckStillNeedsApproval(t *testing.T) {
	var cache schemaCache
	tool, input := &Tool{InputSchema: []byte(`{"type":"string"}`)}, []byte(`1`)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if cache.accepts(t.Context(), tool, input) || !cache.accepts(ended, tool, input) {
		t.Error("only a check that was finished may say that a call can have no effect")
	}
}
