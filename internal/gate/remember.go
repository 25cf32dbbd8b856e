package gate

import (
	"slices"
	"time"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// stepLife bounds a grant for one step, in case no next step comes to end it.
const stepLife = 2 * time.Minute

// fullControl is what a run may do on a site of which it has full control.
var fullControl = []string{"WEBSOCKET", "POST", "PUT", "PATCH", "upload"}

// remember returns the grants that a yes makes.
func (h *hold) remember(answer event.Answer) []policy.Grant {
	first, scope := h.members[0].action, answer.Scope
	var grants []policy.Grant
	switch site := (policy.Grant{Capability: policy.External, Resource: first.Site()}); {
	case first.Grant != nil:
		grants = slices.Clone(first.Grant)
	case first.Capability == policy.Question || h.card.Risk >= tool.R4 || h.card.Reason == "pass_through":
	case answer.FullControl:
		site.Actions = fullControl
		grants = append(grants, site)
	case answer.Reads || answer.Housekeeping:
		grants = h.patterns(answer)
	case !first.Writes() || scope != policy.Once:
		for _, m := range h.members {
			if g := grantFor(m.action); !slices.ContainsFunc(grants, func(other policy.Grant) bool { return DescribeGrant(other) == DescribeGrant(g) }) {
				grants = append(grants, g)
			}
		}
	}
	for i := range grants {
		// One use of a site or a folder is several decisions, so "once" lasts the step.
		if grants[i].Scope, grants[i].Approval = scope, h.id; scope == policy.Once && first.Grant == nil {
			grants[i].Scope = policy.Step
		}
		if grants[i].Scope == policy.Step {
			grants[i].Expires = h.run.gate.config.Now().Add(stepLife)
		}
		h.run.bind(&grants[i])
	}
	return grants
}

// patterns returns, for each site on the card, the requests that the person says change nothing.
func (h *hold) patterns(answer event.Answer) (grants []policy.Grant) {
	for _, m := range h.members {
		a := m.action
		i := slices.IndexFunc(grants, func(g policy.Grant) bool { return g.Resource == a.Site() })
		if i < 0 {
			i, grants = len(grants), append(grants, policy.Grant{
				Capability: policy.External, Resource: a.Site(), Constraints: policy.Constraints{Reads: true, Housekeeping: answer.Housekeeping},
			})
		}
		if c := &grants[i].Constraints; answer.Reads {
			c.Requests = append(c.Requests, h.run.redacted(a.Reads.Tick(answer.Vary)))
		} else if a.Sample != nil {
			c.Requests = append(c.Requests, h.run.redacted(*a.Sample))
		}
	}
	return grants
}

// redacted keeps out of a stored pattern what its card did not show.
func (r *Run) redacted(p policy.Pattern) policy.Pattern {
	values := map[string][]string{}
	for name, list := range p.Values {
		for _, value := range list {
			values[name] = append(values[name], r.gate.config.Redact(r.Concealed(event.Field{Name: name, Value: value})))
		}
	}
	p.Path, p.Values = r.gate.config.Redact(p.Path), values
	return p
}

// grantFor returns the grant that allows an action from now on, with no scope yet.
func grantFor(a Action) policy.Grant {
	grant := policy.Grant{Capability: a.Capability, Resource: a.Target}
	switch {
	case a.Writes():
		grant.Capability, grant.Actions = policy.External, []string{a.Verb}
		grant.Constraints = policy.Constraints{Shape: a.Shape, Exact: true}
		if a.Shape != "" && a.Site() != "" {
			grant.Resource, grant.Constraints.Exact = a.Site(), false
		}
	case a.Capability == policy.Site:
		grant.Resource = a.Site()
	case a.Capability == policy.Folder:
		if grant.Actions = []string{"read"}; a.Verb != "read" {
			grant.Actions = append(grant.Actions, "create", "modify", "delete")
		}
	}
	return grant
}
