package policy

import "slices"

// Mark is something that has happened to a run and that it cannot forget.
type Mark string

// The marks that the host sets.
const (
	Outside Mark = "outside" // it read what a stranger may have written
	Private Mark = "private" // it read what a stranger should not see
)

// Verdict is the answer about an action. The zero value denies.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// The labels that the host gives to actions. A policy that leaves one out
// denies the actions that carry it.
const (
	LabelLocal        = "local"         // observes, or stays in the sandbox
	LabelReadOutside  = "read_outside"  // outside content arrives
	LabelReadPrivate  = "read_private"  // private content arrives
	LabelVisitNamed   = "visit_named"   // reads or types into a site that the person named
	LabelLoad         = "load"          // a page loads a public subresource
	LabelFollowLink   = "follow_link"   // reads an address that it was shown, verbatim
	LabelFollowBack   = "follow_back"   // the same, on the one site that its private data came from
	LabelVisitOther   = "visit_other"   // reads or types into any other site
	LabelWriteForRun  = "write_for_run" // a write that a decision for this run names
	LabelWrite        = "write"         // a write under a standing rule, or none
	LabelWriteBack    = "write_back"    // the same, to the one site that its private data came from
	LabelWriteUnnamed = "write_unnamed" // a write under a grant with no named target
	LabelTypeSecret   = "type_secret"   // a secret's real value is typed
)

// Policy is a state machine whose state is a set of marks.
type Policy struct {
	Name  string `json:"name" yaml:"name"`
	Marks []Mark `json:"marks" yaml:"marks"`
	// FreeLinks is how many addresses a run may read as [LabelFollowLink].
	FreeLinks int              `json:"free_links" yaml:"free_links"`
	Labels    map[string]Label `json:"labels" yaml:"labels"`
	Forbidden []Forbidden      `json:"forbidden" yaml:"forbidden"`
	Gates     []Gate           `json:"gates" yaml:"gates"`
}

// Label says what the actions that carry it do.
type Label struct {
	Sets    []Mark   `json:"sets,omitempty" yaml:"sets"`
	Clears  []Mark   `json:"clears,omitempty" yaml:"clears"`
	Effects []string `json:"effects,omitempty" yaml:"effects"`
}

// Forbidden is a part of the forbidden region: the run has had all of Marks
// and, without the person's approval, a step has Effect. With no Effect, having
// the marks together is forbidden by itself.
type Forbidden struct {
	Name   string `json:"name" yaml:"name"`
	Marks  []Mark `json:"marks,omitempty" yaml:"marks"`
	Effect string `json:"effect,omitempty" yaml:"effect"`
}

// Gate holds back Labels when the run has all the marks in When.
type Gate struct {
	Name   string   `json:"name" yaml:"name"` // the reason that a refusal gives
	When   []Mark   `json:"when,omitempty" yaml:"when"`
	Labels []string `json:"labels" yaml:"labels"`
	Then   Verdict  `json:"then" yaml:"then"`
}

// Transition is one step of a policy, and one line of its journal.
type Transition struct {
	Pre      []Mark  `json:"pre"`
	Action   string  `json:"action"` // the label
	Post     []Mark  `json:"post"`
	Decision Verdict `json:"decision"`
	Reason   string  `json:"reason,omitempty"`
	Approved bool    `json:"approved,omitempty"` // the person said yes to this step
}

// Step is the stepping function, for the checker and the gate alike. A gate
// that denies wins over one that asks, and of those the first gives the reason.
// The person's approval passes gates that ask, and no others.
func (p *Policy) Step(pre []Mark, label string, approved bool) Transition {
	t := Transition{Pre: pre, Action: label, Post: pre, Decision: Allow, Approved: approved}
	does, ok := p.Labels[label]
	if !ok {
		t.Decision, t.Reason = Deny, "no_label"
		return t
	}
	for _, gate := range p.Gates {
		if !slices.Contains(gate.Labels, label) || !hasAll(pre, gate.When) {
			continue
		}
		if gate.Then != Ask {
			t.Decision, t.Reason = Deny, gate.Name
			return t
		}
		if !approved && t.Decision == Allow {
			t.Decision, t.Reason = Ask, gate.Name
		}
	}
	if t.Decision == Allow && len(does.Sets)+len(does.Clears) > 0 {
		t.Post = union(slices.DeleteFunc(slices.Clone(pre), func(m Mark) bool { return slices.Contains(does.Clears, m) }), does.Sets)
	}
	return t
}

func hasAll(have, want []Mark) bool {
	for _, m := range want {
		if !slices.Contains(have, m) {
			return false
		}
	}
	return true
}

func union(a, b []Mark) []Mark {
	all := append(append([]Mark{}, a...), b...)
	slices.Sort(all)
	return slices.Compact(all)
}
