package history

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger/event"
)

// Room is the bytes that each kind of thing takes in the state folder.
type Room struct {
	Entries   int64 `json:"entries"`
	Artifacts int64 `json:"artifacts" doc:"Pictures, recordings and what was read"`
	Downloads int64 `json:"downloads"`
	Staged    int64 `json:"staged" doc:"Staged changes, and the copies for undo"`
	Homes     int64 `json:"homes"`
	Plugins   int64 `json:"plugins"`
}

func (s *Service) room(ctx context.Context, _ api.Person, _ *api.None) (r Room, err error) {
	r.Entries, r.Artifacts = s.ledger.Room()
	for name, total := range map[string]*int64{"runs": &r.Downloads, "staged": &r.Staged, "homes": &r.Homes, "plugins": &r.Plugins} {
		err = filepath.WalkDir(filepath.Join(s.state, name), func(_ string, d fs.DirEntry, err error) error {
			if err == nil && d.Type().IsRegular() { // what cannot be seen is not counted
				if info, err := d.Info(); err == nil {
					*total += info.Size()
				}
			}
			return ctx.Err()
		})
	}
	return r, err
}

// keepExpiring removes old downloads, now and every hour until ctx ends.
func (s *Service) keepExpiring(ctx context.Context) {
	for tick := time.Tick(time.Hour); ; {
		if r, err := s.retention(ctx, api.Person{}, nil); err == nil {
			s.expireDownloads(r)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// expireDownloads removes those of each ended run whose last is older than artifacts may be.
func (s *Service) expireDownloads(r event.Retention) {
	runs, _ := os.ReadDir(filepath.Join(s.state, "runs")) // with none, nothing was downloaded
	for _, run := range runs {
		dir := filepath.Join(s.state, "runs", run.Name(), "downloads")
		info, err := os.Stat(dir)
		if _, live := s.gate.Run(run.Name()); err != nil || live || time.Since(info.ModTime()) <= limits(r).Age {
			continue
		}
		if err := os.RemoveAll(dir); err != nil {
			slog.Error("expire downloads", "error", err)
		}
		_ = os.Remove(filepath.Dir(dir)) // if it holds nothing else
	}
}
