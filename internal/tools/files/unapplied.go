package files

import (
	"context"
	"os"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
)

// unapplied counts the staged changes of each ended run that has any.
func (s *Service) unapplied(ctx context.Context, who api.Person, _ *api.None) (map[string]int, error) {
	counts := map[string]int{}
	folders, _ := os.ReadDir(s.stageDir("")) // with none, nothing was ever staged
	for _, folder := range folders {
		id := folder.Name()
		if info, err := s.Gate.Info(ctx, id); err == nil && info.Status != gate.Running && who.Sees(info.Person) {
			if n := s.countStaged(id); n > 0 {
				counts[id] = n
			}
		}
	}
	return counts, nil
}

// countStaged remembers its count, which only [Service.alter] changes.
func (s *Service) countStaged(id string) (n int) {
	s.applying.Lock()
	defer s.applying.Unlock()
	if known, ok := s.counted[id]; ok {
		return known
	}
	st, done, err := s.stage(id)
	if err != nil {
		return 0
	}
	defer done()
	changes, err := st.Glance()
	for _, c := range changes {
		if !c.IsFolder() {
			n++
		}
	}
	if err == nil {
		s.counted[id] = n
	}
	return n
}
