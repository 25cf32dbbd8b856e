package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Excise withdraws the outside causes with the given event numbers, or all of
// them if there are none. With deferred, it only stops them being inherited.
// The caller clears the content from the agent's history and surfaces first.
func (g *Gate) Excise(ctx context.Context, actor, runID, reason string, events []int64, deferred bool) (event.Excision, error) {
	g.turn.Lock()
	defer g.unlock()
	runs, listed := g.current(g.roster.rows.List(ctx, ""))
	info, err := g.Info(ctx, runID)
	if err = cmp.Or(err, listed); err != nil {
		return event.Excision{}, err
	}
	r := g.live[runID]
	e, err := g.PlanExcision(ctx, info, events)
	if err != nil {
		return event.Excision{}, err
	}
	e.Actor, e.Reason, e.Deferred = actor, g.config.Redact(reason), deferred || r == nil
	named := func(c event.Cause) bool { return c.Mark == policy.Outside && slices.Contains(e.Events, c.Event) }
	kept := slices.DeleteFunc(slices.Clone(info.Causes), named)
	if !e.Deferred {
		// A policy's own further marks are not outside content, and stay.
		lost := r.policy.Labels[policy.LabelReadOutside].Sets
		e.Post = slices.DeleteFunc(slices.Clone(e.Pre), func(m policy.Mark) bool {
			return slices.Contains(lost, m) && !slices.Contains(marksOf(r.policy, kept), m)
		})
		for _, h := range g.holds(r) {
			if err := h.close(ctx, actor, Stale, "the content behind it was excised"); err != nil {
				return event.Excision{}, err
			}
		}
	}
	if e.Signature, err = g.config.Ledger.Sign(mustJSON(e.Statement)); err != nil {
		return event.Excision{}, err
	}
	if _, err := g.record(ctx, ledger.Event{Run: runID, Project: info.Project, Actor: actor}, e); err != nil {
		return event.Excision{}, err
	}
	rows := map[string]*event.Run{}
	for _, other := range runs {
		if !slices.ContainsFunc(other.Causes, named) {
			continue
		}
		for i, c := range other.Causes {
			other.Causes[i].Excised = c.Excised || named(c)
		}
		if other.ID == runID && !e.Deferred {
			other.Marks, other.Causes = e.Post, kept
			r.forget()
		}
		if live, ok := g.live[other.ID]; ok {
			live.marks.put(other.Marks, other.Causes)
		}
		rows[other.ID] = &other
	}
	g.notify(Notice{Run: runID, Marks: true, Excision: &e})
	return e, g.roster.rows.Change(ctx, rows)
}

// PlanExcision returns what excising the events from a run would take out.
func (g *Gate) PlanExcision(ctx context.Context, info event.Run, events []int64) (event.Excision, error) {
	e := event.Excision{Statement: event.Statement{Run: info.ID, Time: g.config.Now().UTC(), Pre: info.Marks, Post: info.Marks}}
	var choices []string
	for _, c := range info.Causes {
		if c.Mark != policy.Outside || c.Excised {
			continue
		}
		choices = append(choices, string(mustJSON(c.Event))+" ("+c.Source+")")
		if len(events) == 0 || slices.Contains(events, c.Event) {
			e.Events, e.Sources = append(e.Events, c.Event), append(e.Sources, c.Source)
		}
	}
	if len(choices) == 0 {
		return e, tool.Fail("nothing_to_excise", "The run %s has no outside content to excise.", info.ID)
	}
	for _, seq := range events {
		if !slices.Contains(e.Events, seq) {
			return e, tool.Fail("no_such_event", "Event %d did not bring outside content into %s. These did: %s.", seq, info.ID, strings.Join(choices, ", "))
		}
	}
	for event, err := range g.config.Ledger.Events(ctx, ledger.Query{After: slices.Min(e.Events) - 1, Limit: 1}) {
		if err != nil {
			return e, err
		}
		e.Since = event.Time.UTC()
	}
	return e, nil
}
