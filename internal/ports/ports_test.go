package ports

import (
	"net/netip"
	"testing"

	"github.com/paddock/paddock/internal/testkit"
)

func TestAReservedPortGoesToNoOtherSet(t *testing.T) {
	var ours, theirs Set
	defer ours.Release()
	defer theirs.Release()
	address := testkit.Must(ours.Reserve(1))(t)[0]
	same := func() int { return int(netip.MustParseAddrPort(address).Port()) }
	if _, err := theirs.reserve(1, same); err == nil {
		t.Errorf("%s was given out twice", address)
	}
	ours.Release()
	testkit.Until(t, "the port to be free again", func() bool { _, err := theirs.reserve(1, same); return err == nil })
}
