package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/local"
)

func startLocal(t testing.TB, cfg client.Config) *local.Paddock {
	t.Helper()
	p, err := local.Start(local.Config{Client: cfg, Worker: worker.Config{Spares: 1}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func provider(tools ...client.Tool) []client.Provider {
	return []client.Provider{{Name: "t", Tools: tools}}
}

func returning(name string, value func() (any, error)) client.Tool {
	return client.Tool{Name: name, Handler: func(context.Context, json.RawMessage) (any, error) { return value() }}
}

func TestBadRequestsAreRefusedBeforeAnythingRuns(t *testing.T) {
	p := startLocal(t, client.Config{})
	ok := returning("a", nil)
	for want, request := range map[string]client.Request{
		"empty":              {Code: " \n"},
		"identifier":         {Code: "1", Providers: []client.Provider{{Name: "a-b"}}},
		"collide":            {Code: "1", Providers: provider(ok, ok)},
		"no Handler":         {Code: "1", Providers: provider(client.Tool{Name: "a"})},
		"input schema of t.": {Code: "1", Providers: provider(client.Tool{Name: "a", Handler: ok.Handler, InputSchema: []byte("{")})},
		"cannot be used":     {Code: "1", Providers: provider(client.Func("a", "", func(context.Context, chan int) (int, error) { return 0, nil }))},
		"needs a Transport":  {Code: "1", Outbound: protocol.OutboundCaller},
		"would not be used":  {Code: "1", Transport: http.DefaultTransport},
		"outbound mode":      {Code: "1", Outbound: "yes"},
	} {
		if result, err := p.Execute(t.Context(), request); result == nil || !errors.Is(err, protocol.InvalidRequest) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEveryCallOutcomeReachesProgramAndCallLog(t *testing.T) {
	type user struct{}
	type query struct {
		Limit int8 `json:"limit,omitempty"`
	}
	p := startLocal(t, client.Config{Interceptor: func(ctx context.Context, call client.ToolCall, next client.Handler) (any, error) {
		if call.Tool.Annotations.Destructive {
			return nil, &client.ToolError{Code: "DENIED", Message: "not approved"}
		}
		return next(ctx, call.Input)
	}})
	drop := returning("drop", func() (any, error) { panic("reached") })
	drop.Annotations.Destructive = true
	providers := append(provider(
		client.Func("who-am-i", "", func(ctx context.Context, _ query) (any, error) { return ctx.Value(user{}), nil }),
		returning("bytes", func() (any, error) { return []byte{1, 2}, nil }),
		returning("panics", func() (any, error) { panic("boom") }),
		returning("exits", func() (any, error) { runtime.Goexit(); return nil, nil }),
		returning("nan", func() (any, error) { return math.NaN(), nil }),
		returning("raw", func() (any, error) { return json.RawMessage("{"), nil }),
		returning("fails", func() (any, error) {
			return nil, fmt.Errorf("saving: %w", &client.ToolError{Message: "busy", Code: "BUSY", Data: map[string]int{"retry": 5}})
		}),
		drop,
	), client.Provider{Name: "any", Dispatch: func(_ context.Context, tool string, input json.RawMessage) (any, error) {
		return tool + string(input), nil
	}})

	for _, c := range []struct {
		call, want string
		status     protocol.CallStatus
	}{
		{`t.who_am_i()`, `"ada"`, protocol.CallOK},
		{`t.bytes().then(b => b instanceof Uint8Array && [...b])`, `[1,2]`, protocol.CallOK},
		{`any["x.y"]([1])`, `"x.y[1]"`, protocol.CallOK},
		{`t.panics()`, `t.panics panicked: boom`, protocol.CallFailed},
		{`t.exits()`, `without returning`, protocol.CallFailed},
		{`t.nan()`, `t.nan ran, but its result cannot be encoded`, protocol.CallOK},
		{`t.raw()`, `t.raw ran, but its result cannot be encoded`, protocol.CallOK},
		{`t.fails()`, `["saving: busy","BUSY",{"retry":5}]`, protocol.CallFailed},
		{`t.drop()`, `"not approved","DENIED"`, protocol.CallRefused},
		{`t.whoami()`, `did you mean who_am_i`, protocol.CallRefused},
		{`t.who_am_i({limit: "x"})`, `invalid input for t.who-am-i`, protocol.CallRefused},
		{`t.who_am_i({limit: 300})`, `limit`, protocol.CallRefused},
	} {
		var events []client.Event
		result, err := p.Execute(context.WithValue(t.Context(), user{}, "ada"), client.Request{
			Code: "console.warn('go'); return " + c.call + ".catch(e => [e.message, e.code, e.data])", Providers: providers,
			OnEvent: func(e client.Event) { events = append(events, e) },
		})
		if err != nil || !strings.Contains(string(result.Value), c.want) || len(result.Calls) != 1 || result.Calls[0].Status != c.status {
			t.Errorf("%s: got %s, %v, %+v", c.call, result.Value, err, result.Calls)
		} else if len(events) != 3 || *events[0].Log != (client.Log{Level: "warn", Text: "go"}) || events[1].CallStarted == nil || *events[2].CallEnded != result.Calls[0] {
			t.Errorf("%s: the events are %+v", c.call, events)
		}
	}
}

// generate returns a JavaScript expression, and another for what it is after a trip through a tool.
func generate(random *rand.Rand, depth int) (sent, back string) {
	text := func() string {
		var s strings.Builder
		for range random.IntN(6) {
			s.WriteString([]string{"a", `\"`, `\\`, `\0`, `\n`, "é", "😀", `\ud800`, `\u2028`, "12345678901234567890", "<", "__proto__", "toJSON"}[random.IntN(13)])
		}
		return `"` + strings.ReplaceAll(s.String(), `\0`, `\u0000`) + `"`
	}
	list := func(wrap func(i int, item string) string) (string, string) {
		var all [2][]string
		for i := range random.IntN(4) {
			s, b := generate(random, depth-1)
			all[0], all[1] = append(all[0], wrap(i, s)), append(all[1], wrap(i, b))
		}
		return strings.Join(all[0], ", "), strings.Join(all[1], ", ")
	}
	kinds := 9
	if depth > 0 {
		kinds = 14
	}
	switch random.IntN(kinds) {
	case 0:
		sent = []string{"null", "true", "false", "2 ** 53", "-(2 ** 53)", "2 ** 53 + 2", "2n ** 53n + 1n", "1e21", "5e-324"}[random.IntN(9)]
	case 1:
		sent = fmt.Sprint(math.Ldexp(random.Float64()-0.5, random.IntN(160)-60))
	case 2:
		sent = fmt.Sprintf("%d%019dn", random.IntN(1999)*2-1999, random.Int64())
	case 3:
		back = fmt.Sprint(random.Int64N(1<<54) - 1<<53)
		sent = back + "n"
	case 4, 5:
		sent = text()
	case 6:
		return []string{"NaN", "Infinity", "new Date(NaN)"}[random.IntN(3)], "null"
	case 7:
		sent = fmt.Sprintf("new Uint8Array([%d, %d])", random.IntN(256), random.IntN(256))
		back = "btoa(String.fromCharCode(..." + sent + "))"
	case 8:
		message := text()
		return "new TypeError(" + message + ")", `{name: "TypeError", message: ` + message + "}"
	case 9:
		s, b := list(func(_ int, item string) string { return item })
		return "[" + s + "]", "[" + b + "]"
	case 10:
		s, b := list(func(_ int, item string) string { return "[" + item + "]" })
		return "new Set([" + s + "])", "[" + b + "]"
	case 11:
		s, b := list(func(i int, item string) string { return fmt.Sprintf("[%d, %s]", i, item) })
		return "new Map([[null, 0], " + s + "])", "[[null, 0], " + b + "]"
	default:
		keys := []string{text(), text(), text()}
		s, b := list(func(i int, item string) string { return "[" + keys[i] + ", " + item + "]" })
		return []string{"new Map", "Object.fromEntries"}[random.IntN(2)] + "([" + s + "])", "Object.fromEntries([" + b + "])"
	}
	if back == "" {
		back = sent
	}
	return sent, back
}

func TestGeneratedValuesComeBackFromATool(t *testing.T) {
	p := startLocal(t, client.Config{})
	echo := client.Func("echo", "", func(_ context.Context, in json.RawMessage) (json.RawMessage, error) { return in, nil })
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 2))
		code := `const same = (a, b) => a === null || typeof a !== "object" ? Object.is(a, b) :
			Array.isArray(a) === Array.isArray(b) && Object.keys(a).length === Object.keys(b).length && Object.keys(a).every(k => Object.hasOwn(b, k) && same(a[k], b[k]));
		const check = async (sent, want) => { const got = await t.echo(sent); if (!same(want, got)) console.log(want, got) };` + "\n"
		for range 100 {
			sent, back := generate(random, 3)
			code += "await check(" + sent + ", " + back + ");\n"
		}
		result, err := p.Execute(t.Context(), client.Request{Code: code, Providers: provider(echo)})
		if err != nil || len(result.Logs) > 0 || len(result.Calls) != 100 {
			t.Errorf("seed %d: %v after %d calls; wanted and got: %v", seed, err, len(result.Calls), result.Logs)
		}
	}
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	checkLeaks := testkit.NoLeaks(t)
	p := startLocal(t, client.Config{})
	if _, err := p.Execute(t.Context(), client.Request{Code: "return {f() {}}", RetainHandles: true}); err != nil {
		t.Fatal(err)
	}
	entered, ended := make(chan struct{}), make(chan error)
	wait := client.Func("wait", "", func(ctx context.Context, _ struct{}) (int, error) { close(entered); <-ctx.Done(); return 0, ctx.Err() })
	go func() {
		_, err := p.Execute(context.Background(), client.Request{Code: "t.wait()", Providers: provider(wait)})
		ended <- err
	}()
	select {
	case <-entered:
	case err := <-ended:
		t.Fatalf("the job ended before its call, with %v", err)
	}
	p.Close()
	if err := <-ended; !errors.Is(err, protocol.Cancelled) {
		t.Errorf("the running job ended with %v", err)
	}
	checkLeaks()
}
