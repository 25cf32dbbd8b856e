// Package files is the first rung: the file tools, and the folders that
// sandboxes are given.
//
// A run never writes to the person's files. Each writable folder has one staged
// view, which the file tools, the shell and the apps share; the person reviews
// what collects there and applies or discards it, during the run or after it.
//
// Every call resolves its path to a real one, has that judged by name (package
// scope) and by the gate, and then opens exactly that path with no link followed
// (package nolink). What the host's process could open counts for nothing.
package files

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/run/toolchains"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/internal/tools/documents"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/internal/tools/files/internal/stage"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
)

// undoFor is how long the copies that an undo needs are kept.
const undoFor = 30 * 24 * time.Hour

// Config is what a [Service] works with.
type Config struct {
	Dirs     home.Dirs
	Store    *store.Store
	Ledger   *ledger.Ledger
	Gate     *gate.Gate
	Runs     *run.Manager
	Launcher *sandboxes.Launcher
	Redact   func(string) string
	// LendToGit has the proxy send value in place of placeholder, in git's requests to sites.
	LendToGit func(r *gate.Run, placeholder, value string, sites []string)
}

// Service holds the folders of live runs and the staged changes of all runs.
type Service struct {
	Config
	own        []string // Belay's folders, which no grant opens
	origins    *store.Table[origin]
	workspaces run.Slot[*workspace]
	toolchains run.Slot[toolchains.Set]
	runless    *workspace // for sandboxes that belong to no run

	documents documents.Cache

	scanning      sync.Mutex    // one scan of a toolchain at a time
	installations scope.Scanner // all runs share it: a toolchain is large, and seldom changes

	applying sync.Mutex     // one apply or undo at a time: two runs may share a file
	counted  map[string]int // under applying: the staged files of ended runs

	mu     sync.Mutex // guards stages
	stages map[string]*sharedStage
}

type sharedStage struct {
	*stage.Stage
	users int
}

// New rolls back any apply that a crash cut short, and registers the file tools.
func New(ctx context.Context, c Config) *Service {
	s := &Service{Config: c, installations: scope.Scanner{ReadOnly: true}, origins: store.NewTable[origin](c.Store, "file_origins"), counted: map[string]int{}, stages: map[string]*sharedStage{}}
	for _, dir := range []string{c.Dirs.State, c.Dirs.Config, filepath.Dir(c.Dirs.Runtime)} {
		if real, err := hostpath.Real(dir); err == nil && !slices.Contains(s.own, real) {
			s.own = append(s.own, real)
		}
	}
	s.runless = newWorkspace(s, nil, nil)
	entries, _ := os.ReadDir(s.stageDir(""))
	for _, entry := range entries {
		if err := s.recover(ctx, entry.Name()); err != nil {
			slog.Error("recover staged changes", "run", entry.Name(), "error", err)
		}
	}
	c.Runs.Handle("file_list", s.list)
	c.Runs.Handle("file_read", s.read)
	c.Runs.Handle("file_write", s.write)
	c.Runs.Handle("file_edit", s.edit)
	c.Gate.Subscribe(func(n gate.Notice) {
		if !n.Grants {
			return
		}
		for _, r := range c.Runs.All() {
			if w, ok := s.workspaces.Peek(r); ok && (n.Run == "" || n.Run == r.ID()) {
				w.follow()
			}
		}
	})
	return s
}

func (s *Service) stageDir(id string) string { return filepath.Join(s.Dirs.State, "staged", id) }

func (s *Service) recover(ctx context.Context, id string) error {
	entries, _ := os.ReadDir(s.stageDir(id))
	wasMounted := slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".work" })
	if expired := stage.Expire(s.stageDir(id), time.Now().Add(-undoFor)); !expired && !wasMounted && !stage.Unfinished(s.stageDir(id)) {
		return nil
	}
	st, done, err := s.stage(id)
	if err != nil {
		return err
	}
	defer done()
	found, err := st.Recover()
	if err != nil {
		return err
	}
	if found {
		err = s.record(ctx, id, "host", event.FilesUndo{Summary: "Rolled back an apply or undo that a crash cut short."})
	}
	return errors.Join(err, st.Tidy())
}

// stage returns a run's stage. All who use it at once get the same one.
func (s *Service) stage(id string) (_ *stage.Stage, done func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shared := s.stages[id]
	if shared == nil {
		st, err := stage.Open(s.stageDir(id), s.own)
		if err != nil {
			return nil, nil, fmt.Errorf("open the staged changes: %w", err)
		}
		shared = &sharedStage{Stage: st}
		s.stages[id] = shared
	}
	shared.users++
	return shared.Stage, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if shared.users--; shared.users == 0 {
			delete(s.stages, id)
		}
	}, nil
}

func (s *Service) record(ctx context.Context, id, actor string, data event.Data) error {
	info, err := s.Gate.Info(ctx, id)
	if err == nil {
		_, err = s.Ledger.Record(ctx, ledger.Event{Run: id, Project: info.Project, Actor: actor}, data)
	}
	if err != nil {
		return fmt.Errorf("record %s: %w", event.Kind(data), err)
	}
	return s.Ledger.Sync(ctx)
}
