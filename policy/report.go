package policy

import (
	"fmt"
	"strings"

	"github.com/belay-host/belay/tool"
)

// Report is what [Policy.Verify] found.
type Report struct {
	Policy    string       `json:"policy"`
	States    int          `json:"states"`    // sets of marks, all of which were checked
	Reachable int          `json:"reachable"` // states that a run can get to
	Failures  []Failure    `json:"failures"`  // none, if the policy holds
	Gates     []GateReport `json:"gates"`
}

// Failure is one way in which a policy does not hold.
type Failure struct {
	Check   string       `json:"check"` // form, reachability, induction or gates
	Problem string       `json:"problem"`
	Trace   []Transition `json:"trace,omitempty"` // a shortest one
}

// GateReport says what removing a gate would open.
type GateReport struct {
	Gate  string       `json:"gate"`
	Opens []string     `json:"opens"`           // parts of the forbidden region
	Trace []Transition `json:"trace,omitempty"` // a shortest way into the first
}

// Err returns nil if the policy holds, and otherwise a [*tool.Refusal] with the traces.
func (r Report) Err() error {
	if len(r.Failures) == 0 {
		return nil
	}
	return tool.Fail("unsafe_policy", "%s", r)
}

// String returns the report as `belay policy verify` prints it.
func (r Report) String() string {
	var b strings.Builder
	if len(r.Failures) == 0 {
		fmt.Fprintf(&b, "%s holds: the forbidden region is unreachable (%d states reached), and no step from any of its %d states enters it.", r.Policy, r.Reachable, r.States)
		for _, g := range r.Gates {
			var labels []string
			for _, step := range g.Trace {
				labels = append(labels, step.Action)
			}
			fmt.Fprintf(&b, "\n  without the gate %s: %s, by %s", g.Gate, strings.Join(g.Opens, " and "), strings.Join(labels, " > "))
		}
		return b.String()
	}
	fmt.Fprintf(&b, "%s fails.", r.Policy)
	for _, f := range r.Failures {
		fmt.Fprintf(&b, "\n  %s: %s", f.Check, f.Problem)
		for i, step := range f.Trace {
			fmt.Fprintf(&b, "\n    %d. %v %s -> %v", i+1, step.Pre, step.Action, step.Post)
			if step.Approved {
				b.WriteString(" (approved)")
			}
		}
	}
	return b.String()
}
