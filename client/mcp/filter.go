package mcp

import (
	"slices"

	"github.com/paddock/paddock/protocol"
)

// offered leaves out what the configuration hides, and what is listed twice or without a name.
func (s Server) offered(tools []listedTool) (kept []listedTool, warnings []string) {
	own := map[string]bool{}
	for _, tool := range tools {
		own[tool.Name] = true
	}
	// People copy names from programs and declarations, where add-row is add_row.
	names := func(list []string, tool string) bool {
		alias := protocol.Alias(tool)
		return slices.Contains(list, tool) || !own[alias] && slices.Contains(list, alias)
	}
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(tools, func(tool listedTool) bool {
		repeated := seen[tool.Name]
		seen[tool.Name] = true
		return repeated || names(s.ExcludeTools, tool.Name) || s.IncludeTools != nil && !names(s.IncludeTools, tool.Name)
	}), nil
}
