package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// contexts writes contexts where the NATS CLI keeps them, and returns the variable that leads there.
func contexts(t *testing.T, byName map[string]string) string {
	t.Helper()
	home := t.TempDir()
	dir := filepath.Join(home, "nats", "context")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range byName {
		if err := os.WriteFile(filepath.Join(dir, name+".json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return "XDG_CONFIG_HOME=" + home
}

func TestContextReachesAFleet(t *testing.T) {
	t.Parallel()
	cert, key := selfSigned(t)
	// Ada may read only the inbox that bears her name.
	config := fmt.Sprintf(`tls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true}
		authorization {users: [{user: node, password: hunter2}, {user: ada, password: hunter2, permissions: {subscribe: "*.*.inbox.ada.>"}}]}`, cert, key)
	url := start(t, "broker", "--listen", anyPort, "--config", write(t, "nats.conf", config)).await(brokerURL)
	context := func(url, login string) string {
		return fmt.Sprintf(`{"url": %q, "ca": %q, "cert": %[2]q, "key": %q, %s}`, url, cert, key, login)
	}
	const nowhere = "nats://127.0.0.1:1"
	home := contexts(t, map[string]string{
		"ada":   context(url, `"user": "ada", "password": "hunter2"`),
		"stale": context(nowhere, `"user": "ada", "password": "old"`),
		"token": context(strings.Replace(url, "://", "://old:old@", 1), `"token": "old"`),
	})
	start(t, home, "worker", "--context=token", "--user=node", "--password=hunter2", "--name=remote", "--admin=off", oneSpare).await(workerUp)
	start(t, home, "NATS_URL="+nowhere, "run", "--context=ada", "--retain", "--json", "-e", "() => () => 1").exits(0, "executionId")
	start(t, home, "status", "--context=stale", "--server", url, "--password=hunter2").exits(0, "remote")
	start(t, home, "mcp", "--context=ada", "--slots=1").exits(2, "embedded node")
}

func TestBadContextIsNamed(t *testing.T) {
	t.Parallel()
	home := contexts(t, map[string]string{"text": `{"password": hunter2}`, "creds": `{"creds": "hunter2"}`, "url": `{"url": "http://u:hunter2@127.0.0.1"}`})
	start(t, home, "run", "--context=absent", "-e", "1").exits(2, `unknown context "absent"`, "nats context ls")
	start(t, home, "status", "--context=text").exits(2, "not JSON")
	start(t, home, "worker", "--check", "--context=creds").exits(2, "cannot be read")
	start(t, home, "worker", "--check", "--context=url").exits(2, "the context's url is not a URL")
	start(t, "NATS_URL=http://u:hunter2@127.0.0.1", "worker", "--check").exits(2, "NATS_URL is not a URL")
}

func TestNATSURLIsADefaultButMovesNoProgram(t *testing.T) {
	t.Parallel()
	url := start(t, "broker", "--listen", anyPort, "--jetstream", t.TempDir(), "--config", write(t, "nats.conf", "authorization {token: hunter2}")).await(brokerURL)
	variable := "NATS_URL=" + strings.Replace(url, "://", "://hunter2@", 1)
	// The broker has no node, so only an embedded one can run this.
	run := start(t, variable, "run", "--durable=kept", "--store=nats", "-e", "6 * 7").exits(0)
	if said := run.stderr.String(); run.stdout.String() != "42\n" || strings.Count(said, "\n") != 1 || !strings.Contains(said, "embedded node") {
		t.Errorf("stdout has %q, and stderr %q", &run.stdout, said)
	}
	start(t, variable, "runs", "list", "--store=nats").exits(0, "kept")
	start(t, variable, "worker", "--name=remote", "--admin=off", oneSpare).await(workerUp)
	start(t, variable, "status").exits(0, "remote")
}
