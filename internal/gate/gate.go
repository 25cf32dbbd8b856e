// Package gate decides and records in one place. Both the ladder and the proxy
// put every action to it, and what it could not record it refuses.
//
// A [Run] holds marks and is covered by grants. [Run.Authorize] gathers those,
// has package policy decide, and journals the decision. When the answer is to
// ask, it opens an [Approval] and blocks until the person answers; then it
// decides again. An external write also leaves a durable intent, which its
// [Permit] settles, so that a write of unknown fate is never sent twice.
//
// Each kind of state has a type and a lock of its own: the roster of runs, the
// grant book, the cards, the intents and the meter, and in each run its marks,
// links and covers. They share one journal. Whatever decides or changes anything
// first takes the journal's turn, so that the ledger's order is the true one.
// State is written with both the turn and its own lock, and read with either, so
// merely looking never waits for the disk.
package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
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
	*journal
	*roster
	*grantBook
	*cards
	*intents
	meter *meter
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
	j, db := &journal{config: config, subscribers: map[*func(Notice)]bool{}}, config.Store
	g := &Gate{
		journal:   j,
		roster:    &roster{rows: store.NewTable[event.Run](db, "runs"), live: map[string]*Run{}, unstored: map[string]*Run{}},
		grantBook: &grantBook{j: j, rows: store.NewTable[policy.Grant](db, "grants")},
		cards:     &cards{j: j, rows: store.NewTable[event.Approval](db, "approvals")},
		intents:   &intents{j: j, rows: store.NewTable[event.Write](db, "writes")},
		meter:     &meter{rows: store.NewTable[usage](db, "usage"), used: map[string]*usage{}},
	}
	if err := g.recover(ctx); err != nil {
		return nil, fmt.Errorf("recover the gate: %w", err)
	}
	return g, nil
}

// NewID returns a unique id that sorts by time, such as apr_01j….
func NewID(prefix string) string { return prefix + "_" + strings.ToLower(ulid.Make().String()) }

// Actor returns the ledger's name for a person.
func Actor(person string) string { return "person:" + person }

func mustJSON(v any) []byte {
	data, _ := json.Marshal(v) // only ever given this package's plain structs
	return data
}
