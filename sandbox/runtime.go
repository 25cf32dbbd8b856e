package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/belay-host/belay/sandbox/internal/engine"
	"github.com/belay-host/belay/sandbox/internal/wire"
	"github.com/belay-host/belay/tool"
)

// Config says which engine a [Runtime] uses.
type Config struct {
	// For a private containerd on this machine.
	Dir   string // its log; one runtime at a time may use it
	Guest string // the belay-guest program

	// Or for an engine elsewhere.
	Command []string // whose standard input and output lead to [Serve]
	Name    string   // for messages
	Version string   // Belay's, which must be the engine's too
	// Update, if set, gives an engine of another version this one.
	Update func(context.Context) error
}

// Runtime is an engine. If that dies or its link breaks, every box dies with it,
// and the next use starts it again.
type Runtime struct {
	config Config
	plain  plainFolders
	life   context.Context
	cancel context.CancelFunc

	starting chan struct{} // holds a value while the engine is started or closed
	engine   atomic.Pointer[engine.Engine]
}

// New returns a runtime whose engine starts at the first use.
func New(c Config) *Runtime {
	rt := &Runtime{config: c, plain: plainFolders{byPath: map[string]*plainFolder{}}, starting: make(chan struct{}, 1)}
	rt.life, rt.cancel = context.WithCancel(context.Background())
	return rt
}

// Start sweeps up after a runtime that was killed and starts a new one. ctx
// bounds only the start.
func Start(ctx context.Context, c Config) (*Runtime, error) {
	rt := New(c)
	if _, err := rt.running(ctx); err != nil {
		return nil, err
	}
	return rt, nil
}

