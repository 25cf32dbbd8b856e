package gate

import (
	"context"
	"slices"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Grants returns the run's permissions of one capability that are in force
// now, less those that a prohibition covers whole. "" stands for all.
func (r *Run) Grants(_ context.Context, capability policy.Capability) ([]policy.Grant, error) {
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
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
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	return slices.DeleteFunc(r.inForce(), func(g policy.Grant) bool { return !g.Deny || g.Capability != capability })
}

// PassThrough reports whether the person asked that TLS to the address's site
// be left unopened.
func (r *Run) PassThrough(address string) bool {
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	visit := policy.Action{Capability: policy.Site, Target: address}
	return slices.ContainsFunc(r.inForce(), func(g policy.Grant) bool { return g.Constraints.PassThrough && g.Covers(visit) })
}

func (r *Run) inForce() []policy.Grant {
	now, person, agent := r.gate.config.Now(), Actor(r.info.Person), "agent:"+r.info.Agent
	var grants []policy.Grant
	for i := range r.gate.grants {
		g := &r.gate.grants[i]
		switch {
		case g.Run != "" && g.Run != r.id,
			g.Project != "" && g.Project != r.info.Project,
			g.Subject != "" && g.Subject != person && g.Subject != agent,
			g.Scope == policy.Step && g.Step != r.step,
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
	at := slices.IndexFunc(g.grants, spent)
	if at < 0 {
		return nil
	}
	grant := g.grants[at]
	if _, err := g.revoke(ctx, "host", "used", spent); err != nil || grant.Capability == policy.External {
		return err
	}
	grant.Scope, grant.Step, grant.Expires = policy.Step, r.step, g.config.Now().Add(stepLife)
	_, err := g.addGrants(ctx, grant.By, []policy.Grant{grant})
	return err
}

// Grants returns every grant that has not expired, newest first.
func (g *Gate) Grants(context.Context) ([]policy.Grant, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now, grants := g.config.Now(), []policy.Grant{}
	for _, grant := range slices.Backward(g.grants) {
		if grant.Expires.IsZero() || now.Before(grant.Expires) {
			grants = append(grants, grant)
		}
	}
	return grants, nil
}

// GrantRevision returns how often a grant has been added or revoked.
func (g *Gate) GrantRevision(ctx context.Context, id string) (int64, error) {
	return g.grantRows.Revision(ctx, id)
}

// AddGrants stores grants, all or none, and returns them with their ids. One
// that names a run is bound to that run's person and project.
func (g *Gate) AddGrants(ctx context.Context, actor string, grants ...policy.Grant) ([]policy.Grant, error) {
	g.mu.Lock()
	defer g.unlockHeard(ctx)
	grants = slices.Clone(grants)
	for i, grant := range grants {
		if err := CheckScope(grant); err != nil {
			return nil, err
		}
		if grant.Run != "" {
			r, ok := g.live[grant.Run]
			if !ok {
				return nil, tool.Fail("run_ended", "The run %s is not live, so it takes no grant. `belay runs` lists the runs.", grant.Run)
			}
			r.bind(&grants[i])
		}
	}
	return g.addGrants(ctx, actor, grants)
}

// CheckScope refuses a grant whose scope does not fit its run and project.
func CheckScope(g policy.Grant) error {
	var fits bool
	switch g.Scope {
	case policy.Once, policy.Step, policy.Run:
		fits = g.Run != ""
	case policy.Project:
		fits = g.Run == "" && g.Project != ""
	case policy.Global:
		fits = g.Run == "" && g.Project == ""
	default:
		return errScope(g.Scope)
	}
	if !fits {
		return tool.Fail("bad_scope", "The scope %s does not fit: once, step and run need a run, project needs a project, and global takes neither.", g.Scope)
	}
	return nil
}

func errScope(scope policy.Scope) error {
	return tool.Fail("bad_scope", "%q is no scope. Use once, step, run, project or global.", scope)
}

func (g *Gate) addGrants(ctx context.Context, actor string, grants []policy.Grant) ([]policy.Grant, error) {
	if len(grants) == 0 {
		return grants, nil
	}
	rows := map[string]*policy.Grant{}
	for i := range grants {
		grant := &grants[i]
		if grant.ID == "" {
			grant.ID = NewID("grt")
		}
		grant.By, grant.Created, rows[grant.ID] = actor, g.config.Now(), grant
		if err := g.recordGrant(ctx, actor, "added", *grant); err != nil {
			return nil, err
		}
	}
	if err := g.grantRows.Change(ctx, rows); err != nil {
		return nil, err
	}
	g.grants = append(slices.DeleteFunc(g.grants, func(old policy.Grant) bool { return rows[old.ID] != nil }), grants...)
	g.notify(Notice{Run: grants[0].Run, Grants: true})
	for _, h := range g.pending {
		h.poke()
	}
	return grants, nil
}

// Revoke removes the grants that match, at once and in live runs too, and
// returns them.
func (g *Gate) Revoke(ctx context.Context, actor string, match func(policy.Grant) bool) ([]policy.Grant, error) {
	g.mu.Lock()
	defer g.unlockHeard(ctx)
	return g.revoke(ctx, actor, "revoked", match)
}

func (g *Gate) revoke(ctx context.Context, actor, change string, match func(policy.Grant) bool) ([]policy.Grant, error) {
	gone, err := g.dropGrants(ctx, match)
	if err != nil {
		return nil, err
	}
	for _, grant := range gone {
		g.notify(Notice{Run: grant.Run, Grants: true})
		if err := g.recordGrant(ctx, actor, change, grant); err != nil {
			return nil, err
		}
	}
	return gone, nil
}

func (g *Gate) dropGrants(ctx context.Context, match func(policy.Grant) bool) ([]policy.Grant, error) {
	var gone []policy.Grant
	rows := map[string]*policy.Grant{}
	for _, grant := range g.grants {
		if match(grant) {
			gone, rows[grant.ID] = append(gone, grant), nil
		}
	}
	if len(gone) == 0 {
		return nil, nil
	}
	if err := g.grantRows.Change(ctx, rows); err != nil {
		return nil, err
	}
	g.grants = slices.DeleteFunc(g.grants, match)
	for _, grant := range gone {
		if grant.Run != "" {
			delete(g.usage, grant.ID)
		}
	}
	return gone, nil
}

func (g *Gate) recordGrant(ctx context.Context, actor, change string, grant policy.Grant) error {
	_, err := g.record(ctx, ledger.Event{Run: grant.Run, Project: grant.Project, Actor: actor}, event.Grant{Change: change, Grant: grant})
	return err
}
