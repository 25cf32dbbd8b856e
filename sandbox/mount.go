package sandbox

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/belay-host/belay/sandbox/internal/engine"
	"github.com/belay-host/belay/sandbox/internal/share"
	"github.com/belay-host/belay/sandbox/internal/wire"
	"github.com/belay-host/belay/tool"
)

// Mounts returns what has been mounted in the box.
func (b *Box) Mounts() []Mount {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.mounts)
}

// Mount gives the running box those of mounts that it lacks. A new mount covers
// the earlier ones below it, except those that are listed again. There is no
// unmount, because a process keeps what it has open: close the box instead.
func (b *Box) Mount(ctx context.Context, mounts ...Mount) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var added []Mount
	for _, m := range slices.SortedStableFunc(slices.Values(mounts), func(a, b Mount) int { return len(a.target()) - len(b.target()) }) {
		covered := slices.ContainsFunc(added, func(above Mount) bool { return below(m.target(), above.target()) })
		if slices.Contains(b.mounts, m) && !covered {
			if source := b.served[m]; source != nil && m.View == nil {
				_ = source.Refresh(ctx) // it fails only with ctx
			}
			continue
		}
		if err := b.attach(ctx, m); err != nil {
			return err
		}
		added = append(added, m)
		if !slices.Contains(b.mounts, m) {
			b.mounts = append(b.mounts, m)
		}
	}
	return nil
}

func (b *Box) attach(ctx context.Context, m Mount) (err error) {
	r := engine.Attachment{Target: m.target(), Writable: m.Writable}
	reserved := func(dir string) bool { return below(dir, r.Target) || below(r.Target, dir) }
	if !path.IsAbs(r.Target) || path.Clean(r.Target) != r.Target || below(wire.RunDir, r.Target) ||
		slices.ContainsFunc([]string{"/proc", "/sys", "/dev", "/.belay"}, reserved) {
		return tool.Fail("cannot_mount", "%s cannot be shown in a sandbox, which needs that place for itself. Grant a narrower folder.", r.Target)
	}
	switch {
	case m.View != nil && m.View.runtime != b.runtime:
		err = errors.New("its view is another engine's")
	case m.View != nil:
		if view, ok := m.View.shown.(*served); ok {
			b.served[m] = view.source
		}
		err = m.View.locate(ctx, m.Source, &r)
	case m.Installed || !b.runtime.Remote():
		r.Source = m.Source
	default:
		var source *share.Source
		if source, err = b.runtime.plain.locate(b, m.Source, &r); err == nil {
			b.served[m], err = source, source.Refresh(ctx)
		}
	}
	if err != nil && (tool.Reason(err) != "" || ctx.Err() != nil) {
		return err
	} else if err == nil {
		if err = b.task.Attach(r); err == nil {
			return nil
		}
	}
	select {
	case <-b.Done():
		return b.explain(ctx, err)
	default:
		return cmp.Or(b.runtime.broken(b.engine), tool.Fail("cannot_mount", "%s cannot be shown in the %s sandbox: %v.", m.Source, b.name, err))
	}
}
