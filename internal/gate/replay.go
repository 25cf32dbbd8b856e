package gate

import (
	"fmt"
	"slices"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

// Replay returns a visitor for [ledger.Ledger.Verify] that replays the journal
// from the start, and fails at the first event that its run's policy does not
// explain: a step from the wrong marks, an allowance past a gate, a use of an
// approval that was not given or was used before, or a write with no decision.
func Replay() func(ledger.Event) error {
	runs := map[string]*replayed{}
	return func(e ledger.Event) error {
		if err := replay(runs, e); err != nil {
			return fmt.Errorf("journal: event %d (%s in %s): %w", e.Seq, e.Kind, e.Run, err)
		}
		return nil
	}
}

// replayed is what the journal so far says of a live run.
type replayed struct {
	policy   *policy.Policy
	marks    []policy.Mark
	approved map[string][]string // approvals, with the digests of the requests that have yet to use them
	allowed  map[string]int      // digests of allowed writes with no intent yet
	writes   map[string]bool     // intents
}

func replay(runs map[string]*replayed, e ledger.Event) error {
	r := runs[e.Run]
	data, err := e.Decode()
	switch d := data.(type) {
	case event.RunStart:
		if d.Rules == nil {
			return fmt.Errorf("it names no policy")
		}
		runs[e.Run] = &replayed{d.Rules, d.Marks, map[string][]string{}, map[string]int{}, map[string]bool{}}
	case event.RunEnd:
		delete(runs, e.Run)
	case event.Decision:
		return r.step(d)
	case event.Mark:
		return r.step(event.Decision(d))
	case event.Approval:
		if d.Status != Approved {
			return nil
		}
		if r == nil || e.Actor != Actor(d.Person) {
			return fmt.Errorf("%s was not approved by the person of a live run", d.ID)
		}
		r.approved[d.ID] = []string{d.Digest}
		for _, other := range d.Also {
			r.approved[d.ID] = append(r.approved[d.ID], other.Digest)
		}
	case event.Write:
		if d.Fate != event.InFlight {
			return nil
		}
		if r == nil || r.allowed[d.Digest] == 0 {
			return fmt.Errorf("no decision allows %s %s", d.Verb, d.Target)
		}
		r.allowed[d.Digest]--
		r.writes[d.ID] = true
	case event.Excision:
		if r != nil {
			r.marks = d.Post
		}
	}
	return err
}

func (r *replayed) step(e event.Decision) error {
	if r == nil {
		return fmt.Errorf("its run is not live")
	}
	if !slices.Equal(e.Pre, r.marks) {
		return fmt.Errorf("it starts from the marks %v, but the run had %v", e.Pre, r.marks)
	}
	want := r.policy.Step(e.Pre, e.Action, e.Approved)
	if e.Decision != policy.Allow {
		want.Post = e.Pre // grants and risk may be stricter than the gates, never looser
	} else if want.Decision != policy.Allow {
		return fmt.Errorf("it allows %s, where the policy says %s (%s)", e.Action, want.Decision, want.Reason)
	}
	if !slices.Equal(e.Post, want.Post) {
		return fmt.Errorf("it ends with the marks %v, where the policy gives %v", e.Post, want.Post)
	}
	r.marks = e.Post
	if e.Decision != policy.Allow {
		return nil
	}
	if _, follows := r.approved[e.Data.Follows]; e.Approved && !follows && !r.writes[e.Data.CoveredBy] {
		unused := r.approved[e.Data.Approval]
		i := slices.IndexFunc(unused, func(digest string) bool { return e.Data.Digest == "" || digest == e.Data.Digest })
		if i < 0 {
			return fmt.Errorf("it rests on the approval %q, which was not given for it or was used before", e.Data.Approval)
		}
		r.approved[e.Data.Approval] = slices.Delete(unused, i, i+1)
	}
	if e.Data.Writes() && !e.Data.Reads && e.Data.CoveredBy == "" {
		if !e.Approved && e.Data.Grant == "" {
			return fmt.Errorf("it allows a write with neither a grant nor an approval")
		}
		r.allowed[e.Data.Digest]++
	}
	return nil
}
