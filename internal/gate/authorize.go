package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Action is a [policy.Action] with what a person needs to judge it.
type Action struct {
	policy.Action
	Consent
	Surface      tool.Surface
	Step         string
	Summary      string
	Consequences []string
	Fields       []event.Field
	// Digest identifies exactly what will run. It defaults to a hash of the
	// verb, target and fields.
	Digest string
	// Likeness, if set, is the same for the same write with another time or nonce.
	Likeness   string
	Held       bool // a request at the proxy, not a step of the agent's
	Navigation bool // a held request that its page is waiting on
	// Grant, on a request for access, is what a yes stores. The action is then
	// put to the person even if it is allowed already.
	Grant []policy.Grant
}

// ruling is a decision with what the gate adds to it.
type ruling struct {
	policy.Decision
	covered *Permit
	rides   string // the approval of an earlier card that speaks of it
	refusal error  // why, when the gate and not the policy denies
}

func (a *Action) fillDigest() {
	if a.Digest == "" {
		sum := sha256.Sum256(mustJSON([]any{a.Capability, a.Verb, a.Target, a.Fields, a.Grant}))
		a.Digest = hex.EncodeToString(sum[:])
	}
}

// Authorize decides an action and records the decision. If the person must be
// asked, it blocks until they answer, the approval expires, or ctx ends, which
// makes the approval stale. A refusal is a [*tool.Refusal].
func (r *Run) Authorize(ctx context.Context, a Action) (*Permit, error) {
	if a.Writes() {
		a.fillDigest()
	}
	var yes *event.Approval
	for {
		permit, wait, err := r.attempt(ctx, a, yes, true)
		if err != nil {
			return nil, err
		}
		if wait == nil {
			return permit, permit.flush(ctx)
		}
		if yes, err = wait(ctx); err != nil {
			return nil, err
		}
	}
}

// Check is [Run.Authorize] for what is never worth a prompt, such as a page's
// image: where that would ask, this refuses.
func (r *Run) Check(ctx context.Context, a Action) error {
	a.Held = true
	if a.Writes() {
		return tool.Deny("not_granted", "A write needs a permit, so it cannot be merely checked.")
	}
	_, _, err := r.attempt(ctx, a, nil, false)
	return err
}

// Allows reports whether an action would go ahead unasked. It records nothing.
func (r *Run) Allows(_ context.Context, a Action) bool {
	if a.Writes() {
		a.fillDigest()
	}
	r.gate.turn.Lock()
	defer r.gate.turn.Unlock()
	return r.alive() == nil && r.rule(a, false).Decision.Decision == policy.Allow
}

// Prohibits reports whether a prohibition covers an action. It records nothing.
func (r *Run) Prohibits(a Action) bool {
	r.gate.turn.Lock()
	defer r.gate.turn.Unlock()
	return r.rule(a, false).Reason == "prohibited"
}

// attempt makes one decision. It returns a permit, a refusal, or a function
// that waits until there is reason to decide again.
func (r *Run) attempt(ctx context.Context, a Action, yes *event.Approval, mayAsk bool) (*Permit, waiter, error) {
	r.gate.turn.Lock()
	defer r.gate.unlock()
	if err := r.alive(); err != nil {
		return nil, nil, err
	}
	if yes == nil {
		if err := r.inControl(a); err != nil {
			return nil, nil, err
		}
		if !a.Held && a.Capability != policy.Observe && a.Step != "" && !r.steps[a.Step] {
			r.update(func() { r.step, r.steps[a.Step] = a.Step, true })
			r.consents.finished = false
		}
	}
	d := r.rule(a, yes != nil)
	if d.Decision.Decision == policy.Ask && !mayAsk {
		d.deny(tool.Deny(d.Reason, "%s is not granted to this run. Ask for it with `request`.", describe(a)))
	}
	if err := r.unwanted(a); err != nil && d.Decision.Decision == policy.Ask {
		d.deny(err)
	}
	if d.Decision.Decision == policy.Allow && a.Held && a.Writes() && !d.Reads && r.suspends(a, yes != nil) {
		changed := r.changed
		return nil, func(ctx context.Context) (*event.Approval, error) { return yes, r.awaitChange(ctx, changed) }, nil
	}
	facts := event.Facts{Action: a.Action, Surface: a.Surface, Digest: a.Digest, Grant: d.Grant, Reads: d.Reads, Cause: a.Cause, Follows: d.rides}
	facts.Risk = d.Risk
	if yes != nil {
		facts.Approval = yes.ID
	}
	if d.covered != nil {
		facts.CoveredBy = d.covered.ID
	}
	if err := r.recordDecision(ctx, a.Step, event.Decision{Transition: d.Transition, Data: facts}); err != nil {
		return nil, nil, err
	}
	r.note(a, d.Decision, slices.Contains(r.marks.set, policy.Outside))
	switch d.Decision.Decision {
	case policy.Allow:
		permit, err := r.permit(ctx, a, d, yes)
		return permit, nil, err
	case policy.Ask:
		wait, err := r.gate.ask(ctx, r, a, d.Decision)
		return nil, wait, err
	}
	return nil, nil, cmp.Or(d.refusal, r.refusal(a, d.Decision))
}

