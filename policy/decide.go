package policy

import (
	"slices"
	"strings"

	"github.com/belay-host/belay/tool"
)

// Situation is everything about a run that a decision depends on.
type Situation struct {
	Marks  []Mark
	Grants []Grant // those in force for the run now
	// PrivateSite is the site that all of the run's private data came from, if
	// there is one such site.
	PrivateSite string
	FreeLink    bool // the target is an address it was shown, and the budget is not spent
	Evaluated   bool // the agent has run a script in a page
	Approved    bool // the person said yes to this very action
}

// Decision is the answer about an [Action].
type Decision struct {
	Transition
	Risk  tool.Risk `json:"risk"`
	Grant string    `json:"grant,omitempty"` // the grant that allowed or prohibited it
	Reads bool      `json:"reads,omitempty"` // a rule says that this request only reads
}

// finding is what grants and risk say, before the marks are looked at.
type finding struct {
	label   string
	verdict Verdict
	reason  string
	grant   string
}

// Decide weighs an action. Grants and risk give a verdict and a label, the
// label takes one [Policy.Step], and the stricter of the two answers stands.
func (p *Policy) Decide(s Situation, a Action) Decision {
	d := Decision{Risk: a.Class()}
	var f finding
	prohibition, prohibited := s.find(a, func(g Grant) bool { return g.Deny })
	rule, reads := s.find(a, func(g Grant) bool { return g.Constraints.Reads })
	switch {
	case d.Risk == 0:
		f = finding{verdict: Deny, reason: "no_label"}
	case prohibited:
		f = finding{LabelLocal, Deny, "prohibited", prohibition.ID}
	case reads && d.Risk == tool.R3 && a.Site() != "":
		s.FreeLink = false
		f = s.visit(Action{Capability: Site, Verb: "read", Target: "http://" + a.Site(), Private: a.Private})
		d.Reads, d.Risk, f.grant = true, tool.R0, rule.ID
	case a.Writes():
		f = s.write(a)
	case a.Capability == Site:
		f = s.visit(a)
	default:
		f = s.use(a)
	}
	f = s.weigh(f, a, d.Risk)

	d.Transition, d.Grant = p.Step(s.Marks, f.label, s.Approved), f.grant
	// Where a grant is missing anyway, one mark is not the news; two are.
	gateExplains := d.Decision == Ask && len(s.Marks) > 1 && f.reason != "destructive"
	switch {
	case f.verdict == Deny:
		d.Decision, d.Reason, d.Post = Deny, f.reason, s.Marks
	case f.verdict == Ask && !s.Approved && d.Decision != Deny && !gateExplains:
		d.Decision, d.Reason, d.Post = Ask, f.reason, s.Marks
	}
	return d
}

// weigh applies the risk classes that no grant can wave through.
func (s Situation) weigh(f finding, a Action, risk tool.Risk) finding {
	if f.verdict == Deny {
		return f
	}
	switch {
	case risk == tool.R5:
		f.verdict, f.reason, f.grant = Deny, "destructive", ""
		_, prohibited := s.find(Action{Capability: Destructive}, func(g Grant) bool { return g.Deny })
		if !prohibited && slices.ContainsFunc(s.Grants, func(g Grant) bool { return g.Capability == Destructive }) {
			f.verdict = Ask
		}
	case risk == tool.R4:
		f.verdict, f.reason, f.grant = Ask, "sensitive", ""
	case risk >= tool.R2 && !a.Writes():
		f.verdict, f.reason = Ask, "consequential"
	}
	return f
}

// find returns a grant that covers the action and passes the test, preferring
// one that is not used up by it.
func (s Situation) find(a Action, test func(Grant) bool) (found Grant, ok bool) {
	for _, g := range s.Grants {
		if g.Capability != Limit && test(g) && g.Covers(a) {
			if found, ok = g, true; g.Scope != Once {
				break
			}
		}
	}
	return found, ok
}

func permits(g Grant) bool { return !g.Deny && !g.Constraints.Reads && !g.Constraints.PassThrough }

func (s Situation) use(a Action) finding {
	f := finding{label: LabelLocal, verdict: Ask, reason: "not_granted"}
	if a.Capability == Secret && a.Verb == "type" {
		f.label = LabelTypeSecret
	}
	switch a.Capability {
	case Observe:
		f.verdict = Allow
	case Question, Takeover:
		f.reason = string(a.Capability)
	default:
		if g, ok := s.find(a, permits); ok {
			f.verdict, f.grant = Allow, g.ID
		}
	}
	return f
}

func (s Situation) visit(a Action) finding {
	fetches := a.Verb == "read" || a.Verb == "load"
	if a.Own {
		return finding{label: LabelLocal, verdict: Allow}
	}
	if a.Site() == "" {
		if fetches && !strings.EqualFold(a.Target, "about:blank") {
			return finding{LabelLocal, Deny, "not_web", ""}
		}
		return finding{label: LabelLocal, verdict: Allow} // a blank or generated page
	}
	named, isNamed := s.find(a, func(g Grant) bool { return permits(g) && g.named() })
	anySite, isAny := s.find(a, permits)
	f := finding{label: LabelVisitOther, verdict: Allow, grant: anySite.ID}
	switch {
	case isNamed:
		f.label, f.grant = LabelVisitNamed, named.ID
	case a.Verb == "input" || a.Verb == "look":
		f.label = LabelLocal // what it sends is decided at the proxy
	case a.Verb == "load" && !a.internal() && !s.Evaluated:
		f.label = LabelLoad
	case !isAny || a.Verb == "load":
		f.verdict, f.reason, f.grant = Ask, "not_granted", ""
	case a.Verb == "read" && s.FreeLink && a.Site() == s.PrivateSite:
		f.label = LabelFollowBack
	case a.Verb == "read" && s.FreeLink:
		f.label = LabelFollowLink
	}
	if _, blind := s.find(a, func(g Grant) bool { return g.Constraints.PassThrough }); blind && !fetches && a.Verb != "look" {
		f.verdict, f.reason = Ask, "pass_through"
		if isNamed {
			f.label = LabelWrite // nothing downstream will see what this sends
		}
	}
	return f
}

func (s Situation) write(a Action) finding {
	external := func(g Grant) bool { return g.Capability == External && permits(g) }
	if g, ok := s.find(a, func(g Grant) bool { return external(g) && g.forRun() }); ok {
		return finding{LabelWriteForRun, Allow, "", g.ID}
	}
	if g, ok := s.find(Action{Capability: Secret, Verb: "use", Target: a.Secret}, permits); ok && a.Secret != "" {
		return finding{LabelWriteForRun, Allow, "", g.ID}
	}
	label := LabelWrite
	if site := a.Site(); site != "" && site == s.PrivateSite {
		label = LabelWriteBack
	}
	if g, ok := s.find(a, func(g Grant) bool { return external(g) && g.named() }); ok {
		return finding{label, Allow, "", g.ID}
	}
	if g, ok := s.find(a, external); ok {
		return finding{LabelWriteUnnamed, Allow, "", g.ID}
	}
	return finding{label, Ask, "external_write", ""}
}
