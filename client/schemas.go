package client

import (
	"encoding/json"
	"errors"
	"sync"

	"github.com/paddock/paddock/client/internal/schema"
)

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
	s.bytes += cost
	if s.byText == nil || s.bytes > maxCachedSchemaText {
		s.byText, s.bytes = map[string]*schema.Schema{}, cost
	}
	s.byText[string(text)] = compiled
	return compiled, nil
}

// check returns the input that a handler is to be given, or why there is none.
func (s *schemaCache) check(text, input []byte) ([]byte, error) {
	compiled, err := s.compile(text)
	switch {
	case compiled != nil:
		return compiled.Check(input)
	case len(input) == 0:
		return nil, err
	case !json.Valid(input):
		return nil, errors.New("it is not JSON")
	}
	return input, err
}
