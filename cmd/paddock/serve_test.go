package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/cmd/paddock/internal/rpc"
	"github.com/paddock/paddock/internal/testkit"
)

// The SDKs' tests cover what the protocol offers. These cover what an SDK would never send.

// peer speaks to `paddock serve`, a line at a time.
type peer struct {
	*process
	in  io.WriteCloser
	out *os.File
	// lines reads out.
	lines *bufio.Reader
}

func startPeer(p *process) *peer {
	out, theirs, err := os.Pipe()
	if err != nil {
		p.t.Fatal(err)
	}
	defer theirs.Close()
	p.t.Cleanup(func() { _ = out.Close() })
	p.cmd.Stdout = theirs
	in := must(p.cmd.StdinPipe())
	return &peer{p.start(), in, out, bufio.NewReader(out)}
}

func served(t *testing.T, flags ...string) *peer {
	t.Helper()
	p := startPeer(command(t, append([]string{"serve", "--store", t.TempDir()}, flags...)...))
	p.ask(`"id":0,"method":"initialize","params":{"protocol":1}`, `{"jsonrpc":"2.0","id":0,"result":`, `"protocol":1`)
	return p
}

// send writes a message with these members.
func (p *peer) send(members string) { fmt.Fprintf(p.in, "{\"jsonrpc\":\"2.0\",%s}\n", members) }

// next reads a line, which must hold each text.
func (p *peer) next(texts ...string) string {
	p.t.Helper()
	_ = p.out.SetReadDeadline(time.Now().Add(testkit.Patience))
	line, err := p.lines.ReadString('\n')
	for _, text := range texts {
		if !strings.Contains(line, text) {
			p.t.Fatalf("wanted %q, and got %.2000s (%v)\n%s", text, line, err, &p.stderr)
		}
	}
	return line
}

func (p *peer) ask(members string, texts ...string) string {
	p.t.Helper()
	p.send(members)
	return p.next(texts...)
}

// answer answers a request of the process's.
func (p *peer) answer(request, member string) {
	var m struct{ ID int }
	if err := json.Unmarshal([]byte(request), &m); err != nil {
		p.t.Fatal(err)
	}
	p.send(fmt.Sprintf(`"id":%d,%s`, m.ID, member))
}

const (
	oneTool  = `"providers":[{"name":"t","tools":[{"name":"f","inputSchema":null}]}]`
	callsIt  = `"id":1,"method":"execute","params":{"code":"t.f()",` + oneTool
	isCalled = `"method":"call"`
)

func deep(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func TestServeRefusesWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	p := startPeer(command(t, "serve", oneSpare))
	for _, step := range [][]string{
		{`"method":"execute","params":{"code":"1"}`, "-32600", "initialize first"},
		{`"method":"initialize","params":{"protocol":2,"later":true}`, "serves protocol 1, and was asked for protocol 2"},
		{`"method":"initialize","params":{"protocol":1}`, `"maxLine":419430400`},
		{`"method":"initialize","params":{"protocol":1}`, "only once"},
		{`"method":"run"`, "-32601", `"code":"INVALID_REQUEST"`},
		{`"method":"execute","params":{"code":"1","durabel":{"id":"a"}}`, "-32602", "durabel"},
		{`"method":"execute","params":{"code":"1","limits":{"timeoutMs":"5s"}}`, "timeoutMs: expected a number, got string"},
		{`"method":"execute","params":["1"]`, "params: expected an object, got array"},
		{`"method":"execute","params":{"code":"1","limits":{"timeoutMs":1e300}}`, `"code":"INVALID_REQUEST"`},
		{`"method":"execute","params":{"code":"1","outbound":"caller"}`, "give the program a tool"},
		{`"method":"execute","params":{"code":"1","headers":{"pets":{"A":"b"}}}`, `headers names \"pets\"`},
		{`"method":"execute","params":{"code":"1","input":` + deep(10_001) + `}`, "nested over 10,000 deep"},
		{`"method":"execute","params":{"code":"1","traceparent":"junk"}`, "W3C"},
		{`"method":"codeTool.list","params":{"conversation":"c","durable":{}}`, "needs a scope"},
		{`"method":"codeTool.call","params":{"conversation":"c","name":"resume"}`, "There is no tool resume"},
		{`"method":"execute","params":{"code":"input === null","input":null,"session":null,"durable":null}`, `"value":true`},
	} {
		p.ask(`"id":"a",`+step[0], append(step[1:], `{"jsonrpc":"2.0","id":"a",`)...)
	}
	_ = p.in.Close()
	p.exits(0)
}

