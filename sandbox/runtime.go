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
	"slices"
	"sync"

	"github.com/belay-host/belay/sandbox/internal/engine"
	"github.com/belay-host/belay/sandbox/internal/wire"
	"github.com/belay-host/belay/tool"
)

// Config says where a [Runtime] keeps its files.
type Config struct {
	Dir   string // containerd's log; one runtime at a time may use it
	Guest string // the belay-guest program
}

// Runtime is a private containerd. If the daemon dies, every box dies with it,
// and the next use starts another.
type Runtime struct {
	config engine.Config

	mu     sync.Mutex // guards the rest
	engine *engine.Daemon
	closed bool
}

// Start sweeps up after a runtime that was killed and starts a new one. ctx
// bounds only the start.
func Start(ctx context.Context, c Config) (*Runtime, error) {
	guest, err := filepath.Abs(c.Guest)
	if _, missing := os.Stat(guest); err != nil || missing != nil {
		return nil, tool.Fail("sandbox_unavailable", "belay-guest is not at %s. Build or install Belay again.", guest)
	}
	rt := &Runtime{config: engine.Config{Dir: c.Dir, Guest: guest}}
	if _, err := rt.running(ctx); err != nil {
		return nil, err
	}
	return rt, nil
}

func (rt *Runtime) running(ctx context.Context) (*engine.Daemon, error) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if rt.closed {
		return nil, tool.Fail("sandbox_unavailable", "Belay is shutting down.")
	}
	if rt.engine != nil {
		if rt.engine.Alive() {
			return rt.engine, nil
		}
		_ = rt.engine.Close()
	}
	var err error
	if rt.engine, err = engine.Start(ctx, rt.config); err != nil {
		return nil, unavailable(ctx, "Sandboxes cannot start", err)
	}
	return rt.engine, nil
}

func unavailable(ctx context.Context, what string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if tool.Reason(err) != "" {
		return err
	}
	return tool.Fail("sandbox_unavailable", "%s: %v. `belay doctor` shows the fix.", what, err)
}

// Close ends every box and unmounts every view.
func (rt *Runtime) Close() error {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.closed = true
	if rt.engine == nil {
		return nil
	}
	return rt.engine.Close()
}

// Limits describes, a sentence each, the limits that cannot be enforced here.
func (rt *Runtime) Limits() []string {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if rt.engine == nil {
		return nil
	}
	return rt.engine.Unenforced()
}

// Create starts a box, and returns when its display and buses are ready. ctx
// bounds only the start.
func (rt *Runtime) Create(ctx context.Context, spec Spec) (*Box, error) {
	e, err := rt.running(ctx)
	if err != nil {
		return nil, err
	}
	box, err := create(ctx, e, spec)
	if err != nil {
		return nil, unavailable(ctx, fmt.Sprintf("The %s sandbox did not start", spec.Name), err)
	}
	return box, nil
}

func create(ctx context.Context, e engine.Engine, spec Spec) (*Box, error) {
	limits := spec.Limits.orDefaults()
	c := engine.Container{
		Name: spec.Name, Nested: spec.NestedSandbox, Files: map[string][]byte{wire.WMConfig: wmConfig},
		Memory: limits.Memory, Processes: limits.Processes, CPUs: limits.CPUs, Scratch: limits.Scratch,
	}
	c.UID, c.GID = owner(spec.Mounts)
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
	if box.task = task; spec.Home != "" {
		err = cmp.Or(handOver(spec.Home, c.UID, c.GID), box.attach(ctx, Mount{Source: spec.Home, Target: Home, Writable: true}))
	}
	if err == nil {
		err = box.setUp(ctx, spec, scratch, e.HasCgroup())
	}
	if err != nil {
		return nil, errors.Join(err, box.Close())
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

// owner returns whom a root host runs a box as.
func owner(mounts []Mount) (uid, gid int) {
	const nobody = 65534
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
