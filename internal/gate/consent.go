package gate

import (
	"context"
	"slices"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Consent ties a request to the action behind it, and to the answers that may cover it.
type Consent struct {
	Cause event.Who
	Story event.Account

	// Group is the same for the requests that share a card. More, if set,
	// reports whether others of the group are still on their way to the gate.
	Group string
	More  func() bool
	// Shown, if set, is called once the request waits on a card that the person can see.
	Shown func()
	// Rides names a group whose card spoke of this request too, so that a yes to it is enough.
	Rides string

	// Fits returns the id of the "this only reads" or housekeeping answer that
	// covers the request, or "". The request's class is then OwnRisk, which
	// leaves out what the action's words add.
	Fits    func(answers []policy.Grant) string
	OwnRisk tool.Risk

	Reads   *Pin            // what "this only reads" would pin; nil if it is not offered
	Routine bool            // it is a page's own, so housekeeping is offered
	Sample  *policy.Pattern // what that answer would remember of it
	Opaque  bool            // it stands for messages that cannot be read, so full control is offered
}

// Pin is what "this only reads" covers when it is said of a request.
type Pin struct {
	policy.Pattern
	Tickable []string                             // the fields that the person can set free
	Tick     func(fields []string) policy.Pattern // with those free
}

// consents is what a run's answers have settled beside its grants. It is used only with the turn.
type consents struct {
	gathering map[string]*hold          // by group: cards that are not yet shown
	agreed    map[string]event.Approval // by group
	declined  map[string]bool           // groups of a page's own requests that the person refused
	finished  bool                      // the agent has finished, and done nothing since
}

func newConsents() consents {
	return consents{gathering: map[string]*hold{}, agreed: map[string]event.Approval{}, declined: map[string]bool{}}
}

// answered drops the remembered answers that do not cover the action, and
// reports whether one does.
func answered(grants []policy.Grant, a Action) (_ []policy.Grant, fits bool) {
	var id string
	if a.Fits != nil && a.OwnRisk == tool.R3 {
		id = a.Fits(slices.DeleteFunc(slices.Clone(grants), func(g policy.Grant) bool {
			return !g.Constraints.Reads || g.Deny || !g.Covers(a.Action)
		}))
	}
	return slices.DeleteFunc(grants, func(g policy.Grant) bool { return g.Constraints.Reads && !g.Deny && g.ID != id }), id != ""
}

// ride returns the approval that speaks of the action although it did not hold it, or "".
func (r *Run) ride(a Action) string {
	if card, ok := r.consents.agreed[a.Rides]; ok && a.Class() <= card.Risk {
		return card.ID
	}
	return ""
}

// unwanted returns why the person is not asked about a request, if they are not.
func (r *Run) unwanted(a Action) error {
	switch {
	case !a.Held:
	case r.consents.finished && r.info.Control != event.TakenOver:
		return tool.Deny("run_finished", "The run had finished, so nobody was asked about %s, and it was not sent.", describe(a))
	case r.consents.declined[a.Group]:
		return tool.Deny("denied_by_person", "The person refused the requests that this site's pages send by themselves.")
	}
	return nil
}

// Finish notes that the agent is done. Until it acts again, what its pages and programs send asks nobody.
func (r *Run) Finish(ctx context.Context) error {
	r.gate.turn.Lock()
	defer r.gate.unlock()
	r.consents.finished = true
	for _, h := range r.gate.holds(r) {
		if h.card.Held {
			if err := h.close(ctx, "host", Stale, "its run has finished"); err != nil {
				return err
			}
		}
	}
	return nil
}
