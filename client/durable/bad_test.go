package durable_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/internal/testshop"
	"github.com/paddock/paddock/protocol"
)

func TestBadIDsTouchNothing(t *testing.T) {
	r := newRig(t)
	for _, id := range []string{"", "../x", "a.*", "a>", "a b", "a/b", ".", "é", "a\n", "a\x00", strings.Repeat("a", 129)} {
		r.got(r.Run(t.Context(), id, r.request(testshop.Loop))).fails(protocol.InvalidRequest, "letters, digits")
		_, err := r.Inspect(t.Context(), id)
		wantFault(t, err, protocol.InvalidRequest)
		wantFault(t, r.Delete(t.Context(), id), protocol.InvalidRequest)
	}
	r.resume().fails(protocol.RunNotFound)
	wantFault(t, r.Delete(t.Context(), "run"), protocol.RunNotFound)
	if entries := testkit.Must(os.ReadDir(r.dir))(t); len(entries) > 0 {
		t.Errorf("the store has %v", entries)
	}
}

func TestWhatCannotBeDurableIsRefused(t *testing.T) {
	r := newRig(t)
	for want, spoil := range map[string]func(*durable.Request){
		"natively":        func(q *durable.Request) { q.Outbound = protocol.OutboundNative },
		"retain":          func(q *durable.Request) { q.RetainHandles = true },
		"matches no tool": func(q *durable.Request) { q.Ask = []string{"pay.refnud"} },
		`"pay.["`:         func(q *durable.Request) { q.Ask = []string{"pay.["} },
	} {
		request := r.request(testshop.Loop)
		spoil(&request)
		r.got(r.Run(t.Context(), "run", request)).fails(protocol.InvalidRequest, want)
	}
	r.run(testshop.Loop, "writes").waits(durable.Approval, 1)
	r.approve()
	r.got(r.Resume(t.Context(), "run", durable.Request{})).fails(protocol.InvalidRequest, `needs the provider "pay"`)
	r.Want(t)
}

func TestAWrongDecisionDecidesNothing(t *testing.T) {
	r := newRig(t)
	r.run(testshop.Together, "writes").waits(durable.Approval, 2, 3, 4)
	r.approve(2)
	before := r.journal()
	wantFault(t, r.decide(durable.Approve, 2), protocol.NotWaiting, "decided already", "tester")
	wantFault(t, r.decide(durable.Deny, 3, 2), protocol.NotWaiting, "decided already")
	wantFault(t, r.decide(durable.Approve, 1), protocol.NotWaiting, "does not wait")
	wantFault(t, r.decide(durable.Approve, 3, 9), protocol.NotWaiting, "no call 9")
	wantFault(t, r.decide(durable.Again, 3), protocol.NotWaiting, "approve or deny")
	wantFault(t, r.decide(durable.Succeed, 3), protocol.InvalidRequest, "not JSON")
	wantFault(t, r.decide("maybe", 3), protocol.InvalidRequest, "no verdict")
	if r.journal() != before {
		t.Error("the journal has changed")
	}
}

func TestOfTwoDecisionsAtOnceOneStands(t *testing.T) {
	r := newRig(t)
	r.run(testshop.Loop, "writes").waits(durable.Approval, 1)
	errs := make(chan error)
	for _, verdict := range []durable.Verdict{durable.Approve, durable.Deny, durable.Approve, durable.Deny} {
		go func() { errs <- r.decide(verdict, 1) }()
	}
	stood := 0
	for range 4 {
		if err := <-errs; err == nil {
			stood++
		} else {
			wantFault(t, err, protocol.NotWaiting)
		}
	}
	if stood != 1 {
		t.Errorf("%d decisions stood", stood)
	}
}

// paused leaves a run that has made two refunds, with a third approved.
func paused(t *testing.T) *rig {
	r := newRig(t)
	r.run(testshop.Loop, "writes").waits(durable.Approval, 1)
	for range 2 {
		r.approve()
		r.resume()
	}
	r.approve(3)
	return r
}

