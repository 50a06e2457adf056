package child

import (
	"os"
	"runtime/debug"

	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/guest"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/sandbox"
)

// serveTemplate loads the runtime, confines the process, and forks the template, which carries on without Go.
// Where it must not fork, the process becomes the one child.
func serveTemplate(settings pipe.Settings) error {
	if err := os.Setenv("TZ", "UTC"); err != nil {
		return greet(pipe.Ready{}, err)
	}
	g, margin, err := loadGuest(settings)
	if err != nil {
		return greet(pipe.Ready{}, err)
	}
	forks, profile := engine.CanFork && !settings.NoFork, sandbox.Go
	if forks {
		profile = sandbox.Template
		// A collection that began on this thread would need calls that the profile refuses.
		debug.SetGCPercent(-1)
		engine.PrepareToFork()
	}
	tightenTimers()
	report, err := confine(settings, profile, margin)
	ready := pipe.Ready{Engine: engine.Name(), DataInUse: report.DataInUse, Margin: margin, Missing: report.Missing}
	if ready.DataInUse > 0 {
		ready.DataInUse += margin
	}
	switch {
	case err != nil:
		return greet(ready, err)
	case forks:
		template := engine.Template{PIDPlaceholder: sandbox.PIDPlaceholder, LastFD: report.LastFD, OutOfMemoryStatus: sandbox.ExitOutOfMemory}
		if settings.Seccomp {
			template.ChildFilter = sandbox.ChildFilter()
		}
		ready.PID, err = g.StartTemplate(template)
		return greet(ready, err)
	}
	if err := greet(ready, nil); err != nil {
		return err
	}
	engine.ExitWhenOutOfMemory(sandbox.ExitOutOfMemory)
	g.Serve()
	return nil
}

// loadGuest also returns the [pipe.Ready.Margin].
func loadGuest(settings pipe.Settings) (*engine.Guest, int64, error) {
	if !settings.Packages {
		engine.Configure(settings.Memory, settings.MaxMemory)
		g, err := guest.Load(nil)
		return g, 0, err
	}
	engine.Configure(settings.Memory, settings.MaxMemory+2*pipe.MaxPackagesMemory)
	g, err := guest.Load(socket(pipe.NodeFD))
	if err != nil {
		return nil, 0, err
	}
	// Each fork pays for every page that loading has left behind.
	debug.FreeOSMemory()
	engine.TrimMemory()
	return g, g.ExemptHeap(), nil
}
