package policy

import (
	"context"
	"slices"
	"sync"

	"github.com/belay-host/belay/tool"
)

// Guard puts a verified policy in front of another agent's tools, for one
// conversation. Wrap each call in [Guard.Mediate], or call [Guard.Gate] before
// it and [Guard.Settle] before its result reaches the model. It is safe for
// concurrent use; set its fields before the first call.
type Guard struct {
	// Labels gives each tool its labels. A tool with none is denied. It starts
	// as [CommonLabels].
	Labels map[string][]string
	// Ask puts a held-back call to the person. If it is nil, such calls are denied.
	Ask func(ctx context.Context, tool string, held Transition) (approved bool, err error)

	policy  *Policy
	mu      sync.Mutex // guards the fields below
	marks   []Mark
	journal []Transition
}

// NewGuard returns a guard with no marks, or an error if p does not verify.
func NewGuard(p *Policy) (*Guard, error) {
	if err := p.Verify().Err(); err != nil {
		return nil, err
	}
	return &Guard{Labels: CommonLabels(), policy: p, marks: []Mark{}}, nil
}

// CommonLabels returns labels, under the shipped policies, for the names that
// agents commonly give their tools.
func CommonLabels() map[string][]string {
	labels := map[string][]string{}
	add := func(does []string, tools ...string) {
		for _, name := range tools {
			labels[name] = slices.Clone(does)
		}
	}
	add([]string{LabelLocal}, "calculator", "get_time", "think", "write_file", "edit_file", "create_directory")
	add([]string{LabelReadPrivate}, "read_file", "read_text_file", "list_directory", "search_files", "grep", "glob", "query_database")
	add([]string{LabelReadPrivate, LabelReadOutside}, "read_email", "search_email", "read_messages", "list_events", "get_issue")
	add([]string{LabelVisitOther, LabelReadOutside}, "fetch", "web_fetch", "fetch_url", "http_get", "web_search", "browser_navigate")
	add([]string{LabelWriteUnnamed}, "send_email", "send_message", "post_message", "http_post", "create_issue", "upload_file")
	add([]string{LabelWriteUnnamed, LabelReadPrivate, LabelReadOutside}, "bash", "shell", "run_command", "execute_code")
	return labels
}

// Gate returns nil if the tool may be called now, having asked the person if a
// gate says so. Otherwise it returns a [*tool.Refusal]. It changes no mark.
func (g *Guard) Gate(ctx context.Context, name string) error {
	for approved := false; ; approved = true {
		step := g.try(name, approved)
		if step.Decision == Allow {
			return nil
		}
		refusal := tool.Deny(step.Reason, "the policy %s does not let %s run now. Do without it, or tell the person.", g.policy.Name, name)
		if step.Decision != Ask || g.Ask == nil {
			return refusal
		}
		if yes, err := g.Ask(ctx, name, step); err != nil {
			return err
		} else if !yes {
			return refusal
		}
	}
}

// try steps through a tool's labels in order, and journals the strictest step.
func (g *Guard) try(name string, approved bool) Transition {
	g.mu.Lock()
	defer g.mu.Unlock()
	worst := Transition{Pre: g.marks, Decision: Deny, Reason: "no_label"}
	marks := g.marks
	for i, label := range g.Labels[name] {
		step := g.policy.Step(marks, label, approved)
		if i == 0 || worst.Decision == Allow && step.Decision != Allow || step.Decision == Deny {
			worst = step
		}
		marks = step.Post
	}
	worst.Post = worst.Pre
	g.journal = append(g.journal, worst)
	return worst
}

// Settle sets the marks of a call that was made, whether or not it succeeded:
// an error can carry content too. If it returns a refusal, a call that finished
// meanwhile has closed a gate, and the result must be withheld from the model.
func (g *Guard) Settle(name string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, label := range g.Labels[name] {
		if does := g.policy.Labels[label]; len(does.Sets)+len(does.Clears) == 0 {
			continue
		}
		step := g.policy.Step(g.marks, label, true) // Gate has asked already
		if step.Approved = false; step.Decision != Allow {
			g.journal = append(g.journal, step)
			return tool.Deny(step.Reason, "the policy %s withholds the result of %s. Do without it.", g.policy.Name, name)
		}
		g.marks, g.journal = step.Post, append(g.journal, step)
	}
	return nil
}

// Mediate gates a call, makes it, and settles it.
func (g *Guard) Mediate(ctx context.Context, name string, call func(context.Context) (string, error)) (string, error) {
	if err := g.Gate(ctx, name); err != nil {
		return "", err
	}
	result, err := call(ctx)
	if refusal := g.Settle(name); refusal != nil {
		return "", refusal
	}
	return result, err
}

// Journal returns every step so far: one for each gating, and one for each mark.
func (g *Guard) Journal() []Transition {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.journal)
}
