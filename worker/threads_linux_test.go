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

// A helper that needed a thread later would crash its job under a limit on processes, where it is too late to hand the job back.
func TestAHelperHasItsThreadsBeforeItsJob(t *testing.T) {
	r := newRig(t, worker.Config{Spares: worker.None, ChildPath: testbin.Path(t)})
	helper := only(t, helperPIDs)
	threads := func(context.Context, json.RawMessage) (any, error) {
		tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", helper))
		return len(tasks), err
	}
	request := client.Request{Providers: handlers(map[string]client.Handler{"threads": threads}), Code: `
		const before = await t.threads();
		for (let i = 0; i < 200; i++) {
			new URL("http://a.test/" + "é".repeat(1e4)); // garbage for Go's collector, too little at once to have the helper replaced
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

func TestAChildHasOneThread(t *testing.T) {
	r := newRig(t, worker.Config{Spares: worker.None})
	r.occupy(client.Request{Code: `for (let i = 0; i < 1e6; i++) globalThis.x = [i]; await t.wait()`})
	if tasks := testkit.Must(os.ReadDir(fmt.Sprintf("/proc/%d/task", only(t, childPIDs))))(t); len(tasks) != 1 {
		t.Errorf("it has %d", len(tasks))
	}
}
