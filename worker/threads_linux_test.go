package worker_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testbin"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/worker"
)

// A child that needed a thread later would crash its job under a limit on processes, where it is too late to hand the job back.
func TestAChildHasItsThreadsBeforeItsJob(t *testing.T) {
	r := newRig(t, worker.Config{Spares: worker.None, ChildPath: testbin.Path(t)})
	threads := func(context.Context, json.RawMessage) (any, error) {
		testkit.Until(t, "one child", func() bool { return len(childPIDs(t)) == 1 })
		tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", childPIDs(t)[0]))
		return len(tasks), err
	}
	request := client.Request{Providers: handlers(map[string]client.Handler{"threads": threads}), Code: `
		const before = await t.threads();
		for (let i = 0; i < 20; i++) {
			new URL("http://a.test/" + "é".repeat(1e5)); // garbage for Go's collector
			await new Promise(resolve => setTimeout(resolve, 1));
		}
		return await t.threads() - before`}
	// Go promises no bound, and on a starved machine it may want one more.
	for range 2 {
		if string(r.run(request).Value) == "0" {
			return
		}
	}
	r.run(request).wantValue(t, "0")
}
