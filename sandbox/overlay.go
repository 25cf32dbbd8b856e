package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/belay-host/belay/internal/folder/layer"
	"github.com/belay-host/belay/sandbox/internal/engine"
	"github.com/belay-host/belay/sandbox/internal/keeper"
	"github.com/belay-host/belay/tool"
)

// overlay is a view for the local engine, by Linux's overlay file system. It is
// mounted when first used, and again if the engine restarts.
type overlay struct {
	runtime       *Runtime
	folder, upper string

	mu     sync.Mutex // guards the rest
	hidden map[string]bool
	covers map[string][]byte // stand-ins, by name
	engine *engine.Daemon    // in which it is mounted
	dir    string            // in the keeper's namespace; holds "mask" and "view"
	closed bool
}

func (v *overlay) mask(ctx context.Context, names []string, standIns map[string][]byte) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.mount(ctx); err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[name] = true
	}
	for name := range v.covers {
		if standIns[name] == nil {
			if delete(v.covers, name); !wanted[name] { // or it would show for a moment
				_ = os.Remove(v.engine.Path(v.dir + "/mask/" + name))
			}
		}
	}
	for name := range v.hidden {
		if !wanted[name] {
			_ = os.Remove(v.engine.Path(v.dir + "/mask/" + name)) // if this fails, it stays hidden
			delete(v.hidden, name)
		}
	}
	for _, name := range names {
		if v.hidden[name] {
			continue
		}
		if err := v.hide(name); err == nil {
			v.hidden[name] = true
		} else if !errors.Is(err, errNoNeed) {
			return fmt.Errorf("hide %s: %w", name, err)
		}
	}
	for name, content := range standIns {
		if old, ok := v.covers[name]; ok && bytes.Equal(old, content) {
			continue
		}
		if err := v.cover(name, content); err == nil {
			v.covers[name] = content
		} else if !errors.Is(err, errNoNeed) {
			return fmt.Errorf("mask %s: %w", name, err)
		}
	}
	return v.forget(ctx)
}

func (v *overlay) refresh(ctx context.Context, names ...string) error {
	if len(names) > 0 {
		return nil // they were written through the overlay
	}
	_, err := v.files(ctx)
	return err
}

// forget drops what the overlay has looked up.
func (v *overlay) forget(ctx context.Context) error {
	if err := v.engine.Ask(keeper.Request{Op: keeper.Refresh, Target: v.dir + "/view", Writable: v.upper != ""}); err != nil {
		return v.runtime.unavailable(ctx, "The view of "+v.folder+" is not available", err)
	}
	return nil
}

func (v *overlay) files(ctx context.Context) (*layer.Tree, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.mount(ctx); err != nil {
		return nil, err
	}
	return layer.Plain(v.engine.Path(v.dir + "/view")), v.forget(ctx)
}

func (v *overlay) close() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.closed = true
	e := v.engine
	if v.engine = nil; e == nil || !e.Alive() {
		return nil
	}
	if err := e.Ask(keeper.Request{Op: keeper.Unmount, Target: v.dir + "/view"}); err != nil {
		return err
	}
	// The mask stays for the boxes that may still have the view: without it they
	// would see what it hides. It costs a few inodes until the runtime ends.
	if len(v.hidden)+len(v.covers) > 0 {
		return os.Remove(e.Path(v.dir + "/view"))
	}
	return os.RemoveAll(e.Path(v.dir))
}

func (v *overlay) locate(ctx context.Context, name string, a *engine.Attachment) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.mount(ctx); err != nil {
		return err
	}
	if a.Source = v.dir + "/view"; name != "." {
		a.Sub = name
	}
	return nil
}

func (v *overlay) mount(ctx context.Context) error {
	if v.closed {
		return notGranted(v.folder)
	}
	running, err := v.runtime.running(ctx)
	if err != nil {
		return err
	}
	e := running.(*engine.Daemon)
	if e == v.engine {
		return nil
	}
	// An overlay does not cross into another file system: root would see an empty
	// folder there, and an ordinary user is refused.
	if point := engine.MountInside(v.folder); point != "" {
		return tool.Fail("cannot_mount", "%s cannot be mounted, because another file system is mounted inside it, at %s. "+
			"The person should grant the folders in it that are needed.", v.folder, point)
	}
	v.engine, v.dir = e, keeper.Dir+"/views/"+rand.Text()
	if err := v.assemble(); err != nil {
		v.engine = nil
		_ = os.RemoveAll(e.Path(v.dir))
		return tool.Fail("cannot_mount", "%s cannot be mounted (%v). It must be a folder on a local disk. `belay doctor` checks the rest.", v.folder, err)
	}
	return nil
}

func (v *overlay) assemble() error {
	r := keeper.Request{Op: keeper.Overlay, Source: v.folder, Mask: v.dir + "/mask", Target: v.dir + "/view"}
	if err := os.MkdirAll(v.engine.Path(r.Target), 0o700); err != nil {
		return err
	}
	if err := mirror(v.folder, v.engine.Path(r.Mask)); err != nil {
		return err
	}
	for name := range v.hidden {
		if err := v.hide(name); errors.Is(err, errNoNeed) {
			delete(v.hidden, name)
		} else if err != nil {
			return err
		}
	}
	for name, content := range v.covers {
		if err := v.cover(name, content); errors.Is(err, errNoNeed) {
			delete(v.covers, name)
		} else if err != nil {
			return err
		}
	}
	if v.upper != "" {
		r.Upper, r.Work = v.upper, v.upper+".work"
		// The kernel leaves a folder with no permissions here, and a mark that
		// forbids mounting it again.
		_ = os.Chmod(filepath.Join(r.Work, "work"), 0o700)
		_ = os.Chmod(filepath.Join(r.Work, "work", "incompat"), 0o700)
		_ = os.Chmod(filepath.Join(r.Work, "work", "incompat", "volatile"), 0o700)
		if err := errors.Join(os.RemoveAll(r.Work), os.MkdirAll(r.Work, 0o700), mirror(v.folder, r.Upper)); err != nil {
			return err
		}
	}
	return v.engine.Ask(r)
}
