// Package testshop is a payment service for tests of durable runs. Its ledger says what really happened.
package testshop

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
)

// Programs that refund orders. Each input holds the time, as a model's often does.
const (
	Loop = `const ids = [];
for (const order of [1, 2, 3, 4]) ids.push((await pay.refund({ order, at: Date.now() })).id);
return ids;`
	Together = `const { orders } = await pay.orders();
console.log("refunding", orders.length);
return Promise.all(orders.map((order) => pay.refund({ order, at: Date.now() }).then((r) => r.id, (e) => e.code + ": " + e.message)));`
)

// Shop has the provider pay, with the read-only tool orders and the write refund. The zero value works.
type Shop struct {
	mu      sync.Mutex
	refunds []int
	holds   map[int]*Hold
}

// Hold keeps a refund from answering, after it has had its effect.
type Hold struct{ reached, released chan struct{} }

// Hold holds the next refund of an order.
func (s *Shop) Hold(order int) *Hold {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holds == nil {
		s.holds = map[int]*Hold{}
	}
	s.holds[order] = &Hold{make(chan struct{}), make(chan struct{})}
	return s.holds[order]
}

// Await returns once the refund is in the ledger.
func (h *Hold) Await(t testing.TB) {
	t.Helper()
	select {
	case <-h.reached:
	case <-time.After(testkit.Patience):
		t.Fatal("the refund never came")
	}
}

// Release lets the refund answer.
func (h *Hold) Release() { close(h.released) }

// Want fails the test unless exactly these orders have been refunded, in any order.
func (s *Shop) Want(t testing.TB, orders ...int) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := slices.Sorted(slices.Values(s.refunds)); !slices.Equal(got, orders) {
		t.Fatalf("the ledger has the refunds %v, want %v", got, orders)
	}
}

type refundInput struct {
	Order int     `json:"order"`
	At    float64 `json:"at,omitempty"`
	Note  string  `json:"note,omitempty"`
}

type receipt struct {
	ID string `json:"id"`
}

type orderList struct {
	Orders []int `json:"orders"`
}

func (s *Shop) refund(ctx context.Context, in refundInput) (receipt, error) {
	s.mu.Lock()
	s.refunds = append(s.refunds, in.Order)
	hold := s.holds[in.Order]
	delete(s.holds, in.Order)
	s.mu.Unlock()
	if hold != nil {
		close(hold.reached)
		select {
		case <-hold.released:
		case <-ctx.Done():
			return receipt{}, ctx.Err()
		}
	}
	return receipt{fmt.Sprint("re_", in.Order)}, nil
}

func orders(context.Context, struct{}) (orderList, error) { return orderList{[]int{1, 2, 3}}, nil }

// Providers returns the shop for a caller in this process.
func (s *Shop) Providers() []client.Provider {
	list := client.Func("orders", "Lists the orders.", orders)
	list.Annotations.ReadOnly = true
	return []client.Provider{{Name: "pay", Tools: []client.Tool{list, client.Func("refund", "Refunds an order.", s.refund)}}}
}

// Serve makes the shop an MCP server on loopback, and returns the --mcp flag that reaches it.
func (s *Shop) Serve(t testing.TB) string {
	t.Helper()
	server := sdk.NewServer(&sdk.Implementation{Name: "shop"}, nil)
	addTool(server, &sdk.Tool{Name: "orders", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}, orders)
	// A refund that is held when its test fails would keep the server from closing.
	serving, end := context.WithCancel(context.Background())
	addTool(server, &sdk.Tool{Name: "refund"}, func(_ context.Context, in refundInput) (receipt, error) { return s.refund(serving, in) })
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(func() {
		end()
		web.CloseClientConnections()
		web.Close()
	})
	dir := testkit.Folder(t, map[string]string{"shop.json": fmt.Sprintf(`{"mcpServers": {"pay": {"url": %q}}}`, web.URL)})
	return "--mcp=" + filepath.Join(dir, "shop.json")
}

func addTool[In, Out any](server *sdk.Server, tool *sdk.Tool, call func(context.Context, In) (Out, error)) {
	sdk.AddTool(server, tool, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, Out, error) {
		out, err := call(ctx, in)
		return nil, out, err
	})
}
