package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// maxCauses is how many sources of one mark a run lists. The rest share an entry.
const maxCauses = 100

func sameOrigin(c, other event.Cause) bool {
	return c.Mark == other.Mark && cmp.Or(c.Site, c.Source) == cmp.Or(other.Site, other.Source) && !c.Excised
}

func markLabel(m policy.Mark) string { return "read_" + string(m) }

// marks is what a run has read. Its slices are replaced, never changed.
type marks struct {
	mu     sync.Mutex // guards the fields below
	set    []policy.Mark
	causes []event.Cause
}

func (m *marks) list() ([]policy.Mark, []event.Cause) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.set), slices.Clone(m.causes)
}

func (m *marks) put(set []policy.Mark, causes []event.Cause) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.set, m.causes = set, causes
}

// Mark records that content from source is about to reach the run. If it
// fails, the content must be withheld. The client's other live runs get the
// mark too: one model reads for all of them.
func (r *Run) Mark(ctx context.Context, mark policy.Mark, source string) error {
	cause := event.Cause{Mark: mark, Source: source, Run: r.id}
	if cause.Site = (policy.Action{Capability: policy.Site, Target: source}).Site(); cause.Site != "" {
		if end := strings.IndexAny(source, "?#"); end >= 0 {
			cause.Source = source[:end]
		}
	}
	g := r.gate
	g.turn.Lock()
	defer g.unlock()
	if err := r.alive(); err != nil {
		return err
	}
	if mark == policy.Private && r.grantedAsPublic(cause) {
		return nil
	}
	added, err := r.mark(ctx, &cause)
	if !added || r.info.Client == "" {
		return err
	}
	for _, sibling := range g.live {
		if shared := cause; sibling != r && sibling.info.Client == r.info.Client {
			if _, err := sibling.mark(ctx, &shared); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Run) mark(ctx context.Context, cause *event.Cause) (added bool, err error) {
	if !r.marks.isNew(cause) {
		return false, nil
	}
	cause.Source = clip(r.gate.config.Redact(cause.Source), 500)
	step := r.policy.Step(r.marks.set, markLabel(cause.Mark), false)
	seq, err := r.record(ctx, "host", r.step, event.Mark{Transition: step, Data: event.Facts{Mark: cause.Mark, Source: cause.Source}})
	if err != nil {
		return false, err
	}
	if step.Decision != policy.Allow {
		return false, tool.Deny(step.Reason, "The policy %s does not let this run read %s content now. Use a new run for it.", r.policy.Name, cause.Mark)
	}
	if cause.Event == 0 {
		cause.Event = seq
	}
	site := r.marks.privateSite()
	r.marks.put(step.Post, append(slices.Clip(r.marks.causes), *cause))
	r.gate.notify(Notice{Run: r.id, Marks: true})
	excised := slices.ContainsFunc(r.marks.causes, func(c event.Cause) bool { return c.Excised })
	if slices.Equal(step.Pre, step.Post) && site == r.marks.privateSite() && !excised {
		return true, nil // one more source changes no decision, so it is saved with the run's end
	}
	return true, r.save(ctx)
}

// isNew reports whether a cause is to be listed, and renames one that is too many.
func (m *marks) isNew(cause *event.Cause) bool {
	count := 0
	for _, c := range m.causes {
		if sameOrigin(c, *cause) {
			return false
		}
		if c.Mark == cause.Mark {
			count++
		}
	}
	if count >= maxCauses {
		cause.Source, cause.Site = "other sources", ""
	}
	return count < maxCauses || !slices.ContainsFunc(m.causes, func(c event.Cause) bool { return sameOrigin(c, *cause) })
}

func (r *Run) grantedAsPublic(c event.Cause) bool {
	return slices.ContainsFunc(r.inForce(), func(g policy.Grant) bool {
		source := policy.Action{Capability: g.Capability, Verb: "read", Target: strings.TrimPrefix(c.Source, "plugin:")}
		return g.Constraints.Public && !g.Deny && g.Covers(source)
	})
}

// privateSite returns the one site that all private data came from, or "".
func (m *marks) privateSite() string {
	site := ""
	for _, c := range m.causes {
		if c.Mark != policy.Private {
			continue
		}
		if c.Site == "" || site != "" && c.Site != site {
			return ""
		}
		site = c.Site
	}
	return site
}

// inherited returns the causes that a client's earlier runs pass on to its next.
func (t *roster) inherited(ctx context.Context, client string) ([]event.Cause, error) {
	causes := []event.Cause{}
	if client == "" {
		return causes, nil
	}
	earlier, err := t.current(t.rows.Where(ctx, "client", client))
	for _, info := range earlier {
		for _, cause := range info.Causes {
			if !cause.Excised && !slices.ContainsFunc(causes, func(c event.Cause) bool { return sameOrigin(c, cause) }) {
				causes = append(causes, cause)
			}
		}
	}
	return causes, err
}

// marksOf returns the marks that the causes set under a policy.
func marksOf(rules *policy.Policy, causes []event.Cause) []policy.Mark {
	marks := []policy.Mark{}
	for _, c := range causes {
		marks = append(marks, rules.Labels[markLabel(c.Mark)].Sets...)
	}
	slices.Sort(marks)
	return slices.Compact(marks)
}

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
