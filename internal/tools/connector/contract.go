package connector

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// terms are the parts of a contract that only a connector's author knows.
type terms struct {
	Data          string
	SideEffects   string `yaml:"side_effects"`
	Reversibility string
}

// complete fills in the contract. What Belay itself enforces is derived from
// the routes, so the contract cannot promise otherwise.
func (c *Capability) complete(f *capabilityFile, defaults terms) {
	var sites, secrets, needs, rungs []string
	for _, route := range c.Routes {
		access := c.Needs(route)
		sites, secrets = append(sites, access.Sites...), append(secrets, access.Secrets...)
		rungs = append(rungs, string(route.Rung()))
		switch {
		case route.Plugin != "":
			needs = append(needs, string(policy.Plugin))
		case len(access.Apps) > 0:
			needs = append(needs, string(policy.App))
		default:
			needs = append(needs, string(policy.Site))
		}
	}
	k := &c.Contract
	k.Input, k.Output = schemaOf(c.Params), cmp.Or(f.Output, &tool.Schema{Type: "string", Description: "what the route answered"})
	k.Needs, k.Network, k.Credentials, k.Runtime = slices.Compact(slices.Sorted(slices.Values(needs))), listed(sites), listed(secrets), listed(rungs)
	k.Data = cmp.Or(f.Data, defaults.Data)
	k.Audit = "the call, the rung and why better ones were passed over, each request, and the reply"
	k.Redaction = "stored secrets"
	k.Health = "recent failures"
	if c.Connector.Health != "" {
		k.Health = "GET " + c.Connector.Health + ", and recent failures"
	}
	if !c.Writes() {
		k.SideEffects, k.Reversibility, k.Verification = "none", "nothing to undo", "none"
		k.Idempotency, k.Retry = "reads again", "after a 429, and on the next rung after a failure"
		return
	}
	k.SideEffects, k.Reversibility = cmp.Or(f.SideEffects, defaults.SideEffects), cmp.Or(f.Reversibility, defaults.Reversibility)
	k.Idempotency, k.Verification = "makes the change again", "none: the service's answer is reported"
	k.Retry = "after a 429, and on the next rung only when nothing was sent"
	if c.Idempotent {
		k.Idempotency = "changes nothing more"
	}
	if c.Readback != nil {
		k.Verification = "read back with " + c.Readback.Capability
	}
}

func listed(words []string) string {
	return cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), ", "), "none")
}
