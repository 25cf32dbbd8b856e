package files

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/tools/files/internal/mask"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// Mounts returns the run's folders for a sandbox that stays open, such as an
// app's: the staged views with secrets hidden, and the downloads. It marks the
// run. Once the sandbox is bound to the run, it gains the folders that are
// granted later, and is closed if one is revoked.
func (s *Service) Mounts(ctx context.Context, r *run.Run) ([]sandbox.Mount, error) {
	w, err := s.workspace(r)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.holdOpen(); err != nil {
		return nil, err
	}
	return w.share(ctx)
}

// MountsOf is [Service.Mounts] for the folders that a plugin declared. It sets
// no mark. With no run, all are read-only.
func (s *Service) MountsOf(ctx context.Context, r *run.Run, read, write []string) (_ []sandbox.Mount, err error) {
	w, declared := s.runless, scope.Scope{Own: s.own}
	if r != nil {
		if w, err = s.workspace(r); err != nil {
			return nil, err
		}
		declared, _ = w.scope(ctx, false)
		declared.Grants = nil
	}
	for i, dir := range slices.Concat(read, write) {
		g := scope.Grant{}
		if g.Path, err = hostpath.Real(dir); err != nil {
			return nil, tool.Fail("bad_grant", "The folder %s cannot be opened (%v). Create it, or add the plugin again.", dir, err)
		}
		if g.Path != dir {
			g.Alias = filepath.Clean(dir)
		}
		if i >= len(read) && r != nil {
			g.Writes = writeVerbs()
		}
		declared.Grants = append(declared.Grants, g)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if r != nil && len(write) > 0 {
		if err := w.holdOpen(); err != nil {
			return nil, err
		}
	}
	return w.mounts(ctx, fmt.Sprint(read, write), declared)
}

// holdOpen holds the stage until the run ends.
func (w *workspace) holdOpen() (err error) {
	if w.release == nil {
		w.release, err = w.stage.Hold()
	}
	return err
}

func (w *workspace) downloads() sandbox.Mount {
	return sandbox.Mount{Source: filepath.Join(w.run.Dir(), "downloads"), Target: downloadsPath}
}

// boxes returns the run's sandboxes that have its folders.
func (w *workspace) boxes() (boxes []*sandbox.Box) {
	for _, box := range w.service.Launcher.Boxes(w.run) {
		if slices.Contains(box.Mounts(), w.downloads()) {
			boxes = append(boxes, box)
		}
	}
	return boxes
}

// share brings the run's sandboxes in line with its grants, and returns its mounts.
func (w *workspace) share(ctx context.Context) ([]sandbox.Mount, error) {
	now, expires := w.scope(ctx, false)
	if w.shared == nil {
		go w.keepUp()
	}
	before := *cmp.Or(w.shared, &now)
	w.shared, w.current = &now, nil
	revoked := func(m sandbox.Mount) bool { return w.lent[m] && !now.Shows(m.Source, m.Writable) }
	for _, box := range w.boxes() {
		if now.Narrower(before) || slices.ContainsFunc(box.Mounts(), revoked) {
			_ = box.Close() // a process keeps what it has open, so it must go
		}
	}
	for _, g := range before.Grants {
		if !slices.ContainsFunc(now.Grants, g.Equal) {
			if err := w.stage.Revoke(g); err != nil {
				return nil, err
			}
		}
	}
	if w.expiry != nil {
		w.expiry.Stop()
	}
	if !expires.IsZero() {
		w.expiry = time.AfterFunc(time.Until(expires), w.follow)
	}
	mounts, err := w.mounts(ctx, "", now)
	if err != nil {
		return nil, err
	}
	for _, m := range mounts {
		w.lent[m] = true
		if err := w.markFolder(ctx, m.Source); err != nil {
			return nil, err
		}
	}
	mounts = append(mounts, w.downloads())
	w.current = mounts
	if err := os.MkdirAll(w.downloads().Source, 0o755); err != nil {
		return nil, err
	}
	for _, box := range w.boxes() {
		if err := box.Mount(ctx, mounts...); err != nil && tool.Reason(err) != "sandbox_died" {
			return nil, err
		}
	}
	return mounts, nil
}

// keepUp shows the programs that stay running what the person changes, and hides
// the secrets that they add, between the run's calls too. It rests a hundred times
// as long as it looks.
func (w *workspace) keepUp() {
	ctx := w.run.Context()
	for rest := time.Second; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		began := time.Now()
		changed := w.stage.Busy() && w.scanner.Changed()
		if rest = max(time.Second, 100*time.Since(began)); !changed {
			continue
		}
		w.mu.Lock()
		if !w.ended {
			_, _ = w.share(ctx) // the run's next call reports a failure
		}
		w.mu.Unlock()
	}
}

