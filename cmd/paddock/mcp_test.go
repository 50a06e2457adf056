package main

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// realServers writes a configuration for the reference MCP servers of these names, which serve folder.
// Beside it, each leaves its process id in NAME.pid.
func realServers(t *testing.T, folder string, names map[string]string) string {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("the real MCP servers need node, which is not installed")
	}
	servers, home := map[string]any{}, t.TempDir()
	for name, kind := range names {
		script := must(filepath.Abs("../../node_modules/@modelcontextprotocol/server-" + kind + "/dist/index.js"))
		if _, err := os.Stat(script); err != nil {
			t.Skipf("node_modules lacks @modelcontextprotocol/server-%s; run `npm ci` in the repository's root", kind)
		}
		// The shell's id becomes the server's.
		args := []string{"-c", `echo $$ > "$0"; exec node "$@"`, filepath.Join(home, name+".pid"), script}
		if kind == "filesystem" {
			args = append(args, folder)
		}
		servers[name] = map[string]any{"command": "sh", "args": args, "env": map[string]string{"MEMORY_FILE_PATH": filepath.Join(home, "memory.jsonl")}}
	}
	config := filepath.Join(home, "mcp.json")
	if err := os.WriteFile(config, must(json.Marshal(map[string]any{"mcpServers": servers})), 0o600); err != nil {
		t.Fatal(err)
	}
	return config
}

func TestFilesystemExample(t *testing.T) {
	folder := filepath.Dir(write(t, "a.txt", "one two three"))
	if err := os.WriteFile(filepath.Join(folder, "b c.txt"), []byte("four"), 0o600); err != nil {
		t.Fatal(err)
	}
	config := realServers(t, folder, map[string]string{"files": "filesystem"})
	start(t, "run", "--mcp", config, "../../examples/programs/files.js").exits(0,
		`→ files.read_text_file({"path":"b c.txt"})`, "← files.read_text_file ok",
		`{"files":2,"words":4,"longest":[{"name":"a.txt","words":3},{"name":"b c.txt","words":1}]}`)
	start(t, "run", "--json", "--mcp", config, "-e", `files.read_text_file({path: "none"})`).exits(1,
		"ENOENT", `"calls":[{"provider":"files","tool":"read_text_file","status":"error","ms":`)
	start(t, "types", "--mcp", config).exits(0, "declare const files", "read_text_file(")
}

func TestServerThatFailsToStart(t *testing.T) {
	config := write(t, "mcp.json", `{"mcpServers": {"db": {"command": "sh", "args": ["-c", "echo no database >&2; exit 4"]}}}`)
	start(t, "run", "--mcp", config, "-e", "1").exits(1, `"db"`, "exit status 4", "no database")
	start(t, "mcp", "--mcp", config, oneSpare).exits(0, "going on without", "server=db", "no database", "mcp serving")
}

func TestServersArePromisedOnlyWhatTheHostOffers(t *testing.T) {
	for line, want := range map[string]bool{
		`{"method":"initialize","params":{"capabilities":{"elicitation":{}}}}`: true,
		`{"method":"initialize","params":{"capabilities":{"roots":{}}}}`:       false,
		`{"method":"server/discover"}`:                                         true,
	} {
		in, elicits := peekAtHost(strings.NewReader(line + "\nrest"))
		if all := string(must(io.ReadAll(in))); elicits != want || all != line+"\nrest" {
			t.Errorf("%s gave %t, and left %q", line, elicits, all)
		}
	}
}

func TestOfficialClientUsesThreeServers(t *testing.T) {
	const program = `
		const { content } = await files.read_text_file({ path: "numbers.txt" });
		const [a, b] = content.split(" ").map(Number);
		const sum = await everything.get_sum({ a, b });
		await memory.create_entities({ entities: [{ name: "sum", entityType: "note", observations: [sum] }] });
		return [(await memory.read_graph()).entities[0].observations, await everything.get_tiny_image()];`
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			folder := filepath.Dir(write(t, "numbers.txt", "19 23"))
			config := realServers(t, folder, map[string]string{"files": "filesystem", "memory": "memory", "everything": "everything"})
			flags := []string{"mcp", "--mcp", config, "--ask", "files.write_*", "--store", t.TempDir(), "--module", "half=" + write(t, "half.js", "export default n => n / 2")}
			host := command(t, append(flags, oneSpare)...)
			target := host.cmd.Args
			if transport == "http" {
				_, server := dev(t)
				gateway := start(t, append(flags, "--http", anyPort, "--token-file", write(t, "tokens", "ada hunter2"), server)...)
				defer func() { gateway.signal(syscall.SIGTERM).exits(0) }()
				target, host.cmd.Env = []string{gateway.await(`"mcp listening" url=(\S+)`)}, append(host.cmd.Env, "TOKEN=hunter2")
			}
			type object = map[string]any
			var steps []object
			wanted := map[string][]string{"tools": {"describe execute resume search"}}
			step := func(name, tool string, input object, wants ...string) {
				steps, wanted[name] = append(steps, object{"name": name, "tool": tool, "input": input}), wants
			}
			execute := func(name, code string, wants ...string) { step(name, "execute", object{"code": code}, wants...) }

			step("search", "search", object{"query": "create entities in the knowledge graph"}, "memory.create_entities")
			step("describe", "describe", object{"names": []string{"memory.create_entities"}}, "entityType: string")
			execute("execute", program, "The sum of 19 and 23 is 42", "<image image/png>")
			execute("mistake", "await everything.get_sum({ a: 'one', b: 2 })", "failed: ", "number")
			execute("module", "import half from 'half'; return half(7)", `{"ok":true,"value":3.5`)
			execute("long", "everything.trigger_long_running_operation({ duration: 1.5, steps: 3 })",
				"completed", "progress: Running for 1s", "progress: everything.trigger-long-running-operation: 2/3")
			execute("writes", `Promise.all(["allowed", "forbidden"].map((path) => files.write_file({ path, content: "x" }).then(() => "done", (e) => e.code)))`,
				`["done","DENIED"]`, "asked: Allow the program to call files.write_file?")
			execute("question", "everything.trigger_elicitation_request()", `asked: The MCP server "everything" asks`, "Name: Ada")
			execute("resource", "everything.get_resource_reference({ resourceType: 'Blob', resourceId: 2 })", "<resource demo://")
			steps = append(steps, object{"name": "kill", "kill": filepath.Join(filepath.Dir(config), "memory.pid")})
			execute("afterwards", "(await memory.read_graph()).entities[0].name", `Result: "sum"`, `"memory" had stopped`)

			host.cmd.Path, host.cmd.Args = must(exec.LookPath("node")), append([]string{"node", "testdata/host.mjs", string(must(json.Marshal(steps)))}, target...)
			var told map[string]string
			host.start().exits(0).decode(&told)
			for name, wants := range wanted {
				for _, want := range wants {
					if !strings.Contains(told[name], want) {
						t.Errorf("%s lacks %q:\n%s", name, want, told[name])
					}
				}
			}
			if files := must(filepath.Glob(filepath.Join(folder, "*"))); len(files) != 2 || filepath.Base(files[0]) != "allowed" {
				t.Errorf("the folder holds %q", files)
			}
		})
	}
}
