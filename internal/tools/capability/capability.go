// Package capability is the upper half of the ladder: the `capabilities` and
// `call` tools, over connectors and plugins.
//
// An agent names what it wants done, never how. The service orders that
// capability's routes by rung and by the project's [Preference], passes over
// those that are missing, not granted or unhealthy, and climbs the rest. A
// plugin's tool is a capability with one route.
//
// A write is approved once, as the capability and its target, and that approval
// covers only the requests that the running route declares. It moves to the
// next rung only if nothing was sent. What a readback needs is journalled
// before the first byte leaves, so a write that is cut off is settled by
// looking, and never by sending it again.
package capability

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/internal/tools/health"
	"github.com/belay-host/belay/internal/tools/plugin"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/tool"
)

// Config is what a [Service] works with.
type Config struct {
	Store    *store.Store
	Ledger   *ledger.Ledger
	Gate     *gate.Gate
	Runs     *run.Manager
	Launcher *sandboxes.Launcher
	Plugins  *plugin.Service
	Secrets  *secrets.Service
	Proxy    *proxy.Proxy
}

// Service chooses and runs routes.
type Service struct {
	cfg         Config
	life        context.Context // ends when the host is told to quit
	connectors  *registry
	preferences *store.Table[Preference]
	journal     *journal
	health      health.Board
	memories    run.Slot[*memory]
	unsettled   []entry // left by the last host
}

// memory is what the service keeps about one run.
type memory struct {
	mu     sync.Mutex // guards the fields below
	hinted map[string]bool
	setUp  map[string]bool // the tasks' setups that have been done
	long   longAnswer
	told   string // the journal key of the last write that the agent was told of
}

// New returns the service, having settled what it can of the writes that the
// last host left unfinished; [Service.Resume] reads the rest back. Work in the
// background ends with ctx.
func New(ctx context.Context, cfg Config) (*Service, error) {
	s := &Service{
		cfg: cfg, life: ctx, preferences: store.NewTable[Preference](cfg.Store, "ladder"),
		journal: &journal{rows: store.NewTable[entry](cfg.Store, "calls"), boot: rand.Text(), busy: map[string]chan struct{}{}},
	}
	var err error
	if s.connectors, err = loadRegistry(ctx, cfg.Store); err != nil {
		return nil, err
	}
	cfg.Runs.Handle("capabilities", s.search)
	cfg.Runs.Handle("call", s.call)
	return s, s.recover(ctx)
}

func (s *Service) memory(r *run.Run) *memory {
	m, _ := s.memories.Get(r, func() (*memory, error) { // it cannot fail
		m := &memory{hinted: map[string]bool{}, setUp: map[string]bool{}}
		r.OnEnd(func() { s.heard(context.WithoutCancel(s.life), m, "") })
		return m, nil
	})
	return m
}

func (s *Service) call(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var in struct {
		Capability string
		Args       map[string]any
		Page       int
		Again      bool
	}
	if err := st.Bind(&in); err != nil {
		return tool.Reply{}, err
	}
	m := s.memory(st.Run)
	if in.Page > 1 {
		return m.page(in.Capability, in.Page)
	}
	j, err := s.newJob(ctx, st, in.Capability, in.Args)
	if err != nil {
		return tool.Reply{}, err
	}
	j.known(m)
	st.Run.Show(func(l *run.Live) { l.Target = j.String() })
	if err := j.askForAccess(ctx); err != nil {
		return tool.Reply{}, err
	}
	var reply tool.Reply
	if j.Writes() {
		reply, err = j.write(ctx, in.Again)
	} else {
		reply, err = j.read(ctx)
	}
	if reply.Body != "" || reply.Image != nil {
		if err := j.mark(ctx); err != nil {
			return tool.Reply{Outcome: reply.Outcome, Rung: reply.Rung, Reason: reply.Reason, Summary: j.String() + ": its answer is withheld: " + err.Error()}, nil
		}
	}
	return m.firstPage(in.Capability, reply), err
}
