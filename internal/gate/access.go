package gate

import (
	"context"
	"slices"

	"github.com/belay-host/belay/policy"
)

// Grants returns the run's permissions of one capability that are in force
// now, less those that a prohibition covers whole. "" stands for all.
func (r *Run) Grants(_ context.Context, capability policy.Capability) ([]policy.Grant, error) {
	all := r.inForce()
	var grants []policy.Grant
	for _, grant := range all {
		if grant.Deny || grant.Constraints.PassThrough || capability != "" && grant.Capability != capability {
			continue
		}
		whole := policy.Action{Capability: grant.Capability, Target: grant.Resource}
		if !slices.ContainsFunc(all, func(g policy.Grant) bool { return g.Deny && g.Covers(whole) }) {
			grants = append(grants, grant)
		}
	}
	return grants, nil
}

// Prohibitions returns the run's prohibitions of one capability.
func (r *Run) Prohibitions(capability policy.Capability) []policy.Grant {
	return slices.DeleteFunc(r.inForce(), func(g policy.Grant) bool { return !g.Deny || g.Capability != capability })
}

// PassThrough reports whether the person asked that TLS to the address's site
// be left unopened.
func (r *Run) PassThrough(address string) bool {
	visit := policy.Action{Capability: policy.Site, Target: address}
	return slices.ContainsFunc(r.inForce(), func(g policy.Grant) bool { return g.Constraints.PassThrough && g.Covers(visit) })
}

func (r *Run) inForce() []policy.Grant {
	r.mu.Lock()
	step := r.step
	r.mu.Unlock()
	now, person, agent, all := r.gate.config.Now(), Actor(r.info.Person), "agent:"+r.info.Agent, r.gate.allGrants()
	var grants []policy.Grant
	for i := range all {
		g := &all[i]
		switch {
		case g.Run != "" && g.Run != r.id,
			g.Project != "" && g.Project != r.info.Project,
			g.Subject != "" && g.Subject != person && g.Subject != agent,
			g.Scope == policy.Step && g.Step != step,
			!g.Expires.IsZero() && !now.Before(g.Expires):
		default:
			grants = append(grants, *g)
		}
	}
	return grants
}

// bind ties a grant to the run's person and to as much of the run as its scope says.
func (r *Run) bind(g *policy.Grant) {
	g.Subject = Actor(r.info.Person)
	if g.Scope != policy.Global {
		g.Project = r.info.Project
	}
	if g.Scope != policy.Global && g.Scope != policy.Project {
		g.Run = r.id
	}
	if g.Scope == policy.Step {
		g.Step = r.step
	}
}

// spend uses up a grant if its scope is once. One use of a site or a folder is
// several decisions, so such a grant lasts out the step.
func (r *Run) spend(ctx context.Context, id string) error {
	g := r.gate
	spent := func(grant policy.Grant) bool { return grant.Scope == policy.Once && grant.ID == id }
	at := slices.IndexFunc(g.allGrants(), spent)
	if at < 0 {
		return nil
	}
	grant := g.allGrants()[at]
	if _, err := g.revoke(ctx, "host", "used", spent); err != nil || grant.Capability == policy.External {
		return err
	}
	grant.Scope, grant.Step, grant.Expires = policy.Step, r.step, g.config.Now().Add(stepLife)
	_, err := g.addGrants(ctx, grant.By, []policy.Grant{grant})
	return err
}
