package dispatch_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/internal/dispatch"
	"github.com/paddock/paddock/protocol"
)

var (
	start    = time.Unix(1000, 0)
	full     = protocol.QueueOverflow.Faultf("full")
	unfit    = protocol.NoWorkers.Faultf("no child starts")
	ordinary = dispatch.Request{Subject: "run"}
	pinned   = dispatch.Request{Subject: "exec", Pinned: true}
)

// search drives a dispatch on a clock of its own.
type search struct {
	*dispatch.Dispatch
	now    time.Time
	conn   dispatch.Connection
	offers []dispatch.Target
}

func newSearch(fleet *dispatch.Fleet, request dispatch.Request) *search {
	return &search{Dispatch: dispatch.New(fleet, request, start), now: start, conn: dispatch.Connection{Connected: true}}
}

// The ways in which a fleet answers an offer.
func silent(*search)   {}
func nobody(s *search) { s.NoResponders(s.now) }
func refuse(s *search) { s.Declined("", full, s.now) }

// run goes on for at most limit, and returns the fault that ends the search, if any.
func (s *search) run(limit time.Duration, answer func(*search)) *protocol.Fault {
	for end := s.now.Add(limit); s.now.Before(end); {
		offer, next, fault := s.Advance(s.now, s.conn)
		switch {
		case fault != nil:
			return fault
		case offer == dispatch.Nowhere:
			s.now = next
		default:
			s.offers = append(s.offers, offer)
			answer(s)
		}
	}
	return nil
}

func TestHowASearchEnds(t *testing.T) {
	for name, c := range map[string]struct {
		request dispatch.Request
		prepare func(*search)
		answer  func(*search)
		state   dispatch.State
		says    string
		after   time.Duration
	}{
		"nobody listens":      {ordinary, silent, nobody, dispatch.Absent, "NO_WORKERS: no node listens on run", time.Second},
		"nobody answers":      {ordinary, silent, silent, dispatch.Searching, "NO_WORKERS: no node answered on run", 5 * time.Second},
		"all are full":        {ordinary, silent, refuse, dispatch.Refused, "QUEUE_OVERFLOW", 0},
		"one refusal":         {ordinary, refuse, silent, dispatch.Refused, "QUEUE_OVERFLOW", 2 * time.Second},
		"no such execution":   {pinned, silent, nobody, dispatch.Absent, "EXECUTION_NOT_FOUND", 3 * time.Second},
		"a silent execution":  {pinned, silent, silent, dispatch.Searching, "EXECUTION_NOT_FOUND", 5 * time.Second},
		"a denied publish":    {ordinary, func(s *search) { s.conn.Denied = errors.New("forbidden") }, silent, dispatch.Searching, "forbidden", 5 * time.Second},
		"a closed connection": {ordinary, func(s *search) { s.conn.Closed = true }, silent, dispatch.Searching, "closed", 0},
		"no server":           {ordinary, func(s *search) { s.conn.Connected = false }, silent, dispatch.Searching, "unreachable", 10 * time.Second},
		"after an outage":     {ordinary, func(s *search) { s.conn.Changed = start }, nobody, dispatch.Absent, "no node listens", 5 * time.Second},
		"a lost queue":        {ordinary, func(s *search) { s.Waiting("a", start) }, nobody, dispatch.Absent, "no node listens", 10 * time.Second},
		"an unfit node":       {ordinary, func(s *search) { s.Declined("", unfit, start) }, nobody, dispatch.Absent, "no child starts", 5 * time.Second},
		"only unfit nodes":    {ordinary, silent, func(s *search) { s.Declined("", unfit, s.now) }, dispatch.Searching, "no child starts", 5 * time.Second},
	} {
		s := newSearch(new(dispatch.Fleet), c.request)
		c.prepare(s)
		fault := s.run(time.Minute, c.answer)
		if took := s.now.Sub(start); fault == nil || !strings.Contains(fault.Error(), c.says) || s.State() != c.state || took < c.after || took > c.after+time.Second/4 {
			t.Errorf("%s: ended %s after %s with %v", name, s.State(), took, fault)
		}
	}
}

func TestARefusedJobTriesBothGroupsInTurn(t *testing.T) {
	for size, offers := range map[int]int{100: 12, 1 << 20: 4} {
		s := newSearch(new(dispatch.Fleet), dispatch.Request{Size: size})
		if s.run(time.Minute, refuse) != full || !slices.Equal(s.offers, slices.Repeat([]dispatch.Target{dispatch.Home, dispatch.Idle}, offers/2)) {
			t.Errorf("a request of %d bytes was offered to %v", size, s.offers)
		}
	}
}

func TestAQueuedJobWaitsForAsLongAsItsNodeIsHeard(t *testing.T) {
	for request, want := range map[dispatch.Request][]dispatch.Target{ordinary: {dispatch.Idle}, pinned: nil} {
		s := newSearch(new(dispatch.Fleet), request)
		for range 60 {
			s.Waiting("a", s.now)
			if fault := s.run(time.Second, refuse); fault != nil || s.State() != dispatch.Queued {
				t.Fatalf("it is %s, with %v", s.State(), fault)
			}
		}
		if got := slices.Compact(s.offers); !slices.Equal(got, want) || !slices.Equal(slices.Collect(s.Attempts()), []string{"a"}) {
			t.Errorf("%s was offered to %v", request.Subject, got)
		}

		s.offers = nil
		s.Declined("a", unfit, s.now)
		if fault := s.run(time.Second/10, silent); fault != nil || !slices.Equal(s.offers, []dispatch.Target{dispatch.Home}) {
			t.Errorf("once handed back, %s was offered to %v, with %v", request.Subject, s.offers, fault)
		}
	}
}

func TestAFullFleetShortensOnlyTheSearchesOfLikeJobs(t *testing.T) {
	for name, c := range map[string]struct {
		first  dispatch.Request
		offers int
	}{
		"a like job":      {ordinary, 2},
		"a retaining job": {dispatch.Request{Subject: "run", Retain: true}, 12},
		"a hungry job":    {dispatch.Request{Subject: "run", Memory: 1 << 30}, 12},
		"a long program":  {dispatch.Request{Subject: "run", Size: 1 << 20}, 12},
		"an invocation":   {pinned, 12},
	} {
		fleet := new(dispatch.Fleet)
		first, second := newSearch(fleet, c.first), newSearch(fleet, ordinary)
		if first.run(time.Minute, refuse) != full || second.run(time.Minute, refuse) != full || len(second.offers) != c.offers {
			t.Errorf("after %s was refused, an ordinary job was offered %d times, want %d", name, len(second.offers), c.offers)
		}
	}
}

func TestAnEmptyIdleGroupIsNotAskedAgainAtOnce(t *testing.T) {
	fleet := new(dispatch.Fleet)
	first, second := newSearch(fleet, ordinary), newSearch(fleet, ordinary)
	for _, s := range []*search{first, second} {
		s.Waiting("a", start)
		_ = s.run(10*time.Millisecond, nobody)
	}
	if len(first.offers) != 1 || len(second.offers) != 0 {
		t.Errorf("the idle group was asked %d and %d times", len(first.offers), len(second.offers))
	}
}

func TestACallerThatWasPausedOffersItsJobAgain(t *testing.T) {
	s := newSearch(new(dispatch.Fleet), ordinary)
	s.Waiting("a", start)
	s.now = start.Add(time.Minute)
	if fault := s.run(time.Second/10, silent); fault != nil || !slices.Equal(s.offers, []dispatch.Target{dispatch.Home}) {
		t.Errorf("it was offered to %v, with %v", s.offers, fault)
	}
}
