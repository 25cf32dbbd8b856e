// Package homes keeps home folders from one run to the next, for caches and settings.
//
// A saved home is in the state folder, and is the home of a run's shell, apps and
// wrapped agent. What they write there is not staged: it is never run outside a
// sandbox. It can hold anything that they read, so a home has the marks of every
// run that has had it, and gives them to every run that gets it.
package homes

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// Home is one saved home.
type Home struct {
	Name   string        `json:"name"`
	Person string        `json:"person"`
	Marks  []policy.Mark `json:"marks" doc:"Of the runs that have had it"`
	Used   time.Time     `json:"used_at"`
	Bytes  int64         `json:"bytes"`
	Runs   []string      `json:"runs" doc:"Those that have it now"`
}

// Config is what a [Service] works with.
type Config struct {
	Dir    string
	Store  *store.Store
	Gate   *gate.Gate
	Ledger *ledger.Ledger
}

// Service holds the saved homes.
type Service struct {
	Config
	mu   sync.Mutex // guards changes to rows, and is never held while a run is marked
	rows *store.Table[Home]
}

// New returns the service, which from then on checks each run's home as it begins.
func New(c Config) *Service {
	s := &Service{Config: c, rows: store.NewTable[Home](c.Store, "homes")}
	c.Gate.OnBegin(func(ctx context.Context, spec *gate.Spec) error {
		if spec.Access.Home == "" {
			return nil
		}
		_, _, err := s.find(ctx, spec.Access.Home, spec.Person)
		return err
	})
	c.Gate.Subscribe(func(n gate.Notice) {
		if r, live := c.Gate.Run(n.Run); live && n.Marks && r.Info().Access.Home != "" {
			if err := s.share(context.Background(), r.Info().Access.Home, nil); err != nil {
				slog.Error("pass on a saved home's marks", "run", n.Run, "error", err)
			}
		}
	})
	return s
}

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN\pM ._-]{0,47}$`) })

// find returns a person's home as it is stored, or a new one.
func (s *Service) find(ctx context.Context, name, person string) (h Home, exists bool, err error) {
	if !validName().MatchString(name) {
		return h, false, tool.Fail("bad_home", "%.80q is no name for a saved home. Belay keeps the folder itself: give up to 48 letters, digits, spaces, dots, dashes and underscores.", name)
	}
	if h, exists, err = s.rows.Get(ctx, name); !exists {
		h = Home{Name: name, Person: person}
	} else if person != "" && h.Person != person {
		err = tool.Deny("not_yours", "Another person has a saved home named %q. Choose another name.", name)
	}
	return h, exists, err
}

// Furnish gives a sandbox its run's saved home, if the run has one.
func (s *Service) Furnish(ctx context.Context, r *run.Run, spec *sandbox.Spec) error {
	name := r.Info().Access.Home
	if name == "" {
		return nil
	}
	if err := s.share(ctx, name, r.Gate); err != nil {
		return err
	}
	spec.Home = filepath.Join(s.Dir, name)
	return os.MkdirAll(spec.Home, 0o700)
}

// share gives a home and all the runs that have it each other's marks. joining,
// if not nil, is about to have it.
func (s *Service) share(ctx context.Context, name string, joining *gate.Run) error {
	h, err := s.update(ctx, name, joining)
	if err != nil {
		return err
	}
	for _, id := range h.Runs {
		r, live := s.Gate.Run(id)
		for _, mark := range h.Marks {
			if !live || slices.Contains(r.Info().Marks, mark) && !privateToOneSite(r.Info(), mark) {
				continue
			}
			if err := r.Mark(ctx, mark, "the saved home "+name); err != nil && r == joining {
				return err
			} else if err != nil { // its policy forbids what it can now read
				_ = r.End(ctx, "host", gate.Stopped)
			}
		}
	}
	return nil
}

// privateToOneSite reports whether a run's private data could still go back to
// where it came from unasked, which that in a home cannot.
func privateToOneSite(info event.Run, mark policy.Mark) bool {
	return mark == policy.Private && !slices.ContainsFunc(info.Causes, func(c event.Cause) bool { return c.Mark == mark && c.Site == "" })
}

func (s *Service) update(ctx context.Context, name string, joining *gate.Run) (Home, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	person := ""
	if joining != nil {
		person = joining.Info().Person
	}
	h, exists, err := s.find(ctx, name, person)
	if err != nil || !exists && joining == nil {
		return h, err
	}
	before := h
	if joining != nil && !slices.Contains(h.Runs, joining.ID()) {
		h.Runs, h.Used = append(h.Runs, joining.ID()), time.Now()
	}
	if h = s.current(ctx, h); slices.Equal(h.Runs, before.Runs) && slices.Equal(h.Marks, before.Marks) {
		return h, nil
	}
	return h, s.rows.Put(ctx, name, h)
}

// current adds the marks of a home's runs, which the gate has stored even if the
// host then died, and drops the runs that have ended.
func (s *Service) current(ctx context.Context, h Home) Home {
	runs, marks := []string{}, append([]policy.Mark{}, h.Marks...)
	for _, id := range h.Runs {
		if _, live := s.Gate.Run(id); live {
			runs = append(runs, id)
		}
		info, err := s.Gate.Info(ctx, id)
		if err != nil {
			marks = append(marks, policy.Outside, policy.Private) // what it read is no longer known
		}
		for _, c := range info.Causes {
			marks = append(marks, c.Mark)
		}
	}
	slices.Sort(marks)
	h.Runs, h.Marks = runs, slices.Compact(marks)
	return h
}

// walk visits all that is in a home. A sandbox wrote it, so no link leads out.
func (s *Service) walk(name string, visit func(root *os.Root, path string, d fs.DirEntry)) error {
	root, err := os.OpenRoot(filepath.Join(s.Dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(path string, d fs.DirEntry, _ error) error {
		if d != nil {
			visit(root, path, d)
		}
		return nil
	})
}
