package gate

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// roster is the runs, live and ended.
type roster struct {
	rows *store.Table[event.Run]

	mu       sync.Mutex // guards the fields below
	live     map[string]*Run
	unstored map[string]*Run // ended, which the next host will record
	admit    []func(context.Context, *Spec) error
}

// Run returns a live run.
func (t *roster) Run(id string) (*Run, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, ok := t.live[id]
	return r, ok
}

// ahead returns a run whose stored row may be behind it, or nil.
func (t *roster) ahead(id string) *Run {
	t.mu.Lock()
	defer t.mu.Unlock()
	return cmp.Or(t.live[id], t.unstored[id])
}

// Info returns the state of a run, live or ended.
func (t *roster) Info(ctx context.Context, id string) (event.Run, error) {
	if r := t.ahead(id); r != nil {
		return r.Info(), nil
	}
	info, ok, err := t.rows.Get(ctx, id)
	if err == nil && !ok {
		err = tool.Fail("no_such_run", "There is no run %q. `belay runs` lists them.", id)
	}
	return info, err
}

// Runs returns every run, newest first.
func (t *roster) Runs(ctx context.Context) ([]event.Run, error) {
	all, err := t.rows.List(ctx, "")
	for i := range all {
		if r := t.ahead(all[i].ID); r != nil {
			all[i] = r.Info()
		}
	}
	slices.Reverse(all)
	return all, err
}

// OnBegin adds a check that every run must pass, such as that its person is
// still a member. It is given the spec with its defaults filled in.
func (t *roster) OnBegin(admit func(context.Context, *Spec) error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.admit = append(t.admit, admit)
}

func (t *roster) checkAdmission(ctx context.Context, spec *Spec) error {
	t.mu.Lock()
	checks := t.admit
	t.mu.Unlock()
	for _, admit := range checks {
		if err := admit(ctx, spec); err != nil {
			return err
		}
	}
	return nil
}
