package files

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/internal/tools/files/internal/stage"
	"github.com/belay-host/belay/policy"
)

// origin says that a file was written by a run that had read outside content, and
// so may carry a stranger's words. It is stored by path, and outlasts edits.
type origin struct {
	Path string `json:"path"`
	Run  string `json:"run"`
}

func (o origin) source() string { return o.Path + " (written by " + o.Run + ")" }

// noteOrigins is called before a run's changes are written.
func (s *Service) noteOrigins(ctx context.Context, id string, changes []stage.Change) error {
	info, err := s.Gate.Info(ctx, id)
	if err != nil || !slices.Contains(info.Marks, policy.Outside) {
		return err
	}
	rows := map[string]*origin{}
	for _, c := range changes {
		if c.After.Type == stage.File {
			rows[c.Path] = &origin{c.Path, id}
		}
	}
	return s.origins.Change(ctx, rows)
}

func (s *Service) originsIn(ctx context.Context, path string) ([]origin, error) {
	found, err := s.origins.List(ctx, path)
	return slices.DeleteFunc(found, func(o origin) bool { return !scope.Within(o.Path, path) }), err
}

// mark is called before anything in path is returned. reveals reports whether a
// file there is among what is.
func (w *workspace) mark(ctx context.Context, path string, reveals func(file string) bool) error {
	if inDownloads(path) {
		return w.run.Gate.Mark(ctx, policy.Outside, downloadsPath)
	}
	if err := w.run.Gate.Mark(ctx, policy.Private, path); err != nil {
		return err
	}
	origins, err := w.service.originsIn(ctx, path)
	if i := slices.IndexFunc(origins, func(o origin) bool { return reveals(o.Path) }); i >= 0 {
		return w.run.Gate.Mark(ctx, policy.Outside, origins[i].source())
	}
	return err
}

// markFolder marks the run for all that a sandbox could read in path.
func (w *workspace) markFolder(ctx context.Context, path string) error {
	return w.mark(ctx, path, func(file string) bool {
		_, err := os.Lstat(file)
		return err == nil || strings.ContainsRune(file, '\ufffd') // a name that JSON could not hold
	})
}