// Bound catches a sandbox up with the grants that changed while it was starting.
func (s *Service) Bound(r *run.Run, box *sandbox.Box) {
	w, ok := s.workspaces.Peek(r)
	if !ok || !slices.Contains(box.Mounts(), w.downloads()) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	has := box.Mounts()
	missing := func(m sandbox.Mount) bool { return !slices.Contains(has, m) }
	if len(has) == len(w.current) && !slices.ContainsFunc(w.current, missing) {
		return
	}
	if _, err := w.share(r.Context()); err != nil {
		_ = box.Close()
	}
}

// follow acts on a change to the grants. When it returns, no process has a
// folder that was revoked.
func (w *workspace) follow() {
	w.mu.Lock()
	defer w.mu.Unlock()
	ctx := w.run.Context()
	var err error
	switch now, _ := w.scope(ctx, false); {
	case w.ended:
	case w.shared == nil && len(now.Grants) > 0:
		err = w.stage.Allow(now)
	case w.shared != nil && fmt.Sprint(now) != fmt.Sprint(*w.shared):
		_, err = w.share(ctx)
	}
	if err != nil && ctx.Err() == nil {
		slog.Error("follow the folder grants", "run", w.run.ID(), "error", err)
	}
}

// mounts returns what shows the grants to one user of the views, and hides from
// them what the grants leave out.
func (w *workspace) mounts(ctx context.Context, user string, s scope.Scope) ([]sandbox.Mount, error) {
	grants := slices.DeleteFunc(slices.Clone(s.Grants), func(g scope.Grant) bool { return s.Blocked(g.Path, false) != nil })
	if w.stage != nil {
		if err := w.stage.Allow(s); err != nil {
			return nil, err
		}
	}
	outermost := slices.SortedStableFunc(slices.Values(grants), func(a, b scope.Grant) int { return len(a.Path) - len(b.Path) })
	for _, g := range outermost {
		if len(g.Writes) > 0 && isFolder(g.Path) {
			if _, err := w.makeStaged(ctx, g.Path); err != nil {
				return nil, err
			}
		}
	}
	var mounts []sandbox.Mount
	var all scope.Found
	hidden := map[*view][]string{}
	for _, path := range w.mountPoints(s, grants) {
		v := w.stagedAt(path)
		m := sandbox.Mount{Source: path}
		toolchain := slices.ContainsFunc(grants, func(g scope.Grant) bool { return g.Toolchain && g.Path == path })
		if v == nil && isFolder(path) {
			var err error
			if v, err = w.readOnlyView(ctx, user, path); toolchain && tool.Reason(err) == "cannot_mount" {
				continue
			} else if err != nil {
				return nil, err
			}
		}
		if v != nil {
			m.View = v.View
		}
		if v != nil && !isFile(path) {
			m.Writable = s.Writable(path)
			found, err := w.scan(ctx, s, path, toolchain)
			if err != nil {
				return nil, err
			}
			if slices.Contains(found.Hidden, path) {
				return nil, tool.Fail("cannot_mount", "%s cannot be listed. The person should check its permissions.", path)
			}
			hidden[v] = append(hidden[v], found.Hidden...)
			all = scope.Found{Hidden: append(all.Hidden, found.Hidden...), Masked: append(all.Masked, found.Masked...)}
		}
		if v == nil && mask.Holds(filepath.Dir(path), filepath.Base(path)) {
			if in, err := w.masked(path); err != nil || in.content != nil {
				continue // a file by itself has no view to put a stand-in in
			}
		}
		if v != nil || isFile(path) {
			mounts = append(mounts, m)
		}
	}
	standIns, err := w.standIns(s, all)
	if err != nil {
		return nil, err
	}
	for v, paths := range hidden {
		if err := v.hide(ctx, user, paths, standIns); err != nil {
			return nil, err
		}
	}
	return append(mounts, aliases(grants, mounts)...), nil
}

