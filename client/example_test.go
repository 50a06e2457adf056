package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/local"
)

func Example() {
	paddock, err := local.Start(local.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer paddock.Close()

	type query struct {
		Item string `json:"item"`
	}
	prices := map[string]int{"tea": 3, "cake": 5}
	shop := client.Provider{Name: "shop", Tools: []client.Tool{
		client.Func("price", "Gives an item's price.", func(_ context.Context, q query) (int, error) {
			return prices[q.Item], nil
		}),
	}}

	result, err := paddock.Execute(context.Background(), client.Request{
		Code: `const [tea, cake] = await Promise.all(["tea", "cake"].map(item => shop.price({item})))
		       return 2 * tea + cake`,
		Providers: []client.Provider{shop},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s after %d calls\n", result.Value, len(result.Calls))
	// Output: 11 after 2 calls
}

func ExampleFunc() {
	type query struct {
		City string `json:"city" jsonschema:"In English."`
		Days int    `json:"days,omitempty"`
	}
	tool := client.Func("forecast", "Gives daily highs.", func(context.Context, query) ([]float64, error) {
		return []float64{21.5}, nil
	})
	fmt.Printf("%s\n%s\n", tool.InputSchema, tool.OutputSchema)
	// Output:
	// {"type":"object","title":"query","properties":{"city":{"type":"string","description":"In English."},"days":{"type":["integer","null"]}},"required":["city"],"additionalProperties":false}
	// {"type":"array","items":{"type":"number"}}
}

func ExampleClient_Execute_fault() {
	paddock, err := local.Start(local.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer paddock.Close()

	result, err := paddock.Execute(context.Background(), client.Request{
		Code: "console.log('starting')\nthrow new RangeError('too far')",
	})
	if fault, ok := errors.AsType[*protocol.Fault](err); ok {
		fmt.Println(fault.Code, fault.Name, fault.Message, "on line", fault.Line)
	}
	fmt.Println(errors.Is(err, protocol.ProgramError), result.Logs[0].Text)
	// Output:
	// PROGRAM_ERROR RangeError too far on line 2
	// true starting
}

func ExampleClient_Invoke() {
	paddock, err := local.Start(local.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer paddock.Close()
	ctx := context.Background()

	result, err := paddock.Execute(ctx, client.Request{Code: "let total = 0; return {add: n => total += n}", RetainHandles: true})
	if err != nil {
		log.Fatal(err)
	}
	add, err := result.Handle("/add")
	if err != nil {
		log.Fatal(err)
	}
	for _, n := range []int{2, 3} {
		if result, err = paddock.Invoke(ctx, client.Invocation{Handle: add, Args: []any{n}}); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s\n", result.Value)
	}

	if err := paddock.Release(ctx, add.ExecutionID); err != nil {
		log.Fatal(err)
	}
	_, err = paddock.Invoke(ctx, client.Invocation{Handle: add})
	fmt.Println(errors.Is(err, protocol.ExecutionNotFound))
	// Output:
	// 2
	// 5
	// true
}

func ExampleInterceptor() {
	readOnly := func(ctx context.Context, call client.ToolCall, next client.Handler) (any, error) {
		if !call.Tool.Annotations.ReadOnly {
			return nil, &client.ToolError{Code: "READ_ONLY", Message: "this session may only read"}
		}
		return next(ctx, call.Input)
	}
	paddock, err := local.Start(local.Config{Client: client.Config{Interceptor: readOnly}})
	if err != nil {
		log.Fatal(err)
	}
	defer paddock.Close()

	db := client.Provider{Name: "db", Dispatch: func(_ context.Context, tool string, _ json.RawMessage) (any, error) {
		return "did " + tool, nil
	}}
	result, err := paddock.Execute(context.Background(), client.Request{
		Code:      "try { await db.drop() } catch (e) { return e.code }",
		Providers: []client.Provider{db},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %s\n", result.Value, result.Calls[0].Status)
	// Output: "READ_ONLY" refused
}

func ExampleEvent() {
	paddock, err := local.Start(local.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer paddock.Close()

	ping := client.Func("ping", "Answers.", func(context.Context, struct{}) (string, error) { return "pong", nil })
	_, err = paddock.Execute(context.Background(), client.Request{
		Code:      "console.log(await net.ping())",
		Providers: []client.Provider{{Name: "net", Tools: []client.Tool{ping}}},
		OnEvent: func(event client.Event) {
			switch {
			case event.CallStarted != nil:
				fmt.Printf("calling %q\n", event.CallStarted.Tool)
			case event.CallEnded != nil:
				fmt.Println(event.CallEnded.Status)
			case event.Log != nil:
				fmt.Printf("logged %q\n", event.Log.Text)
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// calling "ping"
	// ok
	// logged "pong"
}

func ExampleRequest_outbound() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"open": true}`)
	}))
	defer server.Close()
	paddock, err := local.Start(local.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer paddock.Close()

	result, err := paddock.Execute(context.Background(), client.Request{
		Code:      fmt.Sprintf("const response = await fetch(%q); return response.json()", server.URL),
		Outbound:  protocol.OutboundCaller,
		Transport: server.Client().Transport,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", result.Value)
	// Output: {"open":true}
}