func TestADamagedJournalRunsNothingAndIsKept(t *testing.T) {
	r := paused(t)
	whole := r.journal()
	lines := strings.SplitAfter(whole, "\n")
	for name, c := range map[string]struct {
		text string
		code protocol.Code
	}{
		"a changed byte":     {strings.Replace(whole, "re_1", "re_7", 1), protocol.JournalCorrupt},
		"a missing line":     {strings.Replace(whole, lines[3], "", 1), protocol.JournalCorrupt},
		"a repeated line":    {whole + lines[3], protocol.JournalCorrupt},
		"no start":           {strings.Join(lines[1:], ""), protocol.JournalCorrupt},
		"a changed last one": {whole[:len(whole)-20] + "#" + whole[len(whole)-19:], protocol.JournalCorrupt},
		"another file":       {"dear diary\n", protocol.JournalCorrupt},
		"a later format":     {strings.ReplaceAll(whole, `{"format":1,`, `{"format":2,`), protocol.JournalTooNew},
		"a later commit":     {whole + `{"format":2,"anything":[]}` + "\n", protocol.JournalTooNew},
	} {
		t.Log(name)
		r.setJournal(c.text)
		r.run(testshop.Loop).fails(c.code)
		wantFault(t, r.decide(durable.Approve), c.code)
		if runs := testkit.Must(r.List(t.Context()))(t); runs[0].State != durable.Unreadable || r.journal() != c.text {
			t.Errorf("it is listed as %+v, or has changed", runs)
		}
	}
	r.Want(t, 1, 2)
	if err := r.Delete(t.Context(), "run"); err != nil {
		t.Error(err)
	}
}

func TestATornCommitIsAsIfNeverWritten(t *testing.T) {
	r := paused(t)
	r.setJournal(r.journal() + `{"format":1,"crc32c":"0000`)
	r.resume().waits(durable.Approval, 4)
	r.approve()
	r.resume().is(fourRefunds)
	r.Want(t, 1, 2, 3, 4)
}

// A disk that lies about its syncs can tear a commit whose write has run.
func TestAWriteThatATornCommitMayHaveStartedIsInDoubt(t *testing.T) {
	for order := 1; order <= 2; order++ {
		r := newRig(t)
		r.Runner = r.runner(durable.Config{Lease: 100 * time.Millisecond})
		r.run(testshop.Loop).is(fourRefunds)
		before, _, _ := strings.Cut(r.journal(), fmt.Sprintf(`order\":%d`, order))
		r.setJournal(before)
		r.resume().waits(durable.Unknown, order)
		r.Want(t, 1, 2, 3, 4)
	}
}

// rewrite changes a journal's text, and mends its checksums.
func rewrite(journal, from, to string) string {
	line := regexp.MustCompile(`(?m)^\{"format":1,"crc32c":"\w+","commit":(.*)\}$`)
	return line.ReplaceAllStringFunc(strings.ReplaceAll(journal, from, to), func(text string) string {
		commit := line.FindStringSubmatch(text)[1]
		return fmt.Sprintf(`{"format":1,"crc32c":"%08x","commit":%s}`, crc32.Checksum([]byte(commit), crc32.MakeTable(crc32.Castagnoli)), commit)
	})
}

func TestDivergenceStopsARunBeforeAnyEffect(t *testing.T) {
	r := paused(t)
	whole := r.journal()
	for program, want := range map[string][]string{
		"[1, 9, 3, 4]": {`"order":2`, `"order":9`},
		"[1, 2, 9, 4]": {`"order":3`, `"order":9`}, // what was approved is not what would run
		"[1]":          {`"order":2`},
	} {
		r.setJournal(rewrite(whole, "[1, 2, 3, 4]", program))
		r.resume().fails(protocol.ReplayDiverged, want...)
		if state := r.inspect().State; state != durable.Blocked {
			t.Errorf("the run is %s", state)
		}
	}
	r.Want(t, 1, 2)
}

func TestNoWriteRunsUnrecorded(t *testing.T) {
	r := newRig(t)
	var full atomic.Bool
	filling := hookedStore{r.store, func(data []byte, next func([]byte) (string, error)) (string, error) {
		if full.Load() || strings.Contains(string(data), `order\":3`) {
			full.Store(true)
			return "", syscall.ENOSPC
		}
		return next(data)
	}}
	r.got(r.runner(durable.Config{Store: filling, Lease: 1e9}).Run(t.Context(), "run", r.request(testshop.Loop))).fails(protocol.StoreFailed, "no space")
	r.Want(t, 1, 2)
	r.resume().is(fourRefunds)
	r.Want(t, 1, 2, 3, 4)
}

func TestAFullJournalGoesOnUnderAHigherBound(t *testing.T) {
	r := newRig(t)
	var writes atomic.Int32
	large := client.Func("write", "", func(context.Context, struct{}) (string, error) { writes.Add(1); return strings.Repeat("x", 4<<10), nil })
	request := durable.Request{Request: client.Request{
		Code: `for (let i = 0; i < 20; i++) await t.write(); return 1`, Providers: []client.Provider{{Name: "t", Tools: []client.Tool{large}}},
	}}
	for range 2 {
		r.got(r.runner(durable.Config{MaxJournal: 16 << 10}).Run(t.Context(), "run", request)).fails(protocol.JournalFull, "--max-journal")
	}
	if size := len(r.journal()); size > 24<<10 {
		t.Errorf("the journal has %d bytes", size)
	}
	if r.got(r.Run(t.Context(), "run", request)).is("1"); writes.Load() != 20 {
		t.Errorf("%d writes ran", writes.Load())
	}
}
