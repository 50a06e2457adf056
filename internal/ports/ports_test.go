package fleet

import (
	"net/netip"
	"testing"

	"github.com/paddock/paddock/internal/testkit"
)

func TestAReservedPortGoesToNoOtherFleet(t *testing.T) {
	var ours, theirs ports
	defer ours.release()
	defer theirs.release()
	address := testkit.Must(ours.reserve(1, anyPort))(t)[0]
	same := func() int { return int(netip.MustParseAddrPort(address).Port()) }
	if _, err := theirs.reserve(1, same); err == nil {
		t.Errorf("%s was given out twice", address)
	}
	ours.release()
	testkit.Until(t, "the port to be free again", func() bool { _, err := theirs.reserve(1, same); return err == nil })
}