// rule decides, and changes nothing.
func (r *Run) rule(a Action, approved bool) ruling {
	declared, confined, covered := r.terms(a)
	free, evaluated := r.standing(a.Target, r.policy.FreeLinks)
	d := ruling{covered: covered}
	grants, fits := answered(r.inForce(), a)
	if fits {
		a.Risk = a.OwnRisk
	} else if !approved {
		d.rides = r.ride(a)
	}
	s := policy.Situation{
		Marks: r.marks.set, Grants: grants, PrivateSite: r.marks.privateSite(), Evaluated: evaluated,
		FreeLink: a.Capability == policy.Site && free,
		Approved: approved || d.covered != nil || d.rides != "",
	}
	if confined = confined && (a.Held || a.Site() != "" || a.Capability == policy.Secret); confined {
		s.Grants = append(slices.DeleteFunc(s.Grants, func(g policy.Grant) bool { return !g.Deny && g.Capability != policy.Destructive }), declared...)
		s.FreeLink, s.Evaluated = false, true
	}
	d.Decision = r.policy.Decide(s, a.Action)
	if d.Decision.Decision == policy.Deny {
		return d
	}
	if a.Grant != nil {
		if !approved {
			d.Decision.Decision, d.Reason, d.Post = policy.Ask, "requested", d.Pre
		}
		return d
	}
	if confined && d.Decision.Decision == policy.Ask {
		d.deny(tool.Deny("not_declared", "%s did not declare %s, or may not do so in this call.", a.Surface, describe(a)))
	} else if a.Writes() && !d.Reads {
		r.ruleOnWrite(a, &d, approved)
	}
	return d
}

func (r *Run) ruleOnWrite(a Action, d *ruling, approved bool) {
	if r.info.DryRun {
		d.deny(tool.Deny("dry_run", "This is a dry run, so %s was not sent.", describe(a)))
		return
	}
	if d.covered != nil {
		return
	}
	if err := r.gate.meter.refuse(r.limits(a.Action), a.Action); err != nil {
		d.deny(err)
		return
	}
	switch earlier := r.earlier(a); {
	case earlier == nil:
	case earlier.Fate == event.InFlight && (a.Secret != "" || a.Verb == "CONNECT"): // two sign-ins or connections do no harm
	case earlier.Fate == event.InFlight && earlier.Digest == a.Digest:
		d.deny(tool.Deny("in_flight", "The same write is being sent already (%s). Check its result before trying again.", earlier.ID))
	case approved, earlier.Fate == event.InFlight && a.Group != "" && a.Step != "" && earlier.Step == a.Step && earlier.Run == r.id: // one action may send several alike
	case earlier.Fate == event.InFlight:
		d.Decision.Decision, d.Reason, d.Post, d.Grant = policy.Ask, "in_flight", d.Pre, ""
	default:
		d.Decision.Decision, d.Reason, d.Post, d.Grant = policy.Ask, "unknown_fate", d.Pre, ""
	}
}

func (d *ruling) deny(refusal error) {
	d.Decision.Decision, d.Reason, d.Post, d.refusal = policy.Deny, tool.Reason(refusal), d.Pre, refusal
}
