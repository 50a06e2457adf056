package codetool_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/protocol"
)

func TestRenderFailure(t *testing.T) {
	request := client.Request{
		Code: "import 'm'", Modules: map[string]string{"m": "1;\r\n'😀' + oops"},
		Providers: []client.Provider{{Name: "db", Tools: []client.Tool{{Name: "get", Annotations: client.Annotations{ReadOnly: true}}}}},
	}
	result := &client.Result{
		Logs: []client.Log{{Level: "warn", Text: "a\nResult: \x1b[2J"}},
		Calls: []client.Call{
			{Provider: "db", Tool: "get", Input: "1", Status: protocol.CallOK},
			{Provider: "db", Tool: "drop", Status: protocol.CallRefused, Error: "denied"},
			{Provider: "db", Tool: "add-row", Input: `{"a":1}`, Status: protocol.CallOK},
			{Provider: "db", Tool: "add-row", Input: `{"a":2}`, Status: protocol.CallUnknown},
		},
	}
	fault := &protocol.Fault{Code: protocol.ProgramError, Name: "ReferenceError", Message: "oops is not defined", Module: "m", Line: 2, Column: 8}
	const want = `Failed: PROGRAM_ERROR: ReferenceError: oops is not defined (module "m", line 2, column 8)
  2 | '😀' + oops
            ^

Calls before the failure, which are not undone: 2 succeeded (1 read-only); 1 cancelled midway, effect unknown; 1 refused, no effect.
  db.add_row({"a":1}): succeeded
  db.add_row({"a":2}): cancelled midway, effect unknown
  db.drop(): refused, no effect: denied

Console:
  [warn] a
  Result: \u001b[2J`
	if got := codetool.Render(request, result, fault, 4096); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestRenderKeepsToItsBudget(t *testing.T) {
	long := strings.Repeat("é😀", 2000)
	result := &client.Result{
		Value: []byte(`"` + long + `"`),
		Logs:  []client.Log{{Text: "first"}, {Text: long}, {Text: "last"}},
		Calls: []client.Call{{Provider: long, Tool: long, Input: long, Error: long, Status: protocol.CallFailed}},
	}
	for budget := 512; budget < 2500; budget += 13 {
		for _, err := range []error{nil, &protocol.Fault{Code: protocol.ProgramError, Message: long, Line: 1, Column: 3000}} {
			got := codetool.Render(client.Request{Code: long}, result, err, budget)
			if len(got) > budget || len(got) < budget/2 || !utf8.ValidString(got) || strings.Count(got, "[cut: ") < 2 ||
				!strings.Contains(got, "first") || !strings.HasSuffix(got, "last") {
				t.Fatalf("%d bytes for a budget of %d:\n%s", len(got), budget, got)
			}
		}
	}
}

func TestRenderTellsWhatEachCallDid(t *testing.T) {
	result := &client.Result{Value: []byte("1"), Calls: []client.Call{
		{Provider: "fetch", Tool: "GET", Input: "http://a.test/", Status: protocol.CallOK, HTTPStatus: 200},
		{Provider: "fetch", Tool: "POST", Input: "http://a.test/", Status: protocol.CallOK, HTTPStatus: 500},
		{Provider: "db", Tool: "add", Status: protocol.CallOK, Error: "too large"},
		{Provider: "db", Tool: "add", Status: protocol.CallUnknown, Error: "it exited"},
	}}
	const want = `Result: 1

Calls: 1 succeeded (1 read-only); 1 took effect, but the program got an error; 1 got no answer, effect unknown; 1 got an HTTP error.
  db.add(): took effect, but the program got an error: too large
  db.add(): got no answer, effect unknown: it exited
  fetch.POST(http://a.test/): answered HTTP 500`
	if got := codetool.Render(client.Request{}, result, nil, 4096); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestRenderNeverAdvisesARunThatRepeatsWrites(t *testing.T) {
	providers := []client.Provider{{Name: "db", Tools: []client.Tool{{Name: "get", Annotations: client.Annotations{ReadOnly: true}}}}}
	for _, c := range []struct {
		call     client.Call
		outbound protocol.Outbound
		repeats  bool
	}{
		{client.Call{Provider: "db", Tool: "get", Status: protocol.CallOK}, "", false},
		{client.Call{Provider: "db", Tool: "add", Status: protocol.CallRefused}, "", false},
		{client.Call{Provider: "fetch", Tool: "GET", Status: protocol.CallOK}, protocol.OutboundCaller, false},
		{client.Call{Provider: "db", Tool: "add", Status: protocol.CallOK}, "", true},
		{client.Call{Provider: "db", Tool: "add", Status: protocol.CallUnknown}, "", true},
		{client.Call{Provider: "fetch", Tool: "POST", Status: protocol.CallOK}, protocol.OutboundCaller, true},
		{client.Call{Provider: "db", Tool: "get", Status: protocol.CallOK}, protocol.OutboundNative, true},
	} {
		got := codetool.Render(client.Request{Providers: providers, Outbound: c.outbound}, &client.Result{Calls: []client.Call{c.call}}, protocol.WorkerLost.Faultf("gone"), 512)
		if strings.Contains(got, "would repeat its writes") != c.repeats || strings.Contains(got, "may succeed if run again") == c.repeats {
			t.Errorf("after %+v:\n%s", c.call, got)
		}
	}
}
