// Package browsers gives each run a browser of its own.
//
// Starting Chromium takes about a second, so one is kept warm. It has no way
// out until a run takes it, no run has ever used it, and it is given back when
// none has come for a while. A browser starts empty, unless the run was granted
// a profile: cookies and storage of named domains, kept encrypted.
package browsers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/settings/profile"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Config is what the service is built from.
type Config struct {
	Runs     *run.Manager
	Launcher *sandboxes.Launcher
	Profiles *profile.Store
	Ledger   *ledger.Ledger
	KeyHash  string // of the proxy's CA
	Causes   func(r *gate.Run, surface tool.Surface) *cause.Record
}

// Service starts browsers.
type Service struct {
	Config
	life    context.Context
	keepers sync.Map // of *keeper

	mu       sync.Mutex // guards the rest
	pools    map[*sandbox.Runtime]*pool
	browsers map[*run.Run]instance
}

// instance is a browser in its sandbox.
type instance struct {
	*browser.Browser
	box     *sandbox.Box
	profile string // the one that it was given, if any
}

// New returns a service that lasts until Close.
func New(ctx context.Context, c Config) *Service {
	return &Service{Config: c, life: ctx, pools: map[*sandbox.Runtime]*pool{}, browsers: map[*run.Run]instance{}}
}

// Close gives back the warm browsers.
func (s *Service) Close() {
	s.mu.Lock()
	pools := slices.Collect(maps.Values(s.pools))
	s.mu.Unlock()
	for _, p := range pools {
		p.close()
	}
}

// poolOf returns the pool on a run's engine.
func (s *Service) poolOf(r *run.Run) (*pool, error) {
	rt, err := s.Launcher.RuntimeOf(r)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pools[rt] == nil {
		s.pools[rt] = newPool(s.life, func(ctx context.Context) (instance, error) { return s.start(ctx, rt) }, s.busy)
	}
	return s.pools[rt], nil
}

func (s *Service) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, in := range s.browsers {
		if !in.Resting(pause) {
			return true
		}
	}
	return false
}

func (s *Service) start(ctx context.Context, rt *sandbox.Runtime) (instance, error) {
	program, err := browser.Program.Ask(ctx, rt, struct{}{})
	if err != nil {
		return instance{}, err
	}
	spec, err := browser.Spec(program)
	if err != nil {
		return instance{}, err
	}
	box, err := s.Launcher.Create(ctx, rt, spec)
	if err != nil {
		return instance{}, err
	}
	b, err := browser.Start(ctx, box, browser.Options{Program: program, KeyHash: s.KeyHash})
	if err != nil {
		_ = box.Close() // the failure to start is what matters
	}
	return instance{Browser: b, box: box}, err
}

// Browser returns the run's browser as a surface.
func (s *Service) Browser(ctx context.Context, r *run.Run, refs *screen.Refs) (screen.Surface, error) {
	b, err := s.Of(ctx, r)
	if err != nil {
		return nil, err
	}
	b.UseRefs(refs)
	return b, nil
}

// Of returns the run's browser. If it has none, or its last has ended, it gets
// one that no run has used.
func (s *Service) Of(ctx context.Context, r *run.Run) (*browser.Browser, error) {
	if in, live := s.live(r); live {
		return in.Browser, nil
	}
	if err := s.Launcher.Admit(ctx, r); err != nil {
		return nil, err
	}
	saved, state, err := s.login(ctx, r)
	if err != nil {
		return nil, err
	}
	warm, err := s.poolOf(r)
	if err != nil {
		return nil, err
	}
	in, err := warm.take(ctx)
	if err != nil {
		return nil, err
	}
	in.profile = saved.Name
	s.mu.Lock()
	s.browsers[r] = in
	s.mu.Unlock()
	r.OnEnd(func() {
		s.mu.Lock()
		delete(s.browsers, r)
		s.mu.Unlock()
		warm.refill(afterRun)
	})
	s.Causes(r.Gate, tool.BrowserSurface).Attach(in.Tracer())
	s.Launcher.Bind(r, tool.BrowserSurface, in.box)
	if err := s.load(ctx, r, in, saved, state); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in.Browser, nil
}

func (s *Service) live(r *run.Run) (instance, bool) {
	s.mu.Lock()
	in, ok := s.browsers[r]
	s.mu.Unlock()
	if !ok {
		return in, false
	}
	select {
	case <-in.Done():
	case <-in.box.Done():
	default:
		return in, true
	}
	return in, false
}

// Prewarm starts a browser for a new run that was granted sites, while its
// agent is still making up its mind.
func (s *Service) Prewarm(u run.Update) {
	if u.Live != (run.Live{}) {
		return
	}
	go func() {
		if r, live := s.Runs.Get(u.Run); live && len(r.Info().Access.Sites) > 0 && len(s.Launcher.Boxes(r)) == 0 {
			if warm, err := s.poolOf(r); err == nil {
				warm.refill(0)
			}
		}
	}()
}
