package broker_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/internal/testkit"
)

func TestJetStreamKeepsItsNameInAPrivateDirectory(t *testing.T) {
	name := func(dir string) string {
		b := testkit.Must(broker.Start(broker.Config{InProcess: true, JetStream: dir}))(t)
		defer b.Close()
		nc := testkit.Must(b.Connect())(t)
		defer nc.Close()
		return nc.ConnectedServerName()
	}
	dir := filepath.Join(t.TempDir(), "new")
	if first, again, other := name(dir), name(dir), name(t.TempDir()); first != again || first == other {
		t.Errorf("the names are %s, then %s, and elsewhere %s", first, again, other)
	}
	if mode := testkit.Must(os.Stat(dir))(t).Mode(); mode.Perm() != 0o700 {
		t.Errorf("the directory has the mode %s", mode)
	}
	err := broker.Config{JetStream: dir, Cluster: broker.Cluster{Listen: ":0"}}.Validate()
	if err == nil || !strings.Contains(err.Error(), "--routes") {
		t.Errorf("a cluster without routes: %v", err)
	}
}
