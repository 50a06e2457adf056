package pool

import (
	"errors"
	"time"
)

const (
	// Children share their template's address layout, so it is replaced at maxTemplateAge. After a crash,
	// which may have been a guess at that layout, it is replaced as soon as it has reached minTemplateAge.
	maxTemplateAge = 10 * time.Minute
	minTemplateAge = time.Second
	// earlyForks is how long before its last fork a template's successor is started, so that no job waits for that.
	earlyForks = 200
)

// forker is the goroutine that makes every child, and owns the templates.
type forker struct {
	pool *Pool
	// current may be nil. next is set while its successor is starting.
	current *template
	next    chan startedTemplate
	// aged fires when the current template is to be replaced.
	aged *time.Timer
}

type startedTemplate struct {
	template *template
	err      error
}

type forked struct {
	child *Child
	err   error
}

func (f *forker) run(first *template) {
	p := f.pool
	f.aged = time.NewTimer(maxTemplateAge)
	f.current = first
	defer f.close()
	for {
		// Jobs that wait come before spares, which later jobs would take.
		select {
		case reply := <-p.orders:
			reply <- f.fork()
			continue
		default:
		}
		var died <-chan int32
		if f.current != nil {
			died = f.current.pids
		}
		select {
		case reply := <-p.orders:
			reply <- f.fork()
		case <-p.wake:
			// One at a time, so that orders get their turn.
			if p.lacksSpare() {
				p.addSpare(f.fork().child)
			}
		case started := <-f.next:
			_ = f.adopt(started) // the pool has been told
		case <-died:
			f.retire()
			f.startSuccessor()
		case <-f.aged.C:
			f.startSuccessor()
		case <-p.crashed:
			if f.current != nil {
				f.aged.Reset(minTemplateAge - time.Since(f.current.started))
			}
		case <-p.closing.Done():
			return
		}
	}
}

// fork makes a child, and tells the pool whether it could.
func (f *forker) fork() forked {
	var process *process
	var from *template
	err := errTemplateGone
	// A template may have been killed since it was last used.
	for tries := 0; errors.Is(err, errTemplateGone) && tries < 3; tries++ {
		if err = f.awaitTemplate(); err != nil {
			break
		}
		from = f.current
		process, err = from.fork()
		if errors.Is(err, errTemplateGone) || from.left == 0 {
			f.retire()
		}
		if from.left <= min(earlyForks, f.pool.cfg.ForksPerTemplate/2) {
			f.startSuccessor()
		}
	}
	f.pool.setHealth(err)
	if err != nil {
		return forked{err: err}
	}
	return forked{child: f.pool.adopt(process, from)}
}

func (f *forker) awaitTemplate() error {
	if f.current != nil && len(f.next) == 0 {
		return nil
	}
	f.startSuccessor()
	return f.adopt(<-f.next)
}

func (f *forker) startSuccessor() {
	if f.next != nil {
		return
	}
	next := make(chan startedTemplate, 1)
	f.next = next
	go func() {
		t, err := startTemplate(f.pool.launcher, f.pool.cfg.ForksPerTemplate)
		next <- startedTemplate{t, err}
	}()
}

// adopt replaces the current template, even if its successor has failed: it is not to be used any longer.
func (f *forker) adopt(started startedTemplate) error {
	f.retire()
	f.current, f.next = started.template, nil
	f.aged.Reset(maxTemplateAge)
	if started.err != nil {
		f.pool.setHealth(started.err)
	}
	return started.err
}

func (f *forker) retire() {
	if f.current != nil {
		f.current.close()
		f.current = nil
	}
}

func (f *forker) close() {
	f.retire()
	if f.next != nil {
		f.current = (<-f.next).template
		f.retire()
	}
	f.aged.Stop()
}
