package browsers

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/settings/profile"
	"github.com/belay-host/belay/ledger"
)

const (
	refreshEvery    = 3 * time.Second
	refreshPatience = 5 * time.Second
)

// keeper writes what a site changes in one browser back to its profile. Many sites
// replace a session as it is used, after which the stored one is worthless.
type keeper struct {
	*Service
	run   *run.Run
	in    instance
	info  profile.Info
	ended chan struct{} // closed after the last refresh

	mu       sync.Mutex    // guards the fields below
	recorded bool          // the ledger says that this run refreshed the profile
	last     browser.State // as far as it has been written back
}

// load gives a browser its profile, if it has one, and starts a keeper. Cookies
// are followed all along. Reading storage takes a tab, so that waits for the end.
func (s *Service) load(ctx context.Context, r *run.Run, in instance, info profile.Info, state browser.State) error {
	if err := in.Load(ctx, state); err != nil || info.Name == "" {
		return err
	}
	taken, err := in.Save(ctx, func(string) bool { return false }) // as the browser spells them
	if err != nil {
		return err
	}
	taken.Origins = state.Origins
	k := &keeper{Service: s, run: r, in: in, info: info, last: taken, ended: make(chan struct{})}
	s.keepers.Store(k, true)
	last := sync.OnceFunc(func() {
		k.refresh(false)
		k.refresh(true)
		s.keepers.Delete(k)
		close(k.ended)
	})
	in.BeforeClose(last)
	r.OnEnd(last)
	go func() {
		for {
			select {
			case <-in.Done():
				return
			case <-time.After(refreshEvery):
				k.refresh(false)
			}
		}
	}()
	return nil
}

// catchUp returns when a profile has what the browsers that use it were given so far.
func (s *Service) catchUp(ctx context.Context, name string) {
	for key := range s.keepers.Range {
		k, _ := key.(*keeper)
		if k.info.Name != name {
			continue
		}
		select {
		case <-k.run.Gate.Done():
			select {
			case <-k.ended:
			case <-ctx.Done():
			}
		default:
			k.refresh(false)
		}
	}
}

func (k *keeper) refresh(storage bool) {
	ctx, cancel := context.WithTimeout(context.Background(), refreshPatience)
	defer cancel()
	k.mu.Lock()
	defer k.mu.Unlock()
	// Nothing that a script of the agent's could have planted may reach later runs.
	scripted := k.run.Gate.Evaluated()
	storage = storage && !scripted
	now, err := k.in.Save(ctx, func(host string) bool { return storage && k.info.Domains.Cover(host) })
	if err != nil {
		return // the browser has ended or hangs, and the profile stays as it is
	}
	if !storage {
		now.Origins = k.last.Origins
	}
	if scripted {
		now.Cookies = slices.Concat(
			slices.DeleteFunc(now.Cookies, func(c browser.Cookie) bool { return !c.HTTPOnly }),
			slices.DeleteFunc(slices.Clone(k.last.Cookies), func(c browser.Cookie) bool { return c.HTTPOnly }))
	}
	info, changed, err := k.Profiles.Refresh(ctx, k.info, k.last, now)
	if err == nil {
		k.last = now
	}
	if changed && !k.recorded {
		k.recorded = true
		_, err = k.Ledger.Record(ctx, ledger.Event{Run: k.run.ID(), Project: k.run.Info().Project, Actor: "host"}, recorded(info))
	}
	if err != nil {
		slog.Warn("refresh a profile", "profile", k.info.Name, "error", err)
	}
}
