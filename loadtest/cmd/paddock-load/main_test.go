package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testbin"
	"github.com/paddock/paddock/loadtest/internal/compare"
	"github.com/paddock/paddock/loadtest/internal/drive"
	"github.com/paddock/paddock/loadtest/internal/faults"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/loadtest/internal/report"
	"github.com/paddock/paddock/loadtest/internal/target"
)

// TestMain lets scale start this binary as its responder, and faults as a caller.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && (os.Args[1] == "respond" || os.Args[1] == "call") {
		main()
	}
	m.Run()
}

// measure runs a command line, with more words before any "--", and decodes its report.
func measure[T any](t *testing.T, command string, more ...string) T {
	t.Helper()
	words := strings.Fields(command)
	var stdout, stderr strings.Builder
	if status := run(t.Context(), append(append([]string{words[0], "--json=-"}, more...), words[1:]...), &stdout, &stderr); status != 0 {
		t.Fatalf("exit status %d\n%s%s", status, &stdout, &stderr)
	}
	var decoded struct {
		report.Header
		Results T
	}
	if err := json.Unmarshal([]byte(stdout.String()), &decoded); err != nil || decoded.Hardware == "" || !strings.HasPrefix(decoded.Command, "paddock-load "+words[0]) {
		t.Fatalf("%v in\n%s", err, &stdout)
	}
	return decoded.Results
}

func needProc(t *testing.T) {
	if !proc.Available() {
		t.Skip("this system has no /proc")
	}
}

func TestLoadSweepsAndCountsWhatIsShed(t *testing.T) {
	svg := filepath.Join(t.TempDir(), "load.svg")
	steps := measure[drive.Steps](t, "load --workload waiting --rate 4,200 --duration 500ms --warmup 1 -- --slots 1 --queue 0", "--binary", testbin.Path(t), "--svg", svg)
	if len(steps) != 2 || steps[0].Arrivals != 2 || steps[1].Arrivals != 100 {
		t.Fatalf("got %+v", steps)
	}
	over := steps[1]
	if shed := over.Faults["QUEUE_OVERFLOW"]; shed == 0 || over.OK+shed != 100 || over.Latency.P50 < 100 {
		t.Errorf("got %+v", over)
	}
	if proc.Available() && (over.CPU.Total() <= 0 || over.Memory.Node == 0 || over.Memory.Broker == 0) {
		t.Errorf("no cost was measured: %+v", over)
	}
	if drawn, _ := os.ReadFile(svg); strings.Count(string(drawn), "<circle") != 6 {
		t.Errorf("drew %s", drawn)
	}
}

func TestLoadDrivesAGivenServer(t *testing.T) {
	running, err := target.Start(t.Context(), target.Spec{Binary: testbin.Path(t)})
	if err != nil {
		t.Fatal(err)
	}
	defer running.Close()
	steps := measure[drive.Steps](t, "load --concurrency 2 --duration 200ms --warmup 0", "--server", running.Brokers[0].URL)
	if len(steps) != 1 || steps[0].OK == 0 || steps[0].OK != steps[0].Arrivals || steps[0].CPU.Node != 0 {
		t.Errorf("got %+v", steps)
	}
}

func TestPeersMeasuresEveryRowOfPaddockAlone(t *testing.T) {
	needProc(t) // the sandbox is Linux's too
	results := measure[compare.Results](t, "peers --contenders paddock --samples 1 --rounds 1 --warmup 0 --pause 0 --duration 100ms", "--binary", testbin.Path(t))
	if len(results) != 6 {
		t.Fatalf("got %+v", results)
	}
	for _, r := range results {
		if r.Medians[filepath.Base(testbin.Path(t))] <= 0 {
			t.Errorf("got %+v", r)
		}
	}
}

func TestFaultsKillsAndAccounts(t *testing.T) {
	needProc(t)
	r := measure[faults.Result](t, "faults --runs 60 --every 7 --concurrency 4 --kill child,template,helper,broker --brokers 1 --nodes 1 --downtime 50ms", "--binary", testbin.Path(t))
	if r.Killed["broker"] != 2 || r.Killed["child"] == 0 || r.Killed["template"] == 0 || r.Killed["helper"] == 0 || r.OK+r.Faults["WORKER_CRASHED"] != 60 || r.Handlers < 4*r.OK {
		t.Errorf("got %+v", r)
	}
}

func TestDurableFaultsKillsCallersToo(t *testing.T) {
	needProc(t)
	for _, store := range []string{"dir", "nats"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			r := measure[faults.Result](t, "faults --runs 50 --every 12 --concurrency 8 --kill child,caller,broker,node --brokers 1 --nodes 1 --downtime 50ms",
				"--durable", store, "--binary", testbin.Path(t))
			if r.Killed["caller"] != 1 || r.OK+r.Unknown != 50 || r.Handlers < 4*r.OK {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func TestScaleMeasuresTheChosenLines(t *testing.T) {
	needProc(t)
	type crowd struct{ ChildrenMiB, TemplatesMiB, HelpersMiB, EachMiB float64 }
	r := measure[struct {
		Invoke struct {
			SequenceMs struct{ Invocation, Bare float64 }
		}
		Waiting, Retained crowd
		Endurance         any
	}](t, "scale --lines invoke,waiting,retained --invocations 10 --crowd 3", "--binary", testbin.Path(t))
	if r.Invoke.SequenceMs.Invocation <= 0 || r.Invoke.SequenceMs.Bare <= 0 || r.Waiting.EachMiB <= 0 || r.Retained.EachMiB <= 0 || r.Endurance != nil {
		t.Errorf("got %+v", r)
	}
	for _, c := range []crowd{r.Waiting, r.Retained} {
		if min(c.ChildrenMiB, c.TemplatesMiB, c.HelpersMiB) <= 0 || 3*c.EachMiB < c.ChildrenMiB+c.TemplatesMiB+c.HelpersMiB-0.01 {
			t.Errorf("a crowd is not charged for every kind of process: %+v", c)
		}
	}
}

func TestEnduranceReadsEveryKindOfProcess(t *testing.T) {
	needProc(t)
	type group struct{ Count, ResidentMiB float64 }
	r := measure[struct {
		Endurance struct {
			Checkpoints []struct {
				ResidentMiB        float64
				Templates, Helpers group
			}
		}
	}](t, "scale --lines endurance --runs 40", "--binary", testbin.Path(t))
	if len(r.Endurance.Checkpoints) == 0 {
		t.Fatal("there is no checkpoint")
	}
	for _, c := range r.Endurance.Checkpoints {
		if min(c.ResidentMiB, c.Templates.Count, c.Templates.ResidentMiB, c.Helpers.Count, c.Helpers.ResidentMiB) <= 0 {
			t.Errorf("got %+v", c)
		}
	}
}

func TestWrongUsageNamesTheFlag(t *testing.T) {
	for command, want := range map[string]string{
		"load --rate 0":                              "--rate",
		"load --rate NaN":                            "--rate",
		"load --rate 1 --concurrency 1":              "--concurrency",
		"load --server nats://127.0.0.1:1 --nodes 2": "--server",
		"load --creds main.go":                       "--server",
		"peers --rows everything":                    "--rows",
		"peers --rounds 0":                           "--rounds",
		"faults --runs 10":                           "--every",
		"faults --kill=":                             "--kill is empty",
		"scale --lines all":                          "--lines",
	} {
		var stdout, stderr strings.Builder
		if status := run(t.Context(), strings.Fields(command), &stdout, &stderr); status != 2 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit status %d, %s", command, status, &stderr)
		}
	}
}
