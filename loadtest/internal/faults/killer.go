package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/loadtest/internal/fleet"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/loadtest/internal/target"
)

// kill is one blow. Which of its kind it hits is pick, modulo how many there are.
type kill struct {
	kind     string
	pick     int
	downtime time.Duration
}

// schedule deals kills from shuffled rounds of the kinds, so that each comes up as often as it is listed.
func schedule(seed uint64, kinds []string, count int, maxDowntime time.Duration) []kill {
	random := rand.New(rand.NewPCG(seed, 0))
	var kills []kill
	for len(kills) < count {
		for _, i := range random.Perm(len(kinds)) {
			kills = append(kills, kill{kinds[i], random.IntN(1 << 30), time.Duration(random.Float64() * float64(maxDowntime))})
		}
	}
	return kills[:count]
}

// strike carries out a kill, restarts what it hit, and returns how many processes died.
func (k kill) strike(ctx context.Context, t *target.Target, pool *callers) (killed int, err error) {
	victim := t.Nodes[k.pick%len(t.Nodes)].Process
	switch k.kind {
	case "child", "template", "helper":
		return killHalf(ctx, victim, proc.Role(k.kind)), nil
	case "caller":
		return pool.strike(ctx, k)
	case "broker":
		victim = t.Brokers[k.pick%len(t.Brokers)].Process
	}
	if err := alive(k.kind, victim); err != nil {
		return 0, err
	}
	victim.Kill()
	if err := alarm.Sleep(ctx, k.downtime); err != nil {
		return 1, err
	}
	return 1, victim.Restart()
}

// killHalf kills every other process of a role. From outside an idle one looks like a busy
// one, and this takes some of both. It waits a while for a node that has none, as after a kill.
func killHalf(ctx context.Context, node *fleet.Process, role proc.Role) (killed int) {
	for range 200 {
		for i, pid := range proc.WithRole(node.PID(), role) {
			if i%2 == 0 && proc.KillChild(node.PID(), pid) {
				killed++
			}
		}
		if killed > 0 || alarm.Sleep(ctx, 10*time.Millisecond) != nil {
			break
		}
	}
	return killed
}

func alive(kind string, p *fleet.Process) error {
	if p.Running() {
		return nil
	}
	log := p.Log()
	return fmt.Errorf("a %s died without being killed; its log ends:\n%s", kind, log[max(len(log)-4000, 0):])
}
