package client

import (
	"context"
	"encoding/json"
	"errors"
	"hash/maphash"
	"sync"

	"github.com/paddock/paddock/client/internal/schema"
)

// schemaCache saves reading the same schemas again. Every request vets all its tools' schemas,
// and only a call compiles one. When it is full it drops entries at random: dropping the oldest,
// or all, would miss every time on a catalogue that is a little too large.
type schemaCache struct {
	mu sync.RWMutex
	// vetted has hashes of good schemas. A collision only delays an error until the tool is called.
	vetted   map[uint64]struct{}
	compiled map[string]*schema.Schema
	bytes    int
}

const (
	maxVettedSchemas    = 1 << 19
	maxCachedSchemaText = 32 << 20
)

var schemaSeed = maphash.MakeSeed()

// vet says why a text is no schema.
func (s *schemaCache) vet(text []byte) error {
	hash := maphash.Bytes(schemaSeed, text)
	s.mu.RLock()
	_, known := s.vetted[hash]
	s.mu.RUnlock()
	if known {
		return nil
	}
	if err := schema.Vet(text); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.vetted == nil {
		s.vetted = map[uint64]struct{}{}
	}
	for old := range s.vetted {
		if len(s.vetted) < maxVettedSchemas {
			break
		}
		delete(s.vetted, old)
	}
	s.vetted[hash] = struct{}{}
	return nil
}

// compile returns nil for no schema.
func (s *schemaCache) compile(text []byte) (*schema.Schema, error) {
	if len(text) == 0 {
		return nil, nil
	}
	s.mu.RLock()
	compiled := s.compiled[string(text)]
	s.mu.RUnlock()
	if compiled != nil {
		return compiled, nil
	}
	compiled, err := schema.Compile(text)
	if err != nil {
		return nil, err
	}
	return s.keep(string(text), compiled), nil
}

// keep stores a schema, unless another call has just done so, and returns the one stored.
func (s *schemaCache) keep(text string, compiled *schema.Schema) *schema.Schema {
	// A small schema costs more memory than its text suggests.
	cost := func(text string) int { return max(len(text), 1<<10) }
	s.mu.Lock()
	defer s.mu.Unlock()
	if first := s.compiled[text]; first != nil {
		return first
	}
	if s.compiled == nil {
		s.compiled = map[string]*schema.Schema{}
	}
	s.bytes += cost(text)
	for old := range s.compiled {
		if s.bytes <= maxCachedSchemaText {
			break
		}
		s.bytes -= cost(old)
		delete(s.compiled, old)
	}
	s.compiled[text] = compiled
	return compiled
}

// check returns the input that a tool's handler is to be given, or why there is none.
func (s *schemaCache) check(ctx context.Context, tool *Tool, input []byte) ([]byte, error) {
	compiled, err := s.compile(tool.InputSchema)
	switch {
	case compiled != nil:
		if input, err = compiled.CheckContext(ctx, input); err != nil {
			return nil, err
		}
		return compiled.SpellIntegers(ctx, input)
	case len(input) == 0:
		return nil, err
	case !json.Valid(input):
		return nil, errors.New("it is not JSON")
	}
	return input, err
}

// unchecked says what is faulty in a tool's input schema, if anything is.
func (s *schemaCache) unchecked(tool *Tool) string {
	if compiled, _ := s.compile(tool.InputSchema); compiled != nil {
		return compiled.Unchecked()
	}
	return ""
}

// accepts reports whether a call may reach its handler. A durable run asks no approval for one that may
// not, and checks it again later, so a check that ran out of time has to count as passed.
func (s *schemaCache) accepts(ctx context.Context, tool *Tool, input []byte) bool {
	_, err := s.check(ctx, tool, input)
	return err == nil || errors.Is(err, schema.ErrUndecided)
}

// result returns a tool's result with its numbers written as its output schema declares them.
func (s *schemaCache) result(ctx context.Context, tool *Tool, value []byte, raw bool) []byte {
	if len(tool.OutputSchema) == 0 || !schema.HoldsLongInteger(value) {
		return value
	}
	compiled, err := s.compile(tool.OutputSchema)
	if err != nil {
		return value // an output schema is not enforced
	}
	// In what raw gives, the schema describes one member: an MCP result's, or an HTTP response's.
	var members map[string]json.RawMessage
	if raw && json.Unmarshal(value, &members) == nil {
		for _, key := range []string{"structuredContent", "body"} {
			if member := members[key]; member != nil {
				members[key] = compiled.SpellFloats(ctx, member)
				value, _ = marshal(members) // They are JSON.
				return value
			}
		}
	}
	return compiled.SpellFloats(ctx, value)
}
