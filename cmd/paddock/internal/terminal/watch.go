package terminal

import (
	"sync"

	"github.com/paddock/paddock/client"
)

// Watch returns an OnEvent function that never waits for the printer, so that a pager
// which stops reading holds up no job. The job's limits bound the backlog. wait
// returns once everything has been written.
func (p Printer) Watch() (onEvent func(client.Event), wait func()) {
	var mu sync.Mutex
	var backlog []client.Event
	var writer sync.WaitGroup
	// write runs while the backlog is not empty. An event leaves it only once it has been written.
	write := func() {
		mu.Lock()
		defer mu.Unlock()
		for len(backlog) > 0 {
			event := backlog[0]
			mu.Unlock()
			p.Event(event)
			mu.Lock()
			backlog = backlog[1:]
		}
	}
	return func(event client.Event) {
		mu.Lock()
		defer mu.Unlock()
		backlog = append(backlog, event)
		if len(backlog) == 1 {
			writer.Go(write)
		}
	}, writer.Wait
}
