package broker

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

// prepareJetStream makes the directory, private to the user, and names the server after it:
// a cluster knows the holder of a replica by its name, which must therefore outlive a restart.
func prepareJetStream(dir string, opts *server.Options) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("JetStream's directory: %w", err)
	}
	if opts.ServerName != "" {
		return nil
	}
	path := filepath.Join(dir, "server-name")
	name, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(name) == 0 {
		name = []byte("paddock-" + strings.ToLower(rand.Text()[:10]) + "\n")
		err = os.WriteFile(path, name, 0o600)
	}
	if err != nil {
		return fmt.Errorf("JetStream's directory: %w", err)
	}
	opts.ServerName = strings.TrimSpace(string(name))
	return nil
}
