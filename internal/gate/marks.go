package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// maxCauses is how many sources of one mark a run lists. The rest share an entry.
const maxCauses = 100

//go:fix inline
type Cause = event.Cause

func sameOrigin(c, other Cause) bool {
	return c.Mark == other.Mark && cmp.Or(c.Site, c.Source) == cmp.Or(other.Site, other.Source) && !c.Excised
}

func markLabel(m policy.Mark) string { return "read_" + string(m) }

// Mark records that content from source is about to reach the run. If it
// fails, the content must be withheld. The client's other live runs get the
// mark too: one model reads for all of them.
func (r *Run) Mark(ctx context.Context, mark policy.Mark, source string) error {
	cause := Cause{Mark: mark, Source: source, Run: r.id}
	if cause.Site = (policy.Action{Capability: policy.Site, Target: source}).Site(); cause.Site != "" {
		if end := strings.IndexAny(source, "?#"); end >= 0 {
			cause.Source = source[:end]
		}
	}
	g := r.gate
	g.mu.Lock()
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

func (r *Run) mark(ctx context.Context, cause *Cause) (added bool, err error) {
	count := 0
	for _, c := range r.info.Causes {
		if sameOrigin(c, *cause) {
			return false, nil
		}
		if c.Mark == cause.Mark {
			count++
		}
	}
	if count >= maxCauses {
		cause.Source, cause.Site = "other sources", ""
		if slices.ContainsFunc(r.info.Causes, func(c Cause) bool { return sameOrigin(c, *cause) }) {
			return false, nil
		}
	}
	cause.Source = clip(r.gate.config.Redact(cause.Source), 500)
	step := r.policy.Step(r.info.Marks, markLabel(cause.Mark), false)
	seq, err := r.record(ctx, "host", r.step, event.Mark{Transition: step, Data: Facts{Mark: cause.Mark, Source: cause.Source}})
	if err != nil {
		return false, err
	}
	if step.Decision != policy.Allow {
		return false, tool.Deny(step.Reason, "The policy %s does not let this run read %s content now. Use a new run for it.", r.policy.Name, cause.Mark)
	}
	if cause.Event == 0 {
		cause.Event = seq
	}
	site := r.privateSite()
	r.info.Marks, r.info.Causes = step.Post, append(r.info.Causes, *cause)
	r.gate.notify(Notice{Run: r.id, Marks: true})
	excised := slices.ContainsFunc(r.info.Causes, func(c Cause) bool { return c.Excised })
	if slices.Equal(step.Pre, step.Post) && site == r.privateSite() && !excised {
		return true, nil // one more source changes no decision, so it is saved with the run's end
	}
	return true, r.save(ctx)
}

func (r *Run) grantedAsPublic(c Cause) bool {
	return slices.ContainsFunc(r.gate.grants, func(g policy.Grant) bool { return g.Constraints.Public }) &&
		slices.ContainsFunc(r.inForce(), func(g policy.Grant) bool {
			source := policy.Action{Capability: g.Capability, Verb: "read", Target: strings.TrimPrefix(c.Source, "plugin:")}
			return g.Constraints.Public && !g.Deny && g.Covers(source)
		})
}

// privateSite returns the one site that all private data came from, or "".
func (r *Run) privateSite() string {
	site := ""
	for _, c := range r.info.Causes {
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

// inherit gives a new run the marks of its client's earlier runs.
func (r *Run) inherit(ctx context.Context) error {
	if r.info.Client == "" {
		return nil
	}
	earlier, err := r.gate.runs.List(ctx, "")
	if err != nil {
		return err
	}
	for _, info := range earlier {
		if info.Client != r.info.Client {
			continue
		}
		if live, ok := r.gate.live[info.ID]; ok {
			info = live.info
		}
		for _, cause := range info.Causes {
			if !cause.Excised && !slices.ContainsFunc(r.info.Causes, func(c Cause) bool { return sameOrigin(c, cause) }) {
				r.info.Causes = append(r.info.Causes, cause)
			}
		}
	}
	r.info.Marks = r.marksOf(r.info.Causes)
	return nil
}

// marksOf returns the marks that the causes set under the run's policy.
func (r *Run) marksOf(causes []Cause) []policy.Mark {
	marks := []policy.Mark{}
	for _, c := range causes {
		marks = append(marks, r.policy.Labels[markLabel(c.Mark)].Sets...)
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
