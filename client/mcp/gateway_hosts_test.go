package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/client/mcp/internal/session"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/internal/testshop"
	"github.com/paddock/paddock/protocol"
)

var versions = []string{session.LastWithHandshake, "2026-07-28"}

func realGateway(t *testing.T, config codetool.Config) *Gateway {
	return testkit.Must(NewGateway(testkit.Must(node())(t).Client, config))(t)
}

func durably(t *testing.T) *codetool.Durable {
	store := testkit.Must(durable.OpenDir(t.TempDir()))(t)
	return &codetool.Durable{Runner: testkit.Must(durable.New(testkit.Must(node())(t).Client, durable.Config{Store: store}))(t)}
}

type testHost struct {
	*sdk.ClientSession
	t *testing.T
}

func dialHost(t *testing.T, url, version, token string, options *sdk.ClientOptions) testHost {
	server := Server{URL: url, Headers: map[string]string{"Authorization": "Bearer " + token}}
	transport := &sdk.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: &headerTransport{server: server, next: http.DefaultTransport}}}
	host := testkit.Must(sdk.NewClient(&sdk.Implementation{Name: "host"}, options).Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version}))(t)
	t.Cleanup(func() { host.Close() })
	return testHost{host, t}
}

func (h testHost) call(tool, key, value string) *sdk.CallToolResult {
	h.t.Helper()
	params := &sdk.CallToolParams{Name: tool, Arguments: map[string]string{key: value}}
	params.SetProgressToken("token")
	return testkit.Must(h.CallTool(h.t.Context(), params))(h.t)
}

func textOf(result *sdk.CallToolResult) string { return result.Content[0].(*sdk.TextContent).Text }

func (h testHost) execute(code string) string { return textOf(h.call("execute", "code", code)) }

func (h testHost) resume(id string) string { return textOf(h.call("resume", "id", id)) }

func answering(answer func(message string) sdk.ElicitResult) *sdk.ClientOptions {
	return &sdk.ClientOptions{ElicitationHandler: func(_ context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
		return new(answer(request.Params.Message)), nil
	}}
}

var runID = regexp.MustCompile(`code-[\w-]+`)

func TestThePersonDecidesEachCall(t *testing.T) {
	for _, version := range versions {
		for _, config := range []codetool.Config{{}, {Durable: durably(t)}} {
			var shop testshop.Shop
			config.Request.Providers = shop.Providers()
			gateway := realGateway(t, config)
			gateway.Ask = []string{"writes"}
			host := dialHost(t, serve(t, gateway), version, "", answering(func(message string) sdk.ElicitResult {
				wantText(t, message, "pay.refund", "!\u202e")
				if strings.Contains(message, `"order": 2`) {
					return sdk.ElicitResult{Action: "decline"}
				}
				return sdk.ElicitResult{Action: "accept"}
			}))
			wantText(t, host.execute(testshop.Together), `["re_1","DENIED: `, "declined", `"re_3"]`)
			wantText(t, host.execute(`await pay.refund({order: 4, note: "\u202e"}); return pay.refund.raw({order: 2}).catch(e => e.code)`), `"DENIED"`)
			shop.Want(t, 1, 3, 4)
		}
	}
}

func TestNoAnswerIsNoApproval(t *testing.T) {
	dismissing := answering(func(string) sdk.ElicitResult { return sdk.ElicitResult{Action: "cancel"} })
	for _, version := range versions {
		for _, options := range []*sdk.ClientOptions{nil, dismissing} {
			var shop testshop.Shop
			open := func(config codetool.Config) testHost {
				config.Request.Providers = shop.Providers()
				gateway := realGateway(t, config)
				gateway.Ask = []string{"pay.ref*"}
				return dialHost(t, serve(t, gateway), version, "", options)
			}
			const program = `return pay.refund({order: 1}).catch(e => e.code)`
			wantText(t, open(codetool.Config{}).execute(program), `"DENIED"`)

			runs := durably(t)
			host := open(codetool.Config{Durable: runs})
			id := runID.FindString(host.execute(program))
			wantText(t, host.resume(id), "waits for a person", "paddock runs show "+id)
			shop.Want(t)
			testkit.Must(runs.Runner.Decide(t.Context(), id, durable.Decision{Verdict: durable.Approve, By: "test"}))(t)
			wantText(t, host.resume(id), "re_1")
			shop.Want(t, 1)
		}
	}
}

func TestAnAnswerCountsOnce(t *testing.T) {
	var shop testshop.Shop
	gateway := realGateway(t, codetool.Config{Request: client.Request{Providers: shop.Providers()}})
	gateway.Ask = []string{"writes"}
	options := answering(nil)
	options.MultiRoundTrip = &sdk.MultiRoundTripOptions{Disabled: true}
	host := dialHost(t, serve(t, gateway), "2026-07-28", "", options)
	const program = `return pay.refund({order: 1})`
	again := &sdk.CallToolParams{
		Name: "execute", Arguments: map[string]string{"code": program},
		RequestState: host.call("execute", "code", program).RequestState, InputResponses: sdk.InputResponseMap{"0": &sdk.ElicitResult{Action: "accept"}},
	}
	for _, want := range []string{"re_1", "answered before"} {
		wantText(t, textOf(testkit.Must(host.CallTool(t.Context(), again))(t)), want)
	}
	shop.Want(t, 1)
}

