// Package gate decides and records in one place. Both the ladder and the proxy
// put every action to it, and what it could not record it refuses.
//
// A [Run] holds marks and is covered by grants. [Run.Authorize] gathers those,
// has package policy decide, and journals the decision. When the answer is to
// ask, it opens an [Approval] and blocks until the person answers; then it
// decides again. An external write also leaves a durable intent, which its
// [Permit] settles, so that a write of unknown fate is never sent twice.
//
// The gate is the only writer of its tables, and keeps the grants in memory as
// they are on disk: each decision sees every change made before it. One mutex
// orders all decisions and changes, so the journal's order is the true one.
package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

// Names that stand in when a run names no person or project.
const (
	Owner          = "owner"
	DefaultProject = "default"
)

// DefaultExpiry is how long an approval waits for its answer.
const DefaultExpiry = 15 * time.Minute

// Config is what a [Gate] works with.
type Config struct {
	Store  *store.Store
	Ledger *ledger.Ledger
	Redact func(string) string // nil: only payment cards are masked
	Now    func() time.Time    // nil: the wall clock
	Expiry time.Duration       // of approvals; zero: DefaultExpiry
}

// Gate is the authority of one host.
type Gate struct {
	config    Config
	runs      *store.Table[Info]
	grantRows *store.Table[policy.Grant]
	approvals *store.Table[Approval]
	writeRows *store.Table[Write]
	usageRows *store.Table[usage]

	// mu guards the fields below and those of every Run. It is held while
	// appending to the ledger, so a ledger subscriber must not call the gate.
	mu          sync.Mutex
	live        map[string]*Run
	unrecorded  map[string]*Run // ended, which the next host will record
	grants      []policy.Grant
	pending     map[string]*hold
	writes      map[string]*Write // in flight or of unknown fate
	usage       map[string]*usage // by the id of a limit
	admit       []func(context.Context, *Spec) error
	subscribers map[*func(Notice)]bool
	notices     []Notice // to deliver when mu is released
	delivering  bool
	settled     chan struct{} // closed and replaced when a write is settled
}

// New opens the gate, and closes what a host that died left open: its runs
// end, its approvals go stale, and its writes in flight become unknown.
func New(ctx context.Context, config Config) (*Gate, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	// Without its monotonic reading, which stands still while a laptop sleeps.
	clock, redact := config.Now, config.Redact
	config.Now = func() time.Time { return clock().Round(0) }
	config.Redact = MaskCards
	if redact != nil {
		config.Redact = func(text string) string { return MaskCards(redact(text)) }
	}
	if config.Expiry == 0 {
		config.Expiry = DefaultExpiry
	}
	g := &Gate{
		config:      config,
		runs:        store.NewTable[Info](config.Store, "runs"),
		grantRows:   store.NewTable[policy.Grant](config.Store, "grants"),
		approvals:   store.NewTable[Approval](config.Store, "approvals"),
		writeRows:   store.NewTable[Write](config.Store, "writes"),
		usageRows:   store.NewTable[usage](config.Store, "usage"),
		settled:     make(chan struct{}),
		live:        map[string]*Run{},
		unrecorded:  map[string]*Run{},
		pending:     map[string]*hold{},
		writes:      map[string]*Write{},
		usage:       map[string]*usage{},
		subscribers: map[*func(Notice)]bool{},
	}
	if err := g.recover(ctx); err != nil {
		return nil, fmt.Errorf("recover the gate: %w", err)
	}
	return g, nil
}

func (g *Gate) record(ctx context.Context, e ledger.Event, data event.Data) (int64, error) {
	seq, err := g.config.Ledger.Record(ctx, e, data)
	if err != nil {
		return 0, fmt.Errorf("record %s: %w", event.Kind(data), err)
	}
	return seq, nil
}

// NewID returns a unique id that sorts by time, such as apr_01j….
func NewID(prefix string) string { return prefix + "_" + strings.ToLower(ulid.Make().String()) }

// Actor returns the ledger's name for a person.
func Actor(person string) string { return "person:" + person }

func mustJSON(v any) []byte {
	data, _ := json.Marshal(v) // only ever given this package's plain structs
	return data
}
