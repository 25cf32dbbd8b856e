package gate

import (
	"cmp"
	"context"
	"iter"
	"maps"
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

// Runs yields the runs that began before the one named, or with "" all, newest first.
func (t *roster) Runs(ctx context.Context, before string) iter.Seq2[event.Run, error] {
	const page = 64
	return func(yield func(event.Run, error) bool) {
		for before := cmp.Or(before, "\xff"); ; {
			infos, err := t.current(t.rows.Before(ctx, before, page))
			if err != nil {
				yield(event.Run{}, err)
				return
			}
			for _, info := range infos {
				if before = info.ID; !yield(info, nil) {
					return
				}
			}
			if len(infos) < page {
				return
			}
		}
	}
}

// LiveRuns returns the runs that have not ended, newest first.
func (t *roster) LiveRuns() (infos []event.Run) {
	t.mu.Lock()
	live := slices.Collect(maps.Values(t.live))
	t.mu.Unlock()
	for _, r := range live {
		infos = append(infos, r.Info())
	}
	slices.SortFunc(infos, func(a, b event.Run) int { return cmp.Compare(b.ID, a.ID) })
	return infos
}

// current brings stored rows up to date.
func (t *roster) current(rows []event.Run, err error) ([]event.Run, error) {
	for i := range rows {
		if r := t.ahead(rows[i].ID); r != nil {
			rows[i] = r.Info()
		}
	}
	return rows, err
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