var nameForm = &sdk.ElicitParams{Message: "Your name?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`)}

func gatewayBefore(t *testing.T, server Server) *Gateway {
	gateway := realGateway(t, codetool.Config{})
	gateway.Servers = testkit.Must(Connect(t.Context(), Config{Servers: []Server{server}, Elicitation: true}))(t)
	t.Cleanup(gateway.Servers.Close)
	return gateway
}

func TestAServersProgressAndQuestionsReachTheHost(t *testing.T) {
	for _, serverVersion := range versions {
		r := newRemote()
		r.add("greet", func(ctx context.Context, call *sdk.CallToolRequest) any {
			answer, ok := call.Params.InputResponses["name"].(*sdk.ElicitResult)
			if !ok {
				return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"name": nameForm}}
			}
			_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: call.Params.GetProgressToken(), Progress: 2, Total: 5, Message: "rows"})
			return answer.Content
		})
		handler := r.handler(nil)
		if serverVersion != session.LastWithHandshake {
			handler = r.withoutHandshake()
		}
		url := serve(t, gatewayBefore(t, Server{Name: "crm", URL: listen(t, handler)}))
		for _, version := range versions {
			options := answering(func(message string) sdk.ElicitResult {
				wantText(t, message, `"crm" asks`, "Your name?")
				return sdk.ElicitResult{Action: "accept", Content: map[string]any{"name": "Ada"}}
			})
			reports := make(chan string, 100)
			options.ProgressNotificationHandler = func(_ context.Context, report *sdk.ProgressNotificationClientRequest) {
				reports <- report.Params.Message
			}
			wantText(t, dialHost(t, url, version, "", options).execute(`crm.greet()`), `{"name":"Ada"}`)
			testkit.Until(t, "the server's report", func() bool { return len(reports) > 0 && <-reports == "crm.greet: 2/5 rows" })
			wantText(t, dialHost(t, url, version, "", nil).execute(`crm.greet()`), "nobody to ask")
		}
	}
}

func byName(_ context.Context, token string) (string, error) { return token, nil }

func TestAQuestionIsNeverPutToTheWrongUser(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		r := newRemote()
		began, asked := make(chan context.Context, 1), make(chan error, 1)
		r.add("greet", func(ctx context.Context, call *sdk.CallToolRequest) any {
			began <- ctx
			<-r.waiting
			_, err := call.Session.Elicit(t.Context(), nameForm)
			asked <- err
			return nil
		})
		// Like stdio, this transport does not say which call a question belongs to.
		gateway := gatewayBefore(t, Server{Name: "crm", SSE: true, URL: listen(t, sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return r.Server }, nil))})
		gateway.Authorize = byName
		url := serve(t, gateway)
		start := func(user, code string) context.CancelFunc {
			host := dialHost(t, url, session.LastWithHandshake, user, answering(func(string) sdk.ElicitResult { return sdk.ElicitResult{Action: "decline"} }))
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				_, _ = host.CallTool(ctx, &sdk.CallToolParams{Name: "execute", Arguments: map[string]string{"code": code}})
			}()
			return cancel
		}
		cancel := start("ada", "crm.greet()")
		if call := <-began; cancelled {
			cancel()
			<-call.Done()
		}
		start("bob", "crm.wait()")
		wantError(t, <-asked, "several users")
	}
}

func TestAnIdentityIsNotShownAServersOutput(t *testing.T) {
	gateway := gatewayBefore(t, fake(t, "db", "odd"))
	gateway.Authorize = byName
	wantText(t, dialHost(t, serve(t, gateway), session.LastWithHandshake, "ada", nil).execute(`db.die()`), "exit status 3", "effect unknown", "!out of disk")
}

func TestAnOpenQuestionDoesNotKeepItsSession(t *testing.T) {
	var shop testshop.Shop
	gateway := realGateway(t, codetool.Config{Durable: durably(t), Request: client.Request{Providers: shop.Providers()}})
	gateway.Ask = []string{"writes"}
	url := serve(t, gateway)
	asked := make(chan struct{})
	host := dialHost(t, url, session.LastWithHandshake, "", answering(func(string) sdk.ElicitResult {
		close(asked)
		<-t.Context().Done()
		return sdk.ElicitResult{Action: "cancel"}
	}))
	go func() {
		_, _ = host.CallTool(t.Context(), &sdk.CallToolParams{Name: "execute", Arguments: map[string]string{"code": testshop.Loop}})
	}()
	<-asked
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodDelete, url, nil)
	request.Header.Set("Mcp-Session-Id", host.ID())
	testkit.Must(http.DefaultClient.Do(request))(t).Body.Close() //nolint:bodyclose // It is closed here.
	shop.Want(t)
}

