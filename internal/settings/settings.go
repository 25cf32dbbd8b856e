// Package settings changes Belay's own settings. The window, the CLI and an
// agent's `request` are three doors to this one service.
//
// Every change is an operation from one table, which other packages add to with
// [Register]. An operation is classed from itself and the person alone: it
// applies at once, needs confirmation, or is denied. Planning an operation
// changes nothing; it yields a Before, an After and the revision of its target.
// A [Proposal] freezes up to 25 plans. Confirming plans them again, and applies
// them only if nothing differs. A person's own command proposes and confirms in
// one step, and the applied proposal is its receipt and the handle for undo.
package settings

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Config is what a [Service] works with.
type Config struct {
	Store  *store.Store
	Ledger *ledger.Ledger
	Gate   *gate.Gate
	Redact func(string) string // nil: nothing is masked
	Now    func() time.Time    // nil: the wall clock
}

// Service is the management service of one host.
type Service struct {
	config      Config
	proposals   *store.Table[event.Proposal]
	members     *store.Table[member]
	invitations *store.Table[invitation]
	agents      *store.Table[Agent]
	revoked     *store.Table[policy.Grant] // kept for undo

	// Set while the host is composed, and only read after.
	operations map[string]operation
	onRemoval  []func(ctx context.Context, by api.Person, name string) error
	onExcise   []func(context.Context, event.Excision) error

	// mu is held from the first plan of a change to its last write, so that no
	// two changes interleave. Look-ups do not take it.
	mu      sync.Mutex
	changed chan struct{} // closed and replaced when a proposal is decided
}

// New returns the service, and has the gate ask it about each new run.
func New(ctx context.Context, config Config) (*Service, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.Redact == nil {
		config.Redact = func(text string) string { return text }
	}
	s := &Service{
		config:      config,
		proposals:   store.NewTable[event.Proposal](config.Store, "proposals"),
		members:     store.NewTable[member](config.Store, "people"),
		invitations: store.NewTable[invitation](config.Store, "invitations"),
		agents:      store.NewTable[Agent](config.Store, "agents"),
		revoked:     store.NewTable[policy.Grant](config.Store, "revoked_grants"),
		operations:  map[string]operation{},
		changed:     make(chan struct{}),
	}
	s.registerGrants()
	s.registerAgents()
	s.registerPeople()
	s.registerExcision()
	if err := s.seedOwner(ctx); err != nil {
		return nil, fmt.Errorf("add the owner: %w", err)
	}
	config.Gate.OnBegin(s.admit)
	return s, nil
}

// The classes.
const (
	AtOnce  event.Class = "apply"   // safe and reversible
	Confirm event.Class = "confirm" // it widens authority, or cannot be taken back
	Denied  event.Class = "denied"  // the person's role is too low
)

// Operation is a row of the table. Its zero value is the strictest: for
// admins, with confirmation.
type Operation struct {
	Name    string `json:"name"` // such as schedule.add
	Summary string `json:"summary"`
	Args    string `json:"args"` // the names of its arguments, for an agent to read

	Members bool `json:"-"` // members may do it too; its plan checks what is theirs
	Safe    bool `json:"-"` // reversible, and widens nothing
	// Cosmetic operations touch no authority at all. Only these apply at once
	// for an agent: even one that narrows authority is put to the person.
	Cosmetic bool `json:"-"`
	NoAgents bool `json:"person_only"` // an agent cannot even propose it
}

func (o Operation) class(who api.Person) event.Class {
	switch {
	case !who.Admin && !o.Members:
		return Denied
	case o.Safe || o.Cosmetic:
		return AtOnce
	}
	return Confirm
}

// NewOp returns an op whose arguments are the JSON fields of args.
func NewOp(name string, args any) *event.Op {
	op := &event.Op{Name: name}
	if data, err := json.Marshal(args); err == nil {
		_ = json.Unmarshal(data, &op.Args) // left empty, its plan refuses it
	}
	return op
}

// Plan is what an op would do now. Planning twice with nothing changed in
// between must give the same Target, Revision, Before and After.
type Plan struct {
	Summary       string // one line, which names any person affected
	Target        string // what it changes, such as agent:triage
	Revision      int64  // of the target, if it has one
	Before, After string
	Widens        bool // these arguments make a safe operation need confirmation
	// Apply makes the change for the proposal with this id.
	Apply func(ctx context.Context, proposal string) (Result, error)
}

// Result is what an applied op gives back.
type Result struct {
	Note    string    // shown once to the person who confirmed, and never stored
	Value   any       // likewise, for programs
	Inverse *event.Op // the op that exactly undoes it, if there is one
}

type operation struct {
	Operation
	plan func(context.Context, api.Person, map[string]any) (Plan, error)
}

// Register adds an operation whose arguments decode into A. Call it while the
// host is composed. Neither plan nor its Apply may make another change through s.
func Register[A any](s *Service, o Operation, plan func(ctx context.Context, who api.Person, args A) (Plan, error)) {
	s.operations[o.Name] = operation{o, func(ctx context.Context, who api.Person, raw map[string]any) (Plan, error) {
		var args A
		data, err := json.Marshal(raw)
		if err == nil {
			decoder := json.NewDecoder(bytes.NewReader(data))
			decoder.DisallowUnknownFields()
			err = decoder.Decode(&args)
		}
		if err != nil {
			return Plan{}, tool.Fail("bad_arguments", "%s: %s. It takes: %s.", o.Name, strings.TrimPrefix(err.Error(), "json: "), o.Args)
		}
		return plan(ctx, who, args)
	}}
}

// Classed is an operation with its class for one person.
type Classed struct {
	Operation
	Class event.Class `json:"class"`
}

// Operations returns the table, classed for a person.
func (s *Service) Operations(who api.Person) []Classed {
	var table []Classed
	for _, name := range slices.Sorted(maps.Keys(s.operations)) {
		o := s.operations[name].Operation
		table = append(table, Classed{o, o.class(who)})
	}
	return table
}

func errRole(what string) error {
	return tool.Deny("role_too_low", "Only an admin may %s. Ask one.", what)
}
