package sandboxes

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/engines"
	"github.com/belay-host/belay/internal/run/machine"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// Helper returns the path of one of the programs that are installed beside belay.
func Helper(name string) (string, error) {
	self, err := os.Executable()
	return filepath.Join(filepath.Dir(self), name), err
}

// Choose returns the engine that a new run gets if it asks for name: the default
// if that is empty. It returns "" for a local engine that was not asked for.
func (l *Launcher) Choose(name string) (string, error) {
	list, err := engines.Read(l.dirs)
	if err != nil || name == "" && list.Default == engines.Local {
		return "", err
	}
	name = cmp.Or(name, list.Default)
	_, err = list.Command(name)
	return name, err
}

// Default returns the engine that new runs get.
func (l *Launcher) Default() (*sandbox.Runtime, error) {
	name, err := l.Choose("")
	if err != nil {
		return nil, err
	}
	return l.Runtime(name)
}

// RuntimeOf returns a run's engine, which stays the same whatever happens to the
// list. With no run, it returns the default.
func (l *Launcher) RuntimeOf(r *run.Run) (*sandbox.Runtime, error) {
	if r == nil {
		return l.Default()
	}
	return l.engine.Get(r, func() (*sandbox.Runtime, error) { return l.Runtime(r.Info().Access.Engine) })
}

// Runtime returns an engine by the name that [Launcher.Choose] gave. It starts at its first use.
func (l *Launcher) Runtime(name string) (_ *sandbox.Runtime, err error) {
	config := sandbox.Config{Name: cmp.Or(name, engines.Local), Version: l.version, Dir: filepath.Join(l.dirs.State, "sandbox")}
	if config.Guest, err = Helper("belay-guest"); err == nil && config.Name != engines.Local {
		var list *engines.List
		if list, err = engines.Read(l.dirs); err == nil {
			config.Command, err = list.Command(name)
		}
	}
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.runtimes == nil {
		return nil, tool.Fail("sandbox_unavailable", "Belay is shutting down.")
	}
	key := fmt.Sprintf("%s %q", config.Name, config.Command)
	if l.runtimes[key] == nil {
		config.Update = machine.Updater(config.Command)
		l.runtimes[key] = sandbox.New(config)
	}
	return l.runtimes[key], nil
}

// Close ends every sandbox.
func (l *Launcher) Close() (err error) {
	l.mu.Lock()
	all := l.runtimes
	l.runtimes = nil
	l.mu.Unlock()
	for _, rt := range all {
		err = errors.Join(err, rt.Close())
	}
	return err
}
