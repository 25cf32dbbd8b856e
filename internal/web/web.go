// Package web gives each run a browser of its own.
//
// Starting Chromium takes about a second, so one is kept warm. It has no way
// out until a run takes it, no run has ever used it, and it is given back when
// none has come for a while. A browser starts empty, unless the run was granted
// a profile: cookies and storage of named domains, kept encrypted.
package web

import (
	"context"
	"errors"
	"sync"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/launch"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/screen"
)

// Surface is the browser's name in the ledger and at the proxy.
const Surface = "browser"

// Config is what the service is built from.
type Config struct {
	Runs     *run.Manager
	Launcher *launch.Launcher
	KeyHash  string // of the proxy's CA
}

// Service starts browsers.
type Service struct {
	Config
	pool *pool

	mu       sync.Mutex // guards browsers
	browsers map[*run.Run]*browser.Browser
}

// instance is a browser in its sandbox.
type instance struct {
	*browser.Browser
	box *sandbox.Box
}

// New returns a service that lasts until Close.
func New(ctx context.Context, c Config) *Service {
	s := &Service{Config: c, browsers: map[*run.Run]*browser.Browser{}}
	s.pool = newPool(ctx, s.start)
	return s
}

// Close gives back the warm browser.
func (s *Service) Close() { s.pool.close() }

func (s *Service) start(ctx context.Context) (instance, error) {
	spec, err := browser.Spec()
	if err != nil {
		return instance{}, err
	}
	box, err := s.Launcher.Create(ctx, spec)
	if err != nil {
		return instance{}, err
	}
	b, err := browser.Start(ctx, box, browser.Options{KeyHash: s.KeyHash})
	if err != nil {
		_ = box.Close() // the failure to start is what matters
	}
	return instance{b, box}, err
}

// Browser returns a browser that no run has used, bound to this one.
func (s *Service) Browser(ctx context.Context, r *run.Run, refs *screen.Refs) (screen.Surface, error) {
	if err := s.Launcher.Admit(ctx, r); err != nil {
		return nil, err
	}
	in, err := s.pool.take(ctx)
	if err != nil {
		return nil, err
	}
	r.OnEnd(func() {
		s.mu.Lock()
		delete(s.browsers, r)
		s.mu.Unlock()
		s.pool.refill(afterRun)
	})
	s.Launcher.Bind(r, Surface, in.box)
	in.UseRefs(refs)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := r.Context().Err(); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	s.browsers[r] = in.Browser
	return in.Browser, nil
}

// Foresee starts a browser for a new run that was granted sites, while its
// agent is still making up its mind.
func (s *Service) Foresee(u run.Update) {
	if u.Live != (run.Live{}) {
		return
	}
	go func() {
		if r, live := s.Runs.Get(u.Run); live && len(r.Info().Access.Sites) > 0 && len(s.Launcher.Boxes(r)) == 0 {
			s.pool.refill(0)
		}
	}()
}