func TestServeReportsAFailedStart(t *testing.T) {
	t.Parallel()
	config := write(t, "mcp.json", `{"mcpServers": {"db": {"command": "sh", "args": ["-c", "echo no database >&2; exit 4"]}}}`)
	startPeer(command(t, "serve", oneSpare, "--mcp", config)).ask(`"id":0,"method":"initialize","params":{"protocol":1}`, `"error"`, "no database")
}

func TestServeTellsTheTruthAboutACall(t *testing.T) {
	t.Parallel()
	p := served(t, oneSpare)
	for answer, logged := range map[string]string{
		`"result":{"value":null}`:                                              `"status":"ok"`,
		`"result":null`:                                                        `"status":"ok".*t.f ran, but its answer is neither`,
		`"result":{"bytes":"*"}`:                                               `"status":"ok".*t.f ran, but its answer is neither`,
		`"result":{"value":` + deep(10_000) + `}`:                              `"status":"unknown".*nested over 10,000 deep`,
		`"error":{"code":1,"message":"no","data":{"code":404}}`:                `"status":"error".*"errorCode":"404"`,
		`"error":{"code":1,"message":"no","data":{"status":"refused"}}`:        `"status":"refused"`,
		`"error":{"code":1,"message":"no","data":{"status":"perhaps"}}`:        `"status":"unknown"`,
		`"error":{"code":1,"message":"no","data":"text"}`:                      `"status":"unknown"`,
		`"error":{"code":1,"message":"no","data":{"data":` + deep(9999) + `}}`: `"status":"unknown"`,
	} {
		p.answer(p.ask(callsIt+`}`, isCalled), answer)
		if line := p.next(); !regexp.MustCompile(logged).MatchString(line) {
			t.Errorf("%.80s gave %s", answer, line)
		}
	}

	for i, answer := range []string{`"result":null`, `"result":0`, `"error":{"code":1,"message":"no"}`} {
		p.answer(p.ask(callsIt+fmt.Sprintf(`,"durable":{"id":"r%d","needsApproval":true}}`, i), `"method":"needsApproval"`), answer)
		p.next(`"code":"PAUSED"`, `"state":"waiting"`)
	}
	p.ask(`"id":1,"method":"runs.decide","params":{"id":"r0","verdict":"approve","by":"me","calls":[]}`, "calls is empty")
}

func TestServeSurvivesAValueThatItCannotSend(t *testing.T) {
	t.Parallel()
	p := served(t, oneSpare, "--max-message=64KiB", "--max-console=32MiB")
	p.ask(`"id":1,"method":"execute","params":{"code":"for (let i = 0; i < 500; i++) console.log('\\x01'.repeat(8000)); return 1"}`,
		`"code":"PAYLOAD_TOO_LARGE"`, "was carried out")
	p.ask(`"id":1,"method":"execute","params":{"code":"1"}`, `"value":1`)
}

func TestServeExitsOnABrokenLine(t *testing.T) {
	t.Parallel()
	for line, why := range map[string]string{
		"Traceback (most recent call last)\n":                                 "invalid character",
		`{"id":1,"result":{"value":1}}` + "\n":                                "lacks",
		`{"jsonrpc":"2.0","id":1}` + "\n":                                     "neither",
		`{"jsonrpc":"2.0","method":"execute","params":{"code":"1"}}` + "\n":   "needs an id",
		`{"jsonrpc":"2.0","id":1,"method":"release","params":{}}` + "\n":      "open request",
		`{"jsonrpc":"2.0","id":1,"result":"` + strings.Repeat("long", 18<<18): "longer than 17920 KiB",
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			p := served(t, oneSpare, "--max-message=1MiB")
			p.ask(callsIt+`}`, isCalled)
			_, _ = io.WriteString(p.in, line)
			p.exits(2, why)
			rest := string(must(io.ReadAll(p.lines)))
			if !strings.Contains(rest, `"id":null,"error":{"code":-32700`) || !strings.Contains(rest, `"code":"CANCELLED"`) {
				t.Errorf("it wrote %s", rest)
			}
		})
	}
}

func TestServeBoundsOpenRequests(t *testing.T) {
	t.Parallel()
	p := served(t, oneSpare)
	// One program holds the conversation, and the others wait their turn.
	turn := `"method":"codeTool.call","params":{"conversation":"c","stateful":true,"name":"execute","arguments":{"code":"t.f()"},` + oneTool + `}`
	p.ask(`"id":1,`+turn, isCalled)
	for id := 2; id <= rpc.MaxOpen; id++ {
		p.send(fmt.Sprintf(`"id":%d,%s`, id, turn))
	}
	p.ask(`"id":"more",`+turn, `"id":"more"`, `"code":"QUEUE_OVERFLOW"`, `"retryable":true`)
}

