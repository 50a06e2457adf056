package worker

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"os"
	"runtime"
	"strconv"
	"time"

	"go.opentelemetry.io/otel"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/egress"
)

const (
	// minMemory is about what an empty program needs.
	minMemory = 8 << 20
	// maxMemory is the size of V8's pointer cage.
	maxMemory = 4 << 30
	// nodeReserve is memory set aside for the node itself when slots are sized.
	nodeReserve = 128 << 20
	// maxLimit keeps sums of durations and counts far from overflow.
	maxLimit = 1<<31 - 1
)

// worstCase is the most resident memory that a child with this limit can add.
func worstCase(memory int64) int64 { return memory*3/2 + 32<<20 }

// Validate reports the first setting that is out of range.
func (c Config) Validate() error {
	_, err := c.resolve()
	return err
}

// resolve checks the settings and fills in the defaults. In its result, [None] has become zero.
func (c Config) resolve() (Config, error) {
	if err := c.check(); err != nil {
		return c, err
	}
	c.Limits.Timeout, c.MaxLimits.Timeout = defaultAndMax(c.Limits.Timeout, c.MaxLimits.Timeout, 30*time.Second, 5*time.Minute)
	c.Limits.WallTimeout, c.MaxLimits.WallTimeout = defaultAndMax(c.Limits.WallTimeout, c.MaxLimits.WallTimeout, 5*time.Minute, time.Hour)
	c.Limits.Memory, c.MaxLimits.Memory = defaultAndMax(c.Limits.Memory, c.MaxLimits.Memory, 128<<20, 1<<30)
	if _, fault := c.limitsFor(c.Limits, c.Limits); fault != nil {
		return c, fmt.Errorf("the default %s; %s", fault.Message, fault.Operator)
	}

	c.MaxMessage = cmp.Or(c.MaxMessage, message.DefaultBound)
	if c.MaxTransit = cmp.Or(c.MaxTransit, max(4*c.MaxMessage, 64<<20)); c.MaxTransit < 2*c.MaxMessage {
		return c, fmt.Errorf("MaxTransit (--max-transit) is %s, and must hold one message of %s in each direction; raise it, or lower --max-message",
			format.Size(int64(c.MaxTransit)), format.Size(int64(c.MaxMessage)))
	}

	cores := runtime.GOMAXPROCS(0) // the cgroup's quota, where there is one
	// Go's collector lets garbage grow as large as what is live.
	reserve := nodeReserve + 2*int64(c.MaxTransit)
	c.Slots, c.RetainedMemory = c.fit(8*cores, cmp.Or(machineMemory(), math.MaxInt64)-reserve)
	c.MaxRetained = max(cmp.Or(c.MaxRetained, min(2048, max(spareChildren()-2*c.Slots, c.Slots))), 0)
	c.Queue = max(cmp.Or(c.Queue, 4*c.Slots), 0)
	c.Spares = max(cmp.Or(c.Spares, min(2*cores, c.Slots)), 0)
	c.QueueWait = cmp.Or(c.QueueWait, 10*time.Second)
	c.MaxResponse = cmp.Or(c.MaxResponse, c.MaxMessage)
	c.MaxConsole = cmp.Or(c.MaxConsole, 256<<10)
	c.MaxCalls = cmp.Or(c.MaxCalls, 10_000)
	c.MaxInFlight = cmp.Or(c.MaxInFlight, 64)
	c.MaxHandles = cmp.Or(c.MaxHandles, 10_000)
	c.ForksPerTemplate = cmp.Or(c.ForksPerTemplate, 10_000)
	if c.Name == "" {
		c.Name, _ = os.Hostname() // a node can do without a name
	}
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.TracerProvider = cmp.Or(c.TracerProvider, otel.GetTracerProvider())
	c.MeterProvider = cmp.Or(c.MeterProvider, otel.GetMeterProvider())
	return c, nil
}

