package mcp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
)

func TestAnUnreadableAnswerFailsOnlyItsCall(t *testing.T) {
	const good = `{"jsonrpc":"2.0","id":ID,"result":{"structuredContent":"good"}}`
	for text, want := range map[string]string{
		`{"jsonrpc": "2.0", "id": ID, "result": {"structuredContent": {"mean": NaN}}}`:             "unknown",
		`{"result":{"structuredContent":{"id":1,"q":"\"}","x":Infinity}},"jsonrpc":"2.0","id":ID}`: "unknown",
		`{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"cut sh`:              "unknown",
		`50% {"jsonrpc":"2.0","id":ID,"result":{"a":NaN}}`:                                         "unknown",
		`{"jsonrpc":"2.0","id":ID}`:                                                                            "unknown",
		`{"jsonrpc":"2.0","id":ID,"error":"no"}`:                                                               "unknown",
		`{"jsonrpc":"2.0","id":ID,"result":` + strings.Repeat("[", 20_000):                                     "unknown",
		`{"jsonrpc":"2.0","id":ID,"error":{"code":-32003,"message":"not allowed"}}`:                            "-32003",
		`{"jsonrpc":"2.0","id":"ID","result":{"structuredContent":"good"}}`:                                    `"good"`,
		"progress 50%" + good + " done":                                                                        `"good"`,
		`{'jsonrpc': '2.0', 'id': ID, 'result': {'ok': True}}`:                                                 "unknown",
		`{"level":"info"}{"jsonrpc":"2.0","method":"notifications/message"}` + good:                            `"good"`,
		`{"progress": 5` + good:                                                                                `"good"`,
		"{\n  \"jsonrpc\": \"2.0\", \"id\": ID,\n  \"result\": {\n    \"structuredContent\": \"good\"\n  }\n}": `"good"`,
		`sending {"jsonrpc":"2.0","id":ID,"res...` + "\n" + good:                                               `"good"`,
		`{"level":"warn","error":"slow"}` + "\n" + `{"result":"log"}` + "\n" + good:                            `"good"`,
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"x"}}` + "\n" + good:                      `"good"`,
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			_, provider := connect(t, fake(t, "t", "odd"))
			ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
			defer cancel()
			other := make(chan error, 1)
			go func() {
				_, err := call(ctx, provider, "await", `{"message":"tools/call count"}`)
				other <- err
			}()
			got, err := call(ctx, provider, "print", fmt.Sprintf(`{"text":%q}`, text))
			if failure, ok := errors.AsType[*client.ToolError](err); ok {
				got = failure.Code
			} else if errors.Is(err, client.ErrOutcomeUnknown) {
				got = "unknown"
			}
			if got != want {
				t.Errorf("%.100s gave %s, %v; want %s", text, got, err, want)
			}
			if _, err := call(ctx, provider, "count", ""); errors.Join(err, <-other) != nil {
				t.Errorf("%.100s harmed another call", text)
			}
		})
	}
}

func TestAnAnswerWithoutAnIDFailsTheCallsInFlight(t *testing.T) {
	_, provider := connect(t, fake(t, "t", "odd"))
	for _, text := range []string{`{"result":{"content":[{"text":"a raw`, `{"jsonrpc":"2.0","result":{}}`, `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"x"}}`} {
		ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
		if _, err := call(ctx, provider, "print", fmt.Sprintf(`{"text":%q}`, text)); !errors.Is(err, client.ErrOutcomeUnknown) {
			t.Errorf("%s gave %v", text, err)
		}
		cancel()
	}
}

func TestADeadServerIsStartedAgainForLaterRuns(t *testing.T) {
	c, _ := connect(t, fake(t, "db", "odd"))
	wantText(t, run(t, c, `await db.count(); await db.die().catch(() => {}); return db.count()`), "exit status 3", "state is gone", "next program")
	if got := run(t, c, `return [await db.count(), await db.count()]`); !strings.HasPrefix(got, "[1,2]\n") || strings.Count(got, "state is gone") != 1 {
		t.Errorf("the next run gave %s", got)
	}
	wantText(t, run(t, c, `return db.count()`), "3", "!gone")
}

func TestAPausedRunIsNotResumedOnAnotherProcess(t *testing.T) {
	c, _ := connect(t, fake(t, "db", "odd"))
	runner := durably(t).Runner
	request := durable.Request{Ask: []string{"db.reply"}, Request: client.Request{Providers: c.Providers(), Code: `await db.count(); return db.reply({})`}}
	if _, err := runner.Run(t.Context(), "r", request); !errors.Is(err, protocol.Paused) {
		t.Fatal(err)
	}
	run(t, c, `db.die()`)
	testkit.Must(runner.Decide(t.Context(), "r", durable.Decision{Verdict: durable.Approve, By: "test"}))(t)
	_, err := runner.Run(t.Context(), "r", request)
	wantError(t, err, "exit status 3")
}

func TestAServerThatKeepsDyingIsStartedLessOften(t *testing.T) {
	t.Parallel()
	c, _ := connect(t, fake(t, "db", "odd"))
	for range 8 {
		if strings.Contains(run(t, c, `return db.die()`), "keeps failing") {
			return
		}
	}
	t.Error("it was started again every time")
}

func TestChangedToolsAreOfferedToTheNextRun(t *testing.T) {
	server := fake(t, "db", "odd")
	server.ExcludeTools = []string{"drop_*"}
	c, _ := connect(t, server)
	wantText(t, run(t, c, `await db.grow(); return db.grown().catch(e => e.code)`), "UNKNOWN_TOOL")
	wantText(t, run(t, c, `return [await db.grown(), await db.drop_all().catch(e => e.code)]`), `[1,"UNKNOWN_TOOL"]`)
}

// connectLate returns a connection whose server "db" fails to start until ready is called, beside one that works.
func connectLate(t *testing.T) (c *Connection, ready func()) {
	late := fake(t, "db", "late")
	late.Env["READY"] = filepath.Join(t.TempDir(), "ready")
	c = testkit.Must(Connect(t.Context(), Config{Servers: []Server{late, fake(t, "fine", "odd")}, KeepTrying: true}))(t)
	t.Cleanup(c.Close)
	return c, func() {
		change := c.nextChange()
		if err := os.WriteFile(late.Env["READY"], nil, 0o600); err != nil {
			t.Fatal(err)
		}
		<-change
	}
}

func TestWhatAResultHidesIsSaidOnceARun(t *testing.T) {
	c, _ := connect(t, fake(t, "m", "odd"))
	text := func(text string) string { return fmt.Sprintf(`{type:"text",text:%q}`, text) }
	const image = `{type:"image",mimeType:"image/png",data:"AA=="}`
	for _, r := range []struct{ content, structured, value, remark string }{
		{text("the body"), `{title:"Plan"}`, `{"title":"Plan"}`, "left out"},
		{image, `{width:1}`, `{"width":1}`, "left out"},
		{text("[1]") + "," + text("[2]"), "null", `[{"type":"text","text":"[1]"},{"type":"text","text":"[2]"}]`, "list of content blocks"},
		{text("the answer"), `{}`, `"the answer"`, ""},
		{"", `{}`, `{}`, ""},
		{text(`{ "b": "\u00e9", "a": 1.0 }`), `{a:1,b:"é"}`, `{"a":1,"b":"é"}`, ""},
		{text("a\nb"), `{content:"a\nb"}`, `{"content":"a\nb"}`, ""},
		{text(`{"id": 1}`) + "," + text("42"), `{result:[{id:1},42]}`, `{"result":[{"id":1},42]}`, ""},
		{image, `{content:[` + image + `]}`, `{"content":[{"type":"image","mimeType":"image/png","data":"AA=="}]}`, ""},
	} {
		result := fmt.Sprintf(`{content:[%s],structuredContent:%s}`, r.content, r.structured)
		lines := strings.Split(run(t, c, "await m.reply("+result+"); return m.reply("+result+")"), "\n")
		if lines[0] != r.value || len(lines) != 1+min(len(r.remark), 1) {
			t.Errorf("%s gave %q", result, lines)
		} else if r.remark != "" {
			wantText(t, lines[1], r.remark, "m.reply.raw(input)")
		}
		if got := run(t, c, "return JSON.stringify(await m.reply.raw("+result+")) === JSON.stringify("+result+")"); got != "true" {
			t.Errorf("the whole of %s: %s", result, got)
		}
	}
	wantText(t, run(t, c, `return typeof (await m.reply.raw({structuredContent: {usd: 1500000000000000000n}})).structuredContent.usd`), "number")
	const quota = `{isError:true,content:[{type:"resource",resource:{uri:"mem://a",text:"quota used up"}}]}`
	wantText(t, run(t, c, `return m.reply.raw(`+quota+`).catch(e => [e.message, e.data.isError])`), `["quota used up",true]`)
}

func TestRawIsTheSameToolInADurableRun(t *testing.T) {
	server := fake(t, "m", "odd")
	server.ExcludeTools = []string{"die"}
	c, _ := connect(t, server)
	wantText(t, run(t, c, `return m.die.raw().catch(e => e.code)`), "UNKNOWN_TOOL")

	runner := durably(t).Runner
	request := durable.Request{Ask: []string{"m.count"}, Request: client.Request{Providers: c.Providers(), Code: `
		const doc = {content: [{type: "text", text: "body"}], structuredContent: {title: "Plan"}};
		await m.reply(doc); console.log("before");
		const whole = await m.count.raw();
		await m.reply(doc); console.log("after");
		return whole`}}
	if _, err := runner.Run(t.Context(), "r", request); !errors.Is(err, protocol.Paused) {
		t.Fatalf("raw went past the approval: %v", err)
	}
	testkit.Must(runner.Decide(t.Context(), "r", durable.Decision{Verdict: durable.Approve, By: "test"}))(t)
	result := testkit.Must(runner.Run(t.Context(), "r", request))(t)
	if logs := result.Logs; string(result.Value) != `{"structuredContent":1}` || len(logs) != 3 || !strings.Contains(logs[0].Text, "m.reply.raw") || logs[2].Text != "after" {
		t.Errorf("got %s, with %q", result.Value, logs)
	}
}
