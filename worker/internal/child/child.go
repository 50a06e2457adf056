// Package child is the process that runs programs. Importing it makes any
// binary able to be one: its initialiser takes over a process that a node
// started as a child, and never returns.
package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/guest"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/sandbox"
)

// dataSlack is what a child may map beyond one and a half times its limit, for
// the Go heap and the compiler's working memory.
const dataSlack = 12 << 20

// spareThreads serve the two processors, the poller, and a hand-over between them.
const spareThreads = 4

func init() {
	if len(os.Args) == 0 || os.Args[0] != pipe.ChildName {
		return
	}
	// Not on the main thread, whose stack V8 can locate only by parsing /proc/self/maps, again and again.
	go func() {
		runtime.LockOSThread()
		if err := serve(); err != nil && !errors.Is(err, io.EOF) {
			// Quoted, so that no text from a program can start a line: the node reads those.
			fmt.Fprintf(os.Stderr, "%q\n", err)
			os.Exit(1)
		}
		os.Exit(0)
	}()
	select {}
}

type child struct {
	node      *conn
	settings  pipe.Settings
	codeCache []byte
	runtime   *guest.Runtime
}

func serve() error {
	c := &child{node: newConn()}
	ready := &pipe.Ready{Version: pipe.Version, Engine: engine.Name()}
	if err := c.start(ready); err != nil {
		ready.Error = err.Error()
		return errors.Join(err, c.node.Write(&pipe.Frame{Ready: ready}))
	}
	for run := 1; ; run++ {
		err := c.node.Write(&pipe.Frame{Ready: ready})
		// The last program's isolate is never torn down: the node kills the process.
		for first := true; err == nil && (first || c.runtime.Retained() || run >= c.settings.Runs); first = false {
			var job *pipe.Job
			if job, err = c.node.nextJob(); err == nil {
				err = c.runtime.Do(job, c.node)
			}
		}
		if err != nil {
			return err
		}
		c.runtime.Close()
		if c.runtime, err = guest.New(c.codeCache); err != nil {
			return err
		}
		ready = &pipe.Ready{Version: pipe.Version}
	}
}

// start makes the first isolate, and then confines the process.
func (c *child) start(ready *pipe.Ready) (err error) {
	if c.settings, err = pipe.ParseArgv(os.Args); err != nil {
		return err
	}
	// Few, since every thread's stack counts against the memory limit. With just
	// one, Go's monitor would take the processor away during each call into V8.
	runtime.GOMAXPROCS(2)
	tightenTimers()
	if err := os.Setenv("TZ", "UTC"); err != nil {
		return err
	}
	engine.Configure(c.settings.Memory)
	engine.ExitWhenOutOfMemory(sandbox.ExitOutOfMemory)
	if c.settings.Runs > 1 {
		engine.KeepWarm()
	}
	first, err := c.node.Read(time.Time{})
	if err != nil {
		return err
	}
	if first.Setup != nil {
		c.codeCache = first.Setup.CodeCache
	}
	if c.runtime, err = guest.New(c.codeCache); err != nil {
		return err
	}
	if err := c.runtime.Rehearse(); err != nil {
		return err
	}
	if c.codeCache == nil {
		c.codeCache = c.runtime.CodeCache()
		ready.CodeCache = c.codeCache
	}

	sandbox.ReserveThreads(spareThreads)
	headroom := c.settings.Memory*3/2 + dataSlack
	if raceEnabled {
		headroom = 0 // the detector's shadow memory would count
	}
	report, err := sandbox.Enter(sandbox.Options{Seccomp: c.settings.Seccomp, DataHeadroom: headroom})
	ready.Missing = report.Missing
	return err
}
