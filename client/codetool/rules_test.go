package codetool_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/local"
)

func TestTheDescriptionStartsWithTheEssentials(t *testing.T) {
	request := client.Request{Outbound: protocol.OutboundCaller, Input: 1, Modules: map[string]string{strings.Repeat("m", 3000): ""}}
	for i := range 50 {
		request.Providers = append(request.Providers, client.Provider{Name: fmt.Sprint("provider", i), Tools: []client.Tool{{Name: "get"}}})
	}
	for says, config := range map[string]codetool.Config{
		"afresh":      {},
		"one session": {Stateful: true},
		"`resume`":    {Durable: &codetool.Durable{Runner: new(durable.Runner)}},
	} {
		for _, config.MaxDeclarations = range []int{0, -1} {
			config.Request, config.Packages, config.MaxOutput = request, []string{strings.Repeat("p", 3000)}, 1234567
			start := testkit.Must(codetool.New(new(fixed), config))(t).Execute.Description[:1000]
			wantInOrder(t, start, "`return`", "provider0", "`search`", "`describe`", "not undone", says, "`fetch`", "Limits: ", "1234567 bytes", "only what you need.\n")
		}
	}
}

func TestTheDescriptionStatesTheLimits(t *testing.T) {
	fleet := testkit.Must(local.Start(local.Config{}))(t)
	defer fleet.Close()
	nodes := testkit.Must(fleet.Nodes(t.Context()))(t)
	tight := protocol.NodeStatus{Limits: protocol.Limits{Timeout: 1500 * time.Millisecond, WallTimeout: time.Hour, Memory: 64 << 20}, MaxCalls: 7}
	for want, config := range map[string]codetool.Config{
		"30 s of running, 300 s with waits for tools, 128 MiB of memory, 10000 calls. Output over 24 KiB":             {Nodes: nodes},
		"usually 30 s of running, usually 300 s with waits for tools, usually 128 MiB of memory, usually 10000 calls": {},
		"1.5 s of running, 300 s with waits for tools, 64 MiB of memory, 7 calls":                                     {Nodes: append(nodes, tight)},
		"1.5 s of running, 3600 s with waits for tools, 64 MiB of memory, usually 10000 calls":                        {Request: client.Request{Limits: tight.Limits}},
	} {
		wantInOrder(t, testkit.Must(codetool.New(fleet, config))(t).Execute.Description, "Limits: "+want)
	}
}

func TestInputSchemasArePlain(t *testing.T) {
	set := testkit.Must(codetool.New(nil, codetool.Config{Durable: &codetool.Durable{Runner: new(durable.Runner)}}))(t)
	type schema struct {
		Type, Description string
		Items             *schema
		Properties        map[string]schema
		Required          []string
	}
	var fields []string
	for _, tool := range []codetool.Tool{set.Execute, set.Search, set.Describe, set.Resume} {
		var s schema
		decoder := json.NewDecoder(strings.NewReader(string(tool.InputSchema)))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&s); err != nil || s.Type != "object" {
			t.Errorf("%v in %s", err, tool.InputSchema)
		}
		for name, p := range s.Properties {
			fields = append(fields, fmt.Sprint(name, " ", p.Type, " ", slices.Contains(s.Required, name)))
		}
	}
	slices.Sort(fields)
	if got := strings.Join(fields, ", "); got != "code string true, id string true, limit integer false, names array true, offset integer false, query string false" {
		t.Errorf("the fields, and whether they are required: %s", got)
	}
	if got := set.Search.Call(t.Context(), []byte(`{"query":null,"limit":null,"offset":null}`)); got.Err != nil {
		t.Errorf("null for an optional argument: %s", got.Text)
	}
}