func (rt *Runtime) running(ctx context.Context) (e engine.Engine, err error) {
	select {
	case rt.starting <- struct{}{}:
		defer func() { <-rt.starting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if rt.life.Err() != nil {
		return nil, tool.Fail("sandbox_unavailable", "Belay is shutting down.")
	}
	if last := rt.engine.Load(); last != nil && (*last).Alive() {
		return *last, nil
	} else if last != nil {
		_ = (*last).Close()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(rt.life, cancel)()
	if rt.Remote() {
		e, err = rt.dial(ctx)
	} else if e, err = startDaemon(ctx, rt.config); err != nil {
		err = rt.unavailable(ctx, "Sandboxes cannot start", err)
	}
	if err != nil {
		rt.engine.Store(nil)
		return nil, err
	}
	rt.engine.Store(&e)
	return e, nil
}

func startDaemon(ctx context.Context, c Config) (engine.Engine, error) {
	guest, err := filepath.Abs(c.Guest)
	if _, missing := os.Stat(guest); runtime.GOOS == "linux" && (err != nil || missing != nil) {
		return nil, tool.Fail("sandbox_unavailable", "belay-guest is not at %s. Build or install Belay again.", guest)
	}
	daemon, err := engine.Start(ctx, engine.Config{Dir: c.Dir, Guest: guest})
	if err != nil {
		return nil, err
	}
	return daemon, nil
}

func (rt *Runtime) unavailable(ctx context.Context, what string, err error) error {
	refusal, refused := errors.AsType[*tool.Refusal](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case refused && (!rt.Remote() || refusal.Reason != "sandbox_unavailable"):
		return err
	case refused:
		return tool.Fail(refusal.Reason, "On the engine %s: %s", rt.config.Name, refusal.Message)
	case rt.Remote():
		return tool.Fail("sandbox_unavailable", "The engine %[1]s failed. %s: %v. `belay doctor --engine %[1]s` shows the fix.", rt.config.Name, what, err)
	}
	return tool.Fail("sandbox_unavailable", "%s: %v. `belay doctor` shows the fix.", what, err)
}

// failed is unavailable for an engine that was running.
func (rt *Runtime) failed(ctx context.Context, e engine.Engine, what string, err error) error {
	return cmp.Or(ctx.Err(), rt.broken(e), rt.unavailable(ctx, what, err))
}

// Close ends every box and unmounts every view.
func (rt *Runtime) Close() error {
	rt.cancel()
	rt.starting <- struct{}{}
	defer func() { <-rt.starting }()
	if e := rt.engine.Load(); e != nil {
		return (*e).Close()
	}
	return nil
}

// Limits describes, a sentence each, the limits that the engine cannot enforce.
// It knows them once a box has started.
func (rt *Runtime) Limits() []string {
	if e := rt.engine.Load(); e != nil {
		return (*e).Unenforced()
	}
	return nil
}

// Create starts a box, and returns when its display and buses are ready. ctx
// bounds only the start.
func (rt *Runtime) Create(ctx context.Context, spec Spec) (*Box, error) {
	e, err := rt.running(ctx)
	if err != nil {
		return nil, err
	}
	box, err := rt.create(ctx, e, spec)
	if err != nil {
		return nil, rt.failed(ctx, e, fmt.Sprintf("The %s sandbox did not start", spec.Name), err)
	}
	return box, nil
}

func (rt *Runtime) create(ctx context.Context, e engine.Engine, spec Spec) (*Box, error) {
	limits := spec.Limits.orDefaults()
	c := engine.Container{
		Name: spec.Name, Nested: spec.NestedSandbox, Files: map[string][]byte{wire.WMConfig: wmConfig},
		Memory: limits.Memory, Processes: limits.Processes, CPUs: limits.CPUs, Scratch: limits.Scratch,
	}
	if c.UID, c.GID = nobody, nobody; rt.Remote() {
		ownZone(c.Files)
	} else {
		c.UID, c.GID = owner(spec.Mounts)
	}
	scratch := map[string][]byte{}
	for name, content := range spec.Files {
		switch {
		case !path.IsAbs(name) || path.Clean(name) != name || below(name, "/usr"):
			return nil, fmt.Errorf("no file can be put at %q", name)
		case below(name, Home) || below(name, "/tmp") || below(name, wire.RunDir):
			scratch[name] = content
		default:
			c.Files[name] = content
		}
	}
	task, err := e.Run(ctx, c)
	if err != nil {
		return nil, err
	}
	box, err := newBox(spec.Name, task.Conn(), task.Stop)
	if err != nil {
		task.Stop()
		return nil, err
	}
	box.runtime, box.engine, box.task = rt, e, task
	if spec.Home != "" && !rt.Remote() {
		err = handOver(spec.Home, c.UID, c.GID)
	}
	if spec.Home != "" && err == nil {
		err = box.attach(ctx, Mount{Source: spec.Home, Target: Home, Writable: true})
	}
	if err == nil {
		err = box.setUp(ctx, spec, scratch, e.HasCgroup())
	}
	if err != nil {
		return nil, errors.Join(err, box.Close())
	}
	if rt.Remote() {
		go box.keepUp()
	}
	return box, nil
}

func (b *Box) setUp(ctx context.Context, spec Spec, files map[string][]byte, hasCgroup bool) error {
	if err := b.Mount(ctx, spec.Mounts...); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := b.WriteFile(ctx, name, bytes.NewReader(files[name])); err != nil {
			return err
		}
	}
	r := wire.Request{Op: wire.Setup, Env: spec.environment(), Width: spec.Display.X, Height: spec.Display.Y, Bus: spec.Bus, Renames: !spec.NestedSandbox}
	if limits := spec.Limits.orDefaults(); !hasCgroup {
		r.Limits.Processes = uint64(limits.Processes)
		if !spec.NestedSandbox { // Chromium sets this limit itself, and aborts if it cannot
			r.Limits.Data = uint64(limits.Memory)
		}
	}
	stream, _, err := b.ask(ctx, r)
	if err != nil {
		return err
	}
	return stream.Close()
}

const nobody = 65534

// owner returns whom a root host runs a box as.
func owner(mounts []Mount) (uid, gid int) {
	mounts = slices.DeleteFunc(slices.Clone(mounts), func(m Mount) bool { return !filepath.IsAbs(m.Source) })
	if len(mounts) > 0 {
		first := max(0, slices.IndexFunc(mounts, func(m Mount) bool { return m.Writable }))
		if info, err := os.Stat(mounts[first].Source); err == nil {
			return engine.Owner(info)
		}
	}
	return nobody, nobody
}

// handOver gives a home to the user that a root host runs a box as.
func handOver(dir string, uid, gid int) error {
	info, err := os.Stat(dir)
	if err != nil || engine.Rootless() {
		return err
	}
	if was, _ := engine.Owner(info); was == uid {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error { return cmp.Or(err, root.Lchown(name, uid, gid)) })
}
