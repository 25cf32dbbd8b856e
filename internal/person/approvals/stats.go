package approvals

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

// noisyFrom is how many prompts make one action worth a rule.
const noisyFrom = 3

// Stats counts prompts. Each list has the most prompts first.
type Stats struct {
	Prompts int     `json:"prompts"`
	Runs    []Tally `json:"runs"`
	Rules   []Tally `json:"rules"` // by the reason for asking
	Sites   []Tally `json:"sites"`
	Noisy   []Tally `json:"noisy"` // actions that keep asking and keep getting one answer
}

// Tally is the prompts that share a name.
type Tally struct {
	Name       string `json:"name"`
	Prompts    int    `json:"prompts"`
	Approved   int    `json:"approved"`
	Denied     int    `json:"denied"`
	Unanswered int    `json:"unanswered"`
	Advice     string `json:"advice,omitempty"`
}

func count(all []event.Approval) Stats {
	action := func(a event.Approval) string {
		if len(a.Scopes) < 2 {
			return "" // no rule could answer it
		}
		if a.Capability == policy.Site {
			return "site " + a.Site
		}
		return cmp.Or(a.Shape, fmt.Sprintf("%s %s", a.Verb, a.Target))
	}
	stats := Stats{
		Prompts: len(all), Noisy: []Tally{},
		Runs:  tally(all, func(a event.Approval) string { return a.RunID }),
		Rules: tally(all, func(a event.Approval) string { return a.Reason }),
		Sites: tally(all, func(a event.Approval) string { return a.Site }),
	}
	for _, t := range tally(all, action) {
		switch {
		case t.Prompts < noisyFrom, t.Approved > 0 && t.Denied > 0:
			continue
		case t.Approved > 0:
			t.Advice = "Never refused: next time approve it with --scope run or project, or with --reads if it changes nothing."
		case t.Denied > 0:
			t.Advice = "Never approved: prohibit it with `belay grants add --deny`."
		default:
			t.Advice = "Never answered: if it is a page's own request, approve it with --housekeeping."
		}
		stats.Noisy = append(stats.Noisy, t)
	}
	return stats
}

func tally(all []event.Approval, name func(event.Approval) string) []Tally {
	tallies, at := []Tally{}, map[string]int{}
	for _, a := range all {
		key := name(a)
		if key == "" {
			continue
		}
		if _, ok := at[key]; !ok {
			at[key], tallies = len(tallies), append(tallies, Tally{Name: key})
		}
		t := &tallies[at[key]]
		switch t.Prompts++; a.Status {
		case gate.Approved:
			t.Approved++
		case gate.Denied:
			t.Denied++
		default:
			t.Unanswered++
		}
	}
	slices.SortStableFunc(tallies, func(a, b Tally) int { return b.Prompts - a.Prompts })
	return tallies
}
