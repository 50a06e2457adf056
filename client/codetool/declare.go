package codetool

import (
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/client/typescript"
)

// declare returns the providers' declarations if they fit within limit bytes. It fails where [typescript.Declarations] does.
func declare(providers []client.Provider, limit int) (text string, fit bool, err error) {
	// The types of a large API take seconds to write, so it first tries without them.
	bare := slices.Clone(providers)
	for i := range bare {
		bare[i].Tools = slices.Clone(bare[i].Tools)
		for j, tool := range bare[i].Tools {
			if schema.Vet(tool.InputSchema) == nil && schema.Vet(tool.OutputSchema) == nil {
				bare[i].Tools[j].InputSchema, bare[i].Tools[j].OutputSchema = nil, nil
			}
		}
	}
	// A type may be a little shorter than unknown, so only a wide margin settles it.
	if text, err = typescript.Declarations(bare...); err == nil && len(text)/2 <= limit {
		text, err = typescript.Declarations(providers...)
	}
	if text != "" && len(text) > limit {
		return "", false, err
	}
	return text, true, err
}
