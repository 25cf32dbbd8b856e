package files

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/folder/nolink"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/tools/files/internal/mask"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/internal/tools/files/internal/stage"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// workspace is the folders of one live run.
type workspace struct {
	service *Service
	run     *run.Run
	stage   *stage.Stage
	masks   mask.Set

	// mu guards the rest. It is never held while the gate decides, because a
	// decision can change the grants and so call follow.
	mu       sync.Mutex
	staged   map[string]*view       // by folder
	readOnly map[viewKey]*view      // by user and folder
	shared   *scope.Scope           // what sandboxes were last given, if any was
	current  []sandbox.Mount        // and the mounts that showed it
	lent     map[sandbox.Mount]bool // every mount that grants have given; a sandbox may have others of its own
	seen     map[string]realFile    // the person's files, as file_read last found them
	standing map[string]standIn     // by path
	scanned  map[string]scope.Found // toolchains, which are looked through once
	scanner  scope.Scanner
	release  func() error // of the hold that apps and plugins have on the stage
	expiry   *time.Timer
	ended    bool
}

// view is a folder's view, with what each of its users must not see in it.
type view struct {
	*sandbox.View
	folder string
	hidden map[string][]string
	covers map[string]map[string][]byte
}

type viewKey struct{ user, folder string }

func newWorkspace(s *Service, r *run.Run, st *stage.Stage) *workspace {
	w := &workspace{
		service: s, run: r, stage: st, masks: mask.Set{Key: rand.Text()}, staged: map[string]*view{}, readOnly: map[viewKey]*view{},
		lent: map[sandbox.Mount]bool{}, seen: map[string]realFile{}, standing: map[string]standIn{}, scanned: map[string]scope.Found{},
	}
	if st != nil {
		w.masks = st.Masks()
		st.Consult(&w.scanner.Census)
	}
	return w
}

func (s *Service) workspace(r *run.Run) (*workspace, error) {
	return s.workspaces.Get(r, func() (*workspace, error) {
		st, done, err := s.stage(r.ID())
		if err != nil {
			return nil, err
		}
		w := newWorkspace(s, r, st)
		r.OnEnd(func() {
			defer done()
			if err := w.end(); err != nil {
				slog.Error("close the run's folders", "run", r.ID(), "error", err)
			}
		})
		return w, nil
	})
}

func (w *workspace) end() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = true
	if w.expiry != nil {
		w.expiry.Stop()
	}
	var errs []error
	for _, box := range w.service.Launcher.Boxes(w.run) {
		if len(box.Mounts()) > 0 {
			errs = append(errs, box.Close()) // nothing may write after the last look
		}
	}
	for _, v := range w.views() {
		errs = append(errs, v.Close())
	}
	if w.release != nil {
		errs = append(errs, w.release())
	}
	return errors.Join(append(errs, w.stage.Tidy())...)
}

func (w *workspace) views() (all []*view) {
	for _, v := range w.staged {
		all = append(all, v)
	}
	for _, v := range w.readOnly {
		all = append(all, v)
	}
	return all
}

// scope returns the run's folder grants as they are now, oldest first. Without
// once, it leaves out those that are good for one call only.
func (w *workspace) scope(ctx context.Context, once bool) (s scope.Scope, expires time.Time) {
	s.Own = w.service.own
	grants, _ := w.run.Gate.Grants(ctx, policy.Folder) // with none, nothing is granted
	var given []scope.Grant                            // by the person, unasked: an answer to a card only ever adds
	for _, g := range grants {
		if g.Scope == policy.Once && !once {
			continue
		}
		grant := scope.Grant{Path: g.Resource, Alias: g.Constraints.Alias, Globs: g.Constraints.Globs, Files: g.Constraints.Files, Bytes: g.Constraints.Bytes}
		for _, verb := range writeVerbs() {
			if len(g.Actions) == 0 || slices.Contains(g.Actions, verb) {
				grant.Writes = append(grant.Writes, verb)
			}
		}
		if !strings.HasPrefix(g.Approval, "apr_") {
			given = append(given, grant)
		}
		if s.Grants = append(s.Grants, grant); !g.Expires.IsZero() && (expires.IsZero() || g.Expires.Before(expires)) {
			expires = g.Expires
		}
	}
	for _, g := range given {
		around := func(o scope.Grant) bool { return len(o.Writes) > 0 && o.Path != g.Path && scope.Within(g.Path, o.Path) }
		lifted := func(o scope.Grant) bool { return o.Path == g.Path && o.Unlimited() }
		if slices.ContainsFunc(s.Grants, around) && !slices.ContainsFunc(s.Grants, lifted) {
			s.Narrow = append(s.Narrow, g.Path)
		}
	}
	for _, g := range w.run.Gate.Prohibitions(policy.Folder) {
		if len(g.Actions) == 0 || slices.Contains(g.Actions, "read") {
			s.Prohibited = append(s.Prohibited, g.Resource)
		} else {
			s.Frozen = append(s.Frozen, g.Resource)
		}
	}
	s.Grants = append(s.Grants, w.implied(ctx, s)...)
	return s, expires
}

func writeVerbs() []string { return []string{"create", "modify", "delete"} }

// stagedAt returns the innermost staged view that holds path, or nil.
func (w *workspace) stagedAt(path string) (found *view) {
	for folder, v := range w.staged {
		if scope.Within(path, folder) && (found == nil || len(folder) > len(found.folder)) {
			found = v
		}
	}
	return found
}

// makeStaged returns the staged view that holds path, which it makes if need be
// over the nearest real folder.
func (w *workspace) makeStaged(ctx context.Context, path string) (*view, error) {
	if v := w.stagedAt(path); v != nil {
		return v, nil
	}
	for !isFolder(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	if path == filepath.Dir(path) {
		return nil, tool.Fail("cannot_mount", "Nothing can be staged at the top of the file system. Use a folder that exists.")
	}
	layer, err := w.stage.Layer(path)
	if err != nil {
		return nil, err
	}
	v, err := w.newView(ctx, path, layer)
	if err == nil {
		w.staged[path] = v
	}
	return v, err
}

func (w *workspace) newView(ctx context.Context, folder, layer string) (*view, error) {
	if w.ended {
		return nil, tool.Deny("run_ended", "This run has ended.")
	}
	rt, err := w.service.Launcher.RuntimeOf(w.run)
	if err != nil {
		return nil, err
	}
	v := &view{View: rt.View(folder, layer), folder: folder, hidden: map[string][]string{}, covers: map[string]map[string][]byte{}}
	return v, v.Refresh(ctx)
}

// isFolder reports whether path is a folder, reached through no link.
func isFolder(path string) bool {
	root, err := nolink.Real(path)
	return err == nil && root.Close() == nil
}

func isFile(path string) bool {
	real, _ := filepath.EvalSymlinks(path)
	info, err := os.Lstat(path)
	return err == nil && real == path && info.Mode().IsRegular()
}

// refresh makes the views show what has changed outside them.
func (w *workspace) refresh(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, v := range w.views() {
		if err := v.Refresh(ctx); err != nil && !w.ended {
			return err
		}
	}
	return nil
}
