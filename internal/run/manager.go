// Package run owns the live runs, and carries each call from an agent's door to
// its handler.
//
// A run has one turn, so its calls act one at a time. A [Handler] is plain
// blocking code. When the person keeps it waiting for longer than the run's
// wait, the caller is answered `pending`, the turn is given up, and the handler
// stays where it is; `wait` on that approval later collects its reply. So an
// approved action runs once, from the point at which it asked.
package run

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/tool"
)

// Handler does one tool's work. An error becomes the reply that names it.
type Handler func(ctx context.Context, s *Step) (tool.Reply, error)

// Config is what a [Manager] works with.
type Config struct {
	Dirs   home.Dirs
	Gate   *gate.Gate
	Ledger *ledger.Ledger
	Redact func(string) string
}

// Manager holds the live runs.
type Manager struct {
	// Serves, if set, reports whether an address is that of one of the run's own servers.
	Serves func(ctx context.Context, r *Run, address string) (bool, error)

	cfg      Config
	handlers map[string]Handler // written only while the host is composed
	cleaning sync.WaitGroup

	mu       sync.Mutex // guards the fields below
	runs     map[string]*Run
	byToken  map[[sha256.Size]byte]*Run
	watchers map[*func(Update)]bool
}

// NewManager returns a manager that knows only `batch`.
func NewManager(cfg Config) *Manager {
	m := &Manager{
		cfg:      cfg,
		handlers: map[string]Handler{"batch": batch},
		runs:     map[string]*Run{},
		byToken:  map[[sha256.Size]byte]*Run{},
		watchers: map[*func(Update)]bool{},
	}
	cfg.Gate.Subscribe(m.notice)
	return m
}

// Handle sets the handler of a tool in the catalog.
func (m *Manager) Handle(name string, h Handler) { m.handlers[name] = h }

// Options describe a new run.
type Options struct {
	gate.Spec
	// Wait is how long a call waits for the person before it answers pending.
	Wait time.Duration
}

// Start begins a run.
func (m *Manager) Start(ctx context.Context, o Options) (*Run, error) {
	authority, err := m.cfg.Gate.Begin(ctx, o.Spec)
	if err != nil {
		return nil, err
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r := &Run{
		Gate: authority, Token: "bly_" + rand.Text(), DryRun: o.DryRun,
		Wait: o.Wait, m: m, project: authority.Info().Project, life: life, intake: newIntake(),
		calls: calls{turn: make(chan struct{}, 1), changed: make(chan struct{}), asked: map[string]*Step{}},
	}
	key := sha256.Sum256([]byte(r.Token))
	m.mu.Lock()
	m.runs[r.ID()], m.byToken[key] = r, r
	m.mu.Unlock()
	m.cleaning.Go(func() {
		<-r.Gate.Done()
		cancel()
		m.mu.Lock()
		delete(m.runs, r.ID())
		delete(m.byToken, key)
		m.mu.Unlock()
		r.teardown.run()
		m.publish(Update{Run: r.ID()})
	})
	m.publish(Update{Run: r.ID()})
	return r, nil
}

// Get returns a live run.
func (m *Manager) Get(id string) (*Run, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, ok := m.runs[id]
	return r, ok
}

// ByToken returns the live run that a token belongs to.
func (m *Manager) ByToken(token string) (*Run, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, ok := m.byToken[sha256.Sum256([]byte(token))]
	return r, ok
}

// All returns the live runs.
func (m *Manager) All() []*Run {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.runs))
}

// Dir returns the folder that a run, live or not, keeps its files in.
func (m *Manager) Dir(id string) string { return filepath.Join(m.cfg.Dirs.State, "runs", id) }

// Close ends every run and waits until each has cleaned up.
func (m *Manager) Close(ctx context.Context) {
	for _, r := range m.All() {
		r.Leave(ctx, "host")
	}
	m.cleaning.Wait()
}

func (m *Manager) notice(n gate.Notice) {
	if r, ok := m.Get(n.Run); ok {
		r.calls.notice(r.life, n)
	}
}
