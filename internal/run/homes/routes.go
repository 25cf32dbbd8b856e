package homes

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

type named struct {
	Name string `path:"name"`
}

// Routes registers the person's operations on saved homes.
func (s *Service) Routes(server *api.Server) {
	api.Handle(server, api.Op{Method: http.MethodGet, Path: "/api/homes", ID: "list-homes", Summary: "List saved homes", Who: api.Anyone}, s.list)
	api.Handle(server, api.Op{Method: http.MethodDelete, Path: "/api/homes/{name}", ID: "delete-home", Summary: "Delete a saved home, with its marks", Who: api.Anyone}, s.delete)
}

func (s *Service) list(ctx context.Context, who api.Person, _ *api.None) ([]Home, error) {
	all, err := s.rows.List(ctx, "")
	all = slices.DeleteFunc(all, func(h Home) bool { return !who.Sees(h.Person) })
	for i, h := range all {
		all[i] = s.current(ctx, h)
		_ = s.walk(h.Name, func(_ *os.Root, _ string, d fs.DirEntry) { // what cannot be read is not counted
			if info, err := d.Info(); err == nil && info.Mode().IsRegular() {
				all[i].Bytes += info.Size()
			}
		})
	}
	return all, err
}

func (s *Service) delete(ctx context.Context, who api.Person, in *named) (none api.None, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, exists, err := s.find(ctx, in.Name, "")
	if err != nil {
		return none, err
	}
	if !exists || !who.Sees(h.Person) {
		return none, tool.Fail("no_such_home", "There is no saved home %q. `belay home list` shows them.", in.Name)
	}
	if h = s.current(ctx, h); len(h.Runs) > 0 {
		return none, tool.Fail("home_in_use", "A run has the home %s. End it first, with `belay stop %s`.", h.Name, h.Runs[0])
	}
	err = s.walk(h.Name, func(root *os.Root, path string, d fs.DirEntry) {
		if d.IsDir() {
			_ = root.Chmod(path, 0o700) // Go's module cache is read-only
		}
	})
	if err == nil { // the files go before their marks do
		err = os.RemoveAll(filepath.Join(s.Dir, h.Name))
	}
	if err == nil {
		_, err = s.Ledger.Record(ctx, ledger.Event{Actor: who.Actor()}, event.HomeDelete{Name: h.Name})
	}
	if err != nil {
		return none, err
	}
	return none, s.rows.Delete(ctx, h.Name)
}
