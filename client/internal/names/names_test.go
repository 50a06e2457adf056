package names

import (
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/protocol"
)

func TestProviderNames(t *testing.T) {
	servers := []string{"a-b", "a_b", "a.b", "fetch", "fetchTools", "new", "2nd", "__proto__", "@scope/pkg", "--", "-", strings.Repeat("é", 200)}
	want := []string{"a_b_2", "a_b", "a_b_3", "fetchTools_2", "fetchTools", "newTools", "_2nd", "_proto__", "_scope_pkg", "_", "_2", strings.Repeat("é", 120)}
	got := Providers(servers)
	if !slices.Equal(got, want) {
		t.Errorf("names = %q, want %q", got, want)
	}
	var providers []protocol.Provider
	for _, name := range got {
		providers = append(providers, protocol.Provider{Name: name, Tools: Tools(servers)})
	}
	if fault := protocol.ValidateProviders(providers); fault != nil {
		t.Error(fault)
	}
}

func TestManyEqualNamesAreNumbered(t *testing.T) {
	got := Tools(append(slices.Repeat([]string{"a"}, 20_000), "a_3"))
	if want := []string{"a", "a_2", "a_4"}; !slices.Equal(got[:3], want) || got[19_999] != "a_20001" || got[20_000] != "a_3" {
		t.Errorf("names = %q ... %q", got[:3], got[19_999:])
	}
}