func (w *workspace) scan(ctx context.Context, s scope.Scope, path string, once bool) (scope.Found, error) {
	key := fmt.Sprint(path, s.Prohibited)
	if found, ok := w.scanned[key]; ok && once {
		return found, nil
	}
	if !once {
		return w.scanner.Scan(ctx, s, path)
	}
	w.service.scanning.Lock()
	defer w.service.scanning.Unlock()
	found, err := w.service.installations.Scan(ctx, s, path)
	if err == nil {
		w.scanned[key] = found
	}
	return found, err
}

// mountPoints returns the granted paths that need a mount of their own, in the
// order of their grants, and the staged folders inside them.
func (w *workspace) mountPoints(s scope.Scope, grants []scope.Grant) (paths []string) {
	for _, g := range grants {
		inside := func(outer scope.Grant) bool {
			return outer.Path != g.Path && scope.Within(g.Path, outer.Path) && (len(outer.Writes) > 0 || len(g.Writes) == 0)
		}
		own := !slices.ContainsFunc(grants, inside) || slices.ContainsFunc(s.Narrow, func(dir string) bool { return scope.Within(g.Path, dir) && !s.Writable(dir) })
		if own && !slices.Contains(paths, g.Path) && (isFolder(g.Path) || isFile(g.Path)) {
			paths = append(paths, g.Path)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(w.staged)) {
		if !slices.Contains(paths, folder) && s.Blocked(folder, false) == nil && slices.ContainsFunc(paths, func(path string) bool { return scope.Within(folder, path) }) && isFolder(folder) {
			paths = append(paths, folder)
		}
	}
	return paths
}

// aliases shows a folder that was granted through a link at the link's path too.
func aliases(grants []scope.Grant, mounts []sandbox.Mount) (more []sandbox.Mount) {
	for _, g := range grants {
		seen := func(m sandbox.Mount) bool { return scope.Within(g.Alias, m.Source) } // the link itself is there
		if g.Alias == "" || scope.Within(g.Alias, "/usr") || slices.ContainsFunc(mounts, seen) {
			continue
		}
		for _, m := range mounts {
			if scope.Within(m.Source, g.Path) {
				m.Target = filepath.Join(g.Alias, scope.Rel(m.Source, g.Path))
				more = append(more, m)
			}
		}
	}
	return more
}

func (w *workspace) readOnlyView(ctx context.Context, user, folder string) (v *view, err error) {
	if v = w.readOnly[viewKey{user, folder}]; v == nil {
		if v, err = w.newView(ctx, folder, ""); err == nil {
			w.readOnly[viewKey{user, folder}] = v
		}
	}
	return v, err
}

// hide sets what one user must not see, or not as it is. That then holds for all
// of a view's users.
func (v *view) hide(ctx context.Context, user string, paths []string, standIns map[string][]byte) error {
	v.hidden[user], v.covers[user] = paths, standIns
	var names []string
	covers := map[string][]byte{}
	for user, paths := range v.hidden {
		for _, path := range paths {
			names = append(names, scope.Rel(path, v.folder))
		}
		for path, content := range v.covers[user] {
			if scope.Within(path, v.folder) {
				covers[scope.Rel(path, v.folder)] = content
			}
		}
	}
	slices.Sort(names)
	return v.Mask(ctx, names, covers)
}
