package worker_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

func loadTokens(t *testing.T, text string) (worker.Authorizer, error) {
	path := filepath.Join(t.TempDir(), "tokens")
	testkit.Must(0, os.WriteFile(path, []byte(text), 0o600))(t)
	return worker.TokenFile(path)
}

// as returns the rig with a client that presents a credential.
func (r *rig) as(credential string) *rig {
	other := *r
	other.Client = r.addClient(client.Config{Credential: credential})
	return &other
}

func TestEveryActionIsAuthorized(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Authorize: testkit.Must(loadTokens(t, "alice secret-a\nbob secret-b\n"))(t)})
	handle := r.as("secret-a").retainEvaluator().handle
	for _, credential := range []string{"", "alice", "secret-", "secret-aa", "SECRET-A"} {
		stranger := r.as(credential)
		_, status := stranger.Nodes(t.Context())
		for action, err := range map[string]error{
			"run": stranger.run(client.Request{Code: "1"}).err, "invoke": stranger.call(handle, "count++").err,
			"release": stranger.Release(t.Context(), handle.ExecutionID), "status": status,
		} {
			if !errors.Is(err, protocol.Unauthorized) {
				t.Errorf("%s with %q gave %v", action, credential, err)
			}
		}
	}
	// An identity scopes nothing: whoever is let in and holds the id may use it.
	bob := r.as("secret-b")
	bob.call(handle, "return count").wantValue(t, "0")
	testkit.Must(bob.Nodes(t.Context()))(t)
	testkit.Must(0, bob.Release(t.Context(), handle.ExecutionID))(t)
}

func TestAHookThatFailsRefuses(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Authorize: func(ctx context.Context, credential string) (string, error) {
		switch credential {
		case "panic":
			panic(credential)
		case "slow":
			<-ctx.Done()
			return "", ctx.Err()
		case "expired":
			return "alice", errors.New("the token has expired")
		}
		return "alice", nil
	}})
	slow := r.as("slow").start(client.Request{Code: "1"})
	r.as("panic").run(client.Request{Code: "1"}).wantFault(t, protocol.Unauthorized, "could not check")
	r.as("expired").run(client.Request{Code: "1"}).wantFault(t, protocol.Unauthorized, "has expired")
	r.run(client.Request{Code: "1"}).wantValue(t, "1")
	(<-slow).wantFault(t, protocol.Unauthorized, "deadline")
}

func TestTokenFileForms(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"no final newline":      "a t#1",
		"comments":              "# who may call\n\n  a \t t#1  # until May\n#b old\n",
		"Windows":               "\uFEFFa t#1\r\nb 2\r\n",
		"UTF-16":                "\xff\xfea\x00 \x00t\x00#\x001\x00\r\x00\n\x00",
		"Latin-1 comment":       "# Zo\xeb\na t#1 # caf\xe9\n",
		"two tokens for a name": "a earlier\na t#1\n",
	} {
		authorize := testkit.Must(loadTokens(t, text))(t)
		if identity, err := authorize(t.Context(), "t#1"); identity != "a" || err != nil {
			t.Errorf("%s: got %q, %v", name, identity, err)
		}
		if _, err := authorize(t.Context(), "old"); err == nil {
			t.Errorf("%s: an unlisted token was accepted", name)
		}
	}
}

func TestABadTokenFileIsRefusedWithoutQuotingIt(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                                 "no tokens",
		"# a hunter2\n":                    "no tokens",
		"a 1\nhunter2\n":                   "line 2",
		"a hunter2 more\n":                 "line 1",
		"a #hunter2\n":                     "line 1",
		"a hunter2\x00\n":                  "cannot be printed",
		"a hunter2\xff\n":                  "cannot be printed",
		"\uFEFFa hunter2\xff\n":            "cannot be printed",
		"#\x00\r\x00\n\x00a\x00 \x001\x00": "save the file as UTF-8",
		"\xff\xfea\x00 \x001\x00=\xd8":     "line 1 has damaged UTF-16",
		"a hunter2\n\nb hunter2\n":         "line 3 repeats the token of line 1",
	} {
		if _, err := loadTokens(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
	if _, err := worker.TokenFile(filepath.Join(t.TempDir(), "absent")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}