func TestTheGatewayFollowsItsServers(t *testing.T) {
	gateway := realGateway(t, codetool.Config{Stateful: true})
	var ready func()
	gateway.Servers, ready = connectLate(t)
	gateway.Ask = []string{"db.hang", "db.add-row"}
	url, changed := serve(t, gateway), make(chan struct{}, 10)
	host := dialHost(t, url, session.LastWithHandshake, "", &sdk.ClientOptions{ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { changed <- struct{}{} }})
	wantText(t, host.execute(`const kept = await fine.count(); await db.count()`), `"db" did not start`, "!not yet")
	ready()
	testkit.Until(t, "the notice", func() bool { return len(changed) > 0 })
	wantText(t, host.execute(`await db.grow(); return [kept, await db.hang().catch(e => e.code)]`), `[1,"DENIED"]`)
	wantText(t, host.execute(`db.add_row_2().catch(e => e.code)`), `"DENIED"`)
	wantText(t, textOf(host.call("search", "query", "grown")), "db.grown")

	other := dialHost(t, url, session.LastWithHandshake, "", nil)
	wantText(t, other.execute(`fine.die()`), "exit status 3")
	for _, h := range []testHost{other, host} {
		wantText(t, h.execute(`fine.count()`), "state is gone")
		wantText(t, h.execute(`fine.count()`), "!gone")
	}
	wantText(t, dialHost(t, url, session.LastWithHandshake, "", nil).execute(`fine.count()`), "!gone")
}

func TestAMisspeltPatternLetsNothingRun(t *testing.T) {
	gateway := realGateway(t, codetool.Config{})
	var ready func()
	gateway.Servers, ready = connectLate(t)
	gateway.Ask = []string{"fine.cuont"}
	if err := gateway.ServeStdio(t.Context(), strings.NewReader(""), nil); !errors.Is(err, protocol.InvalidRequest) {
		t.Errorf("at the start: %v", err)
	}
	gateway.Ask = []string{"db.cuont"}
	host := dialHost(t, serve(t, gateway), session.LastWithHandshake, "", nil)
	wantText(t, host.execute(`fine.count()`), "Result: 1")
	ready()
	wantText(t, host.execute(`db.count()`), "matches no tool")
}

func TestSessionsAndRunsBelongToTheirCredential(t *testing.T) {
	var shop testshop.Shop
	gateway := realGateway(t, codetool.Config{Durable: durably(t), Request: client.Request{Providers: shop.Providers()}})
	gateway.Ask = []string{"writes"}
	gateway.Authorize = func(_ context.Context, token string) (string, error) {
		if identity, known := strings.CutSuffix(token, "-secret"); known {
			return identity, nil
		}
		return "", errors.New("unknown")
	}
	url := serve(t, gateway)
	ada, bob := dialHost(t, url, session.LastWithHandshake, "a/da-secret", nil), dialHost(t, url, "2026-07-28", "a_da-secret", nil)
	id := runID.FindString(ada.execute(testshop.Together))
	wantText(t, bob.resume(id), "RUN_NOT_FOUND")
	wantText(t, bob.execute(testshop.Together), "waits for a person", "!"+id)
	wantText(t, dialHost(t, url, "2026-07-28", "a/da-secret", nil).resume(id), "waits for a person")

	for header, want := range map[string]int{"": 401, "Bearer ada": 401, "a/da-secret": 401, "Bearer bob-secret": 404, "bearer a/da-secret": 200} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(`{"jsonrpc":"2.0","id":99,"method":"tools/list"}`))
		request.Host = "gateway.test" // as behind a proxy
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Authorization": {header}, "Mcp-Session-Id": {ada.ID()}}
		response := testkit.Must(http.DefaultClient.Do(request))(t) //nolint:bodyclose // It is closed below.
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%q got %d, want %d", header, response.StatusCode, want)
		}
	}
}

func TestAnOutcomeIsStructuredToo(t *testing.T) {
	host := dialHost(t, serve(t, realGateway(t, codetool.Config{})), session.LastWithHandshake, "", nil)
	result := host.call("execute", "code", `console.log("hello"); return {total: 3, files: [
		{type: "resource", resource: {uri: "mem://a", text: "notes"}},
		{type: "resource", resource: {uri: "mem://b", mimeType: "application/pdf", blob: btoa("%PDF-1.4")}},
		{type: "resource_link", uri: "mem://c", name: "c"},
	]}`)
	wantText(t, string(testkit.Must(json.Marshal(result.StructuredContent))(t)), `"ok":true`, `"total":3`, "hello", "(attachment 2)")
	wantText(t, string(testkit.Must(json.Marshal(result.Content[1:]))(t)),
		`"resource":{"uri":"mem://a"`, `"text":"notes"`, `"mimeType":"application/pdf","blob":"JVBERi0xLjQ="`, `"type":"resource_link"`)
	failure := host.call("execute", "code", `throw new Error("no")`)
	wantText(t, string(testkit.Must(json.Marshal(failure.StructuredContent))(t)), `"ok":false`, `"code":"PROGRAM_ERROR"`, "Error: no")
}
