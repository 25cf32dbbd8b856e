package gate

import (
	"fmt"
	"slices"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// The words with which a card's alternatives begin.
const (
	AlwaysAllow  = "Always allow this"
	OnlyReads    = "This only reads"
	Housekeeping = "Allow housekeeping"
	FullControl  = "Give full control"
)

// offer says on a card which answers it takes.
func (r *Run) offer(c *event.Approval, members []*member) {
	a := members[0].action
	all := func(test func(*member) bool) bool {
		return !slices.ContainsFunc(members, func(m *member) bool { return !test(m) })
	}
	standing := all(func(m *member) bool {
		return m.decision.Risk < tool.R4 && !slices.Contains([]string{"question", "takeover", "pass_through", "unknown_fate", "in_flight", "consequential"}, m.decision.Reason)
	})
	switch {
	case a.Grant != nil:
		c.RequestedScope, c.Scopes = policy.Run, c.Scopes[2:]
	case !standing:
		c.Scopes = c.Scopes[:1]
	case a.Writes():
		c.OfferReads = all(func(m *member) bool { return m.action.Reads != nil })
		c.OfferHousekeeping, c.OfferControl = all(func(m *member) bool { return m.action.Routine }), a.Opaque
	case members[0].decision.Grant == "":
		c.RequestedScope = policy.Run // a first use: once would ask again at the next click
	}
	lasts := fmt.Sprintf(" It lasts in the project %s until you revoke it.", c.Project)
	if c.OfferHousekeeping {
		c.Alternatives = append(c.Alternatives, Housekeeping+": this site's pages may send their own requests, but nothing that the agent did or typed."+lasts)
	}
	if c.OfferReads {
		c.Alternatives = append(c.Alternatives, OnlyReads+": requests with the same words then pass, whatever their numbers"+r.freed(c, members)+"."+lasts)
	}
	if c.OfferControl {
		c.Alternatives = append(c.Alternatives, fmt.Sprintf("%s: until this run ends, it may do on %s all that you can, unasked. Only what speaks of deleting, money or security still asks.", FullControl, c.Site))
	}
	if len(c.Scopes) > 1 {
		c.Alternatives = append(c.Alternatives, AlwaysAllow+": for the run, or until you revoke it for the project or everywhere."+r.caution(a))
	}
	if c.Surface != "" && c.Capability != policy.Takeover {
		c.Alternatives = append(c.Alternatives, "Take over and do it yourself.")
	}
	c.Alternatives = append(c.Alternatives, "Deny this step.", "Deny it and stop the run.")
}

// freed words the text that "this only reads" leaves free, and lists on the card what the person can add to that.
func (r *Run) freed(c *event.Approval, members []*member) (text string) {
	var search, sql []string
	for _, m := range members {
		p := m.action.Reads
		search, sql, c.MayVary = append(search, p.Search...), append(sql, p.SQL...), append(c.MayVary, p.Tickable...)
	}
	slices.Sort(c.MayVary)
	if c.MayVary = slices.Compact(c.MayVary); len(search) > 0 {
		text += fmt.Sprintf(", with any search in %q", search[0])
	}
	if len(sql) > 0 {
		text += fmt.Sprintf(", with any SQL that only reads in %q", sql[0])
	}
	return text
}

// caution warns if a rule for the project would not let the action through in this run.
func (r *Run) caution(a Action) string {
	rule := grantFor(a)
	s := policy.Situation{Marks: r.marks.set, Grants: append(r.inForce(), rule), PrivateSite: r.marks.privateSite()}
	s.Grants = slices.DeleteFunc(s.Grants, func(g policy.Grant) bool { return g.Constraints.Reads })
	if !a.Writes() || r.policy.Decide(s, a.Action).Decision == policy.Allow {
		return ""
	}
	return " With this run's marks (it has read both private data and outside content), a rule for the project or everywhere will not count here: only one for the run will."
}