// A peer that dies has not failed its write, and must not be recorded as if it had.
func TestServeLeavesAnUnansweredWriteInDoubt(t *testing.T) {
	t.Parallel()
	store := "--store=" + t.TempDir()
	p := served(t, oneSpare, store)
	p.ask(callsIt+`,"durable":{"id":"r"}}`, isCalled)
	_, _ = p.in.Close(), p.out.Close()
	p.exits(0)
	served(t, oneSpare, store).ask(`"id":1,"method":"runs.resume","params":{"durable":{"id":"r"},`+oneTool+`}`, `"code":"PAUSED"`, `"reason":"unknown"`)
}

func TestServeStartsNoWriteOnceCancelled(t *testing.T) {
	t.Parallel()
	p := served(t, oneSpare)
	hook := p.ask(callsIt+`,"durable":{"id":"r"},"beforeCall":true}`, `"method":"beforeCall"`)
	p.ask(`"method":"cancel","params":{"id":1}`, `"method":"cancel"`)
	p.answer(hook, `"result":null`)
	p.next(`"code":"CANCELLED"`, `"state":"interrupted"`)
	p.ask(`"id":1,"method":"runs.resume","params":{"durable":{"id":"r"},`+oneTool+`}`, isCalled)
}

func TestServeEndsWithItsParentAndNotWithCtrlC(t *testing.T) {
	t.Parallel()
	p := served(t, oneSpare)
	p.signal(os.Interrupt)
	p.ask(`"id":1,"method":"execute","params":{"code":"1"}`, `"value":1`)
	p.signal(syscall.SIGTERM).exits(0)

	// The shell is the parent, and the pipe stays open after it.
	shell := command(t, "serve", oneSpare)
	shell.cmd.Path, shell.cmd.Args = "/bin/sh", append([]string{"sh", "-c", `"$@"; exit`, "sh"}, shell.cmd.Args...)
	p = startPeer(shell)
	defer p.in.Close()
	p.ask(`"id":0,"method":"initialize","params":{"protocol":1}`, `"result"`)
	p.signal(os.Kill)
	_ = p.out.SetReadDeadline(time.Now().Add(testkit.Patience))
	if _, err := io.ReadAll(p.lines); err != nil {
		t.Errorf("it outlived its parent: %v", err)
	}
}

func TestServeKeepsConversationsApartAndRebuildsThem(t *testing.T) {
	t.Parallel()
	p := served(t, oneSpare)
	say := func(code, more string, texts ...string) string {
		t.Helper()
		return p.ask(`"id":1,"method":"codeTool.call","params":{"stateful":true,"name":"execute","arguments":{"code":"`+code+`"},`+more+`}`, texts...)
	}
	session := regexp.MustCompile(`"executionId":("[^"]+")`).FindStringSubmatch(say("const kept = 5", `"conversation":"a"`, "executionId"))[1]
	say("typeof kept", `"conversation":"b"`, `"value":"undefined"`)
	say("console.log(kept)", `"conversation":"a","events":true`, `"method":"event"`, `"text":"5"`)
	p.next(`"id":1,"result"`)
	say("console.log(kept)", `"conversation":"a"`, `"id":1,"result"`)

	say("kept", `"conversation":"a"`, `"value":5`)
	for i := range 256 {
		p.ask(fmt.Sprintf(`"id":1,"method":"codeTool.list","params":{"conversation":"c%d"}`, i), `"name":"execute"`)
	}
	say("typeof kept", `"conversation":"a"`, `"value":"undefined"`)
	say("kept", `"conversation":"d","session":`+session, `"value":5`)
}

func TestServeSendsEachRequestsHeaders(t *testing.T) {
	t.Parallel()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, strings.ToUpper(r.Header.Get("Authorization")))
	}))
	defer api.Close()
	p := served(t, oneSpare, petsDocument, "--openapi-url=pets="+api.URL, "--openapi-header=pets=Authorization: service")
	const request = `"id":1,"method":"execute","params":{"code":"pets.listPets()"`
	p.ask(request+`,"headers":{"pets":{"authorization":"someone"}}}`, `"value":"SOMEONE"`)
	p.ask(request+`}`, `"value":"SERVICE"`)
	p.ask(request+`,"headers":{"pets":{"authorization":null}}}`, "has no value")
	p.answer(p.ask(request+`,"beforeCall":true}`, `"method":"beforeCall"`, `"readOnly":true`), `"error":{"code":1,"message":"not now"}`)
	p.next(`"status":"refused"`, "not now")
}