func (c Config) check() error {
	counts := []ranged{
		{"Slots (--slots)", int64(c.Slots), 1, 1 << 16},
		{"Queue (--queue)", int64(c.Queue), None, 1 << 20},
		{"MaxResponse (--max-response)", int64(c.MaxResponse), 1, maxLimit},
		{"MaxConsole (--max-console)", int64(c.MaxConsole), 1, maxLimit},
		{"MaxCalls (--max-calls)", int64(c.MaxCalls), 1, maxLimit},
		{"MaxInFlight (--max-in-flight)", int64(c.MaxInFlight), 1, 1 << 16},
		{"MaxRetained (--max-retained)", int64(c.MaxRetained), None, 1 << 16},
		{"MaxHandles (--max-handles)", int64(c.MaxHandles), 1, 100_000},
		{"RunsPerChild (--runs-per-child)", int64(c.RunsPerChild), 1, maxLimit},
		{"ForksPerTemplate (--forks-per-template)", int64(c.ForksPerTemplate), 1, maxLimit},
		{"Spares (--spares)", int64(c.Spares), None, 1 << 16},
	}
	sizes := []ranged{
		{"MaxMessage (--max-message)", int64(c.MaxMessage), 1 << 10, message.MaxBound},
		{"MaxTransit (--max-transit)", int64(c.MaxTransit), 2 << 10, 1 << 40},
		{"RetainedMemory (--retained-memory)", c.RetainedMemory, minMemory, 1 << 50},
		{"Limits.Memory (--memory)", c.Limits.Memory, minMemory, maxMemory},
		{"MaxLimits.Memory (--max-memory)", c.MaxLimits.Memory, minMemory, maxMemory},
	}
	decimal := func(n int64) string { return strconv.FormatInt(n, 10) }
	if err := cmp.Or(checkRanges(counts, decimal), checkRanges(sizes, format.Size)); err != nil {
		return err
	}
	for _, s := range []struct {
		name  string
		value time.Duration
	}{
		{"QueueWait (--queue-wait)", c.QueueWait},
		{"RetainIdle (--retain-idle)", c.RetainIdle},
		{"Limits.Timeout (--timeout)", c.Limits.Timeout},
		{"Limits.WallTimeout (--wall-timeout)", c.Limits.WallTimeout},
		{"MaxLimits.Timeout (--max-timeout)", c.MaxLimits.Timeout},
		{"MaxLimits.WallTimeout (--max-wall-timeout)", c.MaxLimits.WallTimeout},
	} {
		if s.value < 0 || s.value > maxLimit*time.Second {
			return fmt.Errorf("%s is %s, and must be positive and under 68 years", s.name, s.value)
		}
	}
	if err := checkPackages(c.Packages); err != nil {
		return err
	}
	if _, err := protocol.NewSubjects(c.Prefix); err != nil {
		return err
	}
	_, err := egress.NewTransport(c.Egress.PublicOnly, c.Egress.Allow)
	return err
}

// ranged is a setting that is zero, for its default, or else from least to most.
type ranged struct {
	name               string
	value, least, most int64
}

func checkRanges(settings []ranged, show func(int64) string) error {
	for _, s := range settings {
		if s.value != 0 && (s.value < s.least || s.value > s.most) {
			return fmt.Errorf("%s is %s, and must be from %s to %s", s.name, show(s.value), show(s.least), show(s.most))
		}
	}
	return nil
}

// defaultAndMax fills in a limit and its maximum, so that whichever was set prevails over the other's default.
func defaultAndMax[T time.Duration | int64](limit, most, usualLimit, usualMost T) (T, T) {
	most = cmp.Or(most, max(usualMost, limit))
	return cmp.Or(limit, min(usualLimit, most)), most
}

// fit chooses whichever of the slots and the retained memory is zero, so that both at their worst fit in memory.
func (c Config) fit(wantedSlots int, memory int64) (slots int, retained int64) {
	perChild := worstCase(c.Limits.Memory)
	children := int(min(memory/perChild, maxLimit))
	// Unless their memory is given, retained executions leave half for the slots.
	aside := children - children/2
	if c.RetainedMemory > 0 {
		aside = int((c.RetainedMemory-1)/perChild + 1)
	} else if c.MaxRetained != 0 {
		aside = min(max(c.MaxRetained, 0), aside)
	}
	slots = cmp.Or(c.Slots, max(min(wantedSlots, children-aside), 1))
	most := min(max(cmp.Or(c.MaxRetained, slots), 0), max(children-slots, slots))
	return slots, cmp.Or(c.RetainedMemory, int64(most)*perChild)
}

// idleLimit is how long a retained execution lives unused. A conversation waits for a person, so a session gets longer.
func (c Config) idleLimit(session bool) time.Duration {
	if session {
		return cmp.Or(c.RetainIdle, 30*time.Minute)
	}
	return cmp.Or(c.RetainIdle, 5*time.Minute)
}

// limitsFor fills a request's limits in from defaults, or refuses them.
func (c Config) limitsFor(asked, defaults protocol.Limits) (protocol.Limits, *protocol.Fault) {
	l := protocol.Limits{
		Timeout:     cmp.Or(asked.Timeout, defaults.Timeout),
		WallTimeout: cmp.Or(asked.WallTimeout, defaults.WallTimeout),
		Memory:      cmp.Or(asked.Memory, defaults.Memory),
	}
	above := func(limit string, asked, most any) *protocol.Fault {
		return protocol.InvalidRequest.Faultf("%s of %s is above this node's maximum of %s", limit, asked, most).
			WithOperator("ask for less, or raise --max-" + limit)
	}
	switch {
	case l.Timeout < 0 || l.WallTimeout < 0:
		return l, protocol.InvalidRequest.Faultf("a time limit is negative").
			WithOperator("use zero for the default")
	case l.Memory < minMemory:
		return l, protocol.InvalidRequest.Faultf("memory of %s is too little to run in", format.Size(l.Memory)).
			WithOperator("ask for at least " + format.Size(minMemory))
	case l.Timeout > c.MaxLimits.Timeout:
		return l, above("timeout", l.Timeout, c.MaxLimits.Timeout)
	case l.WallTimeout > c.MaxLimits.WallTimeout:
		return l, above("wall-timeout", l.WallTimeout, c.MaxLimits.WallTimeout)
	case l.Memory > c.MaxLimits.Memory:
		return l, above("memory", format.Size(l.Memory), format.Size(c.MaxLimits.Memory))
	}
	return l, nil
}
