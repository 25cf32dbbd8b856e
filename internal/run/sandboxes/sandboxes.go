// Package sandboxes makes the sandboxes of runs: each trusts the proxy's CA, has
// its one way out served by the proxy in its run's name, and ends with the run.
package sandboxes

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"sync"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// Proxy is the way out of every sandbox.
type Proxy interface {
	Serve(l net.Listener, r *gate.Run, surface tool.Surface)
	CA() []byte
}

// Launcher starts sandboxes.
type Launcher struct {
	// Proxy is set by the host before any sandbox is made.
	Proxy Proxy
	// OnBind, if set, is called once a sandbox belongs to a run, before it has a way out.
	OnBind func(*run.Run, tool.Surface, *sandbox.Box)
	// Furnishers add to the spec of each sandbox that is a [Workplace].
	Furnishers []func(context.Context, *run.Run, *sandbox.Spec) error

	dirs    home.Dirs
	version string
	seats   chan struct{} // holds a value for each run that has sandboxes
	seat    run.Slot[bool]
	engine  run.Slot[*sandbox.Runtime]

	mu       sync.Mutex                  // guards the rest
	runtimes map[string]*sandbox.Runtime // by name and command; nil once closed
	boxes    map[*run.Run]map[tool.Surface]*sandbox.Box
}

// New returns a launcher for a version of Belay.
func New(dirs home.Dirs, version string) *Launcher {
	return &Launcher{
		dirs: dirs, version: version, seats: make(chan struct{}, seats()),
		runtimes: map[string]*sandbox.Runtime{}, boxes: map[*run.Run]map[tool.Surface]*sandbox.Box{},
	}
}

const caFile = "/etc/ssl/certs/ca-certificates.crt"

// Create starts a sandbox that belongs to no run yet, and so has no way out.
func (l *Launcher) Create(ctx context.Context, rt *sandbox.Runtime, spec sandbox.Spec) (_ *sandbox.Box, err error) {
	if spec.Limits, err = chosenLimits(spec.Limits); err != nil {
		return nil, err
	}
	files := map[string][]byte{caFile: l.Proxy.CA()}
	maps.Copy(files, spec.Files)
	var env []string
	for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT"} {
		env = append(env, name+"="+caFile)
	}
	spec.Files, spec.Env = files, append(env, spec.Env...)
	return rt.Create(ctx, spec)
}

// Bind gives a sandbox to a run, as the named surface.
func (l *Launcher) Bind(r *run.Run, surface tool.Surface, box *sandbox.Box) {
	l.mu.Lock()
	first := l.boxes[r] == nil
	if first {
		l.boxes[r] = map[tool.Surface]*sandbox.Box{}
	}
	l.boxes[r][surface] = box
	l.mu.Unlock()
	if first {
		r.OnEnd(func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			delete(l.boxes, r)
		})
	}
	r.OnEnd(func() { _ = box.Close() }) // what a failed close leaves, the runtime's end takes
	started := event.Sandbox{Surface: surface}
	if rt, err := l.RuntimeOf(r); err == nil {
		started.NotEnforced = rt.Limits()
	}
	if err := r.Record(r.Context(), started); err != nil {
		slog.Error("record sandbox", "error", err)
	}
	if l.OnBind != nil {
		l.OnBind(r, surface, box)
	}
	go l.Proxy.Serve(box.Egress(), r.Gate, surface)
}

// Workplace reports whether a surface runs the agent's own programs, as the shell,
// an app and a wrapped agent do, and the browser and plugins do not.
func Workplace(surface tool.Surface) bool {
	return surface == tool.ShellSurface || surface == tool.AgentSurface || surface.IsScreen() && surface != tool.BrowserSurface
}

// Launch starts a sandbox for a run.
func (l *Launcher) Launch(ctx context.Context, r *run.Run, surface tool.Surface, spec sandbox.Spec) (*sandbox.Box, error) {
	if err := l.Admit(ctx, r); err != nil {
		return nil, err
	}
	if Workplace(surface) {
		for _, furnish := range l.Furnishers {
			if err := furnish(ctx, r, &spec); err != nil {
				return nil, err
			}
		}
	}
	rt, err := l.RuntimeOf(r)
	if err != nil {
		return nil, err
	}
	box, err := l.Create(ctx, rt, spec)
	if err == nil {
		l.Bind(r, surface, box)
	}
	return box, err
}

// Box returns the run's live sandbox of a surface.
func (l *Launcher) Box(r *run.Run, surface tool.Surface) (*sandbox.Box, bool) {
	box, ok := l.Boxes(r)[surface]
	return box, ok
}

// Boxes returns the run's live sandboxes, by surface.
func (l *Launcher) Boxes(r *run.Run) map[tool.Surface]*sandbox.Box {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.boxes[r], func(_ tool.Surface, box *sandbox.Box) bool {
		select {
		case <-box.Done():
			return true
		default:
			return false
		}
	})
	return maps.Clone(l.boxes[r])
}
