package ask

import (
	"testing"

	"github.com/paddock/paddock/protocol"
)

func TestPatterns(t *testing.T) {
	program := &protocol.Program{Providers: []protocol.Provider{{Name: "pay", Tools: []string{"issue-refund", "a/b"}}, {Name: "any"}}}
	for pattern, matches := range map[string]bool{
		"writes": true, "*": true, "pay.*": true, "*.issue-refund": true, "pay.issue_refund": true, "pay.issue-[a-z]*": true,
		"pay": false, "issue-refund": false, "pay.issue": false, "Pay.*": false, "pay.[": false, "": false, "write": false, "fetch.POST": false,
	} {
		if got := Match([]string{pattern}, "pay", "issue-refund", false); got != matches {
			t.Errorf("%q matches: %t", pattern, got)
		}
		if fault := Check([]string{pattern}, program, nil); (fault == nil) != matches {
			t.Errorf("checking %q: %v", pattern, fault)
		}
	}
	if Match([]string{Writes}, "pay", "orders", true) || !Match([]string{"pay.*"}, "pay", "a/b", true) {
		t.Error("writes must pass over a read, and a glob must not, whatever its name")
	}
	if fault := Check([]string{"any.thing"}, program, []string{"any"}); fault != nil {
		t.Errorf("a provider that has tools of any name: %v", fault)
	}
}
