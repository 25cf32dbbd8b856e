package settings_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

const owner = gate.Owner

// world is the service on a real gate, store and ledger.
type world struct {
	*settings.Service
	t      *testing.T
	gate   *gate.Gate
	store  *store.Store
	ledger *ledger.Ledger
	ahead  time.Duration
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	dir := t.TempDir()
	w := &world{t: t}
	var err error
	w.store, err = store.Open(filepath.Join(dir, "state.db"))
	must(t, err)
	w.ledger, err = ledger.Open(filepath.Join(dir, "ledger"), nil)
	must(t, err)
	t.Cleanup(func() {
		if _, err := w.ledger.Verify(context.Background(), gate.Replay()); err != nil {
			t.Error(err)
		}
		_, _ = w.ledger.Close(), w.store.Close()
	})
	w.restart()
	return w
}

func (w *world) restart() {
	var err error
	now := func() time.Time { return time.Now().Add(w.ahead) }
	w.gate, err = gate.New(w.t.Context(), gate.Config{Store: w.store, Ledger: w.ledger, Now: now})
	must(w.t, err)
	redact := strings.NewReplacer("hunter2", "[secret]").Replace
	w.Service, err = settings.New(w.t.Context(), settings.Config{Store: w.store, Ledger: w.ledger, Gate: w.gate, Now: now, Redact: redact})
	must(w.t, err)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// op takes its arguments as name, value, name, value.
func op(name string, args ...any) event.Op {
	o := event.Op{Name: name, Args: map[string]any{}}
	for i := 0; i < len(args); i += 2 {
		o.Args[args[i].(string)] = args[i+1]
	}
	return o
}

func list(items ...string) []string { return items }

// fails returns a check that a call was refused for a reason.
func (w *world) fails(reason string) func(any, error) {
	return func(_ any, err error) {
		w.t.Helper()
		if tool.Reason(err) != reason {
			w.t.Fatalf("got %v, want %s", err, reason)
		}
	}
}

func (w *world) do(person string, ops ...event.Op) settings.Receipt {
	w.t.Helper()
	receipt, err := w.Do(w.t.Context(), person, ops...)
	must(w.t, err)
	return receipt
}

func (w *world) begin(spec gate.Spec) *gate.Run {
	w.t.Helper()
	r, err := w.gate.Begin(w.t.Context(), spec)
	must(w.t, err)
	return r
}

func (w *world) propose(r *gate.Run, ops ...event.Op) event.Proposal {
	w.t.Helper()
	p, err := w.Propose(w.t.Context(), r.Info(), "to save time", ops...)
	must(w.t, err)
	return p
}

func (w *world) invite(by, name, role string) (code string) {
	w.t.Helper()
	return w.do(by, op("people.invite", "name", name, "role", role)).Values[0].(settings.Invitation).Code
}

func (w *world) join(name, role string) (credential string) {
	w.t.Helper()
	_, credential, err := w.Redeem(w.t.Context(), w.invite(owner, name, role))
	must(w.t, err)
	return credential
}

func (w *world) grants() int {
	grants, err := w.gate.Grants(w.t.Context())
	must(w.t, err)
	return len(grants)
}
