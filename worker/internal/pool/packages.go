package pool

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/worker/internal/packages"
	"github.com/paddock/paddock/worker/internal/pipe"
)

const (
	// loadCPU bounds one package's loading in a template, so that a busy machine blames none. Where the
	// system does not tell CPU time, loadTimeout does. loadPoll is how often the template is checked.
	loadCPU     = 5 * time.Second
	loadTimeout = time.Minute
	loadPoll    = 20 * time.Millisecond
)

var errSpoiled = errors.New("a package spoiled the template")

// Packages is a bundle, and what templates have shown about its packages. Whatever a package
// did cannot be undone, so [Start] throws templates away until one has loaded only packages that
// behave. Each such template rules out at least one. From then on nothing here changes.
type Packages struct {
	*packages.Bundle
	// InChild has the packages that each child loads for itself, on first import.
	InChild map[string]bool
	settled bool
}

// load has a new template load the packages. It reaps one that is of no use.
func (ps *Packages) load(p *process) error {
	p.send("bundle", pipe.Text(ps.Index), ps.Files)
	most, spoiled := privateResident(p.pid)+pipe.MaxPackagesMemory, false
	var err error
	for i := 0; i < len(ps.Packages) && err == nil; i++ {
		each := &ps.Packages[i]
		if each.Problem != "" {
			p.send("refuse", each.Name, each.Problem)
		}
		if _, hasMain := each.Entries["."]; !hasMain || each.Problem != "" || ps.InChild[each.Name] {
			continue
		}
		p.send("load", each.Name)
		var verdict pipe.Verdict
		switch verdict, err = p.verdict(most); {
		case verdict == pipe.Verdict{}:
		case ps.settled:
			err = fmt.Errorf("the package %s no longer loads: %s", each.Name, cmp.Or(verdict.Problem, "it now needs a child"))
		default:
			each.Problem, ps.InChild[each.Name], spoiled = verdict.Problem, verdict.NeedsChild, true
		}
	}
	if err == nil && !spoiled {
		ps.settled = true
		p.send("done")
		return nil
	}
	p.reap()
	return cmp.Or(err, errSpoiled)
}

// send fails only if the template is dead or stuck, which the next read shows.
func (p *process) send(values ...any) {
	_ = p.conn.SetWriteDeadline(time.Now().Add(startTimeout))
	_, _ = p.conn.Write(pipe.Append(nil, values...))
	_ = p.conn.SetWriteDeadline(time.Time{})
}

// verdict waits for a template to load a package. Its error is errSpoiled if that has left the template unable to go on.
func (p *process) verdict(mostResident int64) (pipe.Verdict, error) {
	defer func() { _ = p.conn.SetReadDeadline(time.Time{}) }()
	deadline, mostCPU := time.Now().Add(loadTimeout), cpuTime(p.pid)+loadCPU
	for {
		_ = p.conn.SetReadDeadline(time.Now().Add(loadPoll))
		_, err := p.reader.Peek(1)
		if privateResident(p.pid) > mostResident {
			return pipe.Verdict{Problem: "loading it takes the packages over their memory limit of " + format.Size(pipe.MaxPackagesMemory)}, errSpoiled
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		if cpuTime(p.pid) > mostCPU || time.Now().After(deadline) {
			return pipe.Verdict{Problem: fmt.Sprint("it was still loading after ", loadCPU)}, errSpoiled
		}
	}
	_ = p.conn.SetReadDeadline(time.Now().Add(loadTimeout))
	record, err := pipe.ReadRecord(p.reader, 64<<10)
	if err != nil {
		return pipe.Verdict{Problem: "it crashed the process that loaded it"}, errSpoiled
	}
	return pipe.ParseVerdict(record)
}
