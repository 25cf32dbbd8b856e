package gate

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// grantBook is every grant, in memory as on disk.
type grantBook struct {
	j    *journal
	rows *store.Table[policy.Grant]
	all  atomic.Pointer[[]policy.Grant] // replaced, never changed
}

func (b *grantBook) allGrants() []policy.Grant { return *b.all.Load() }

// change stores rows, of which nil removes a grant, and adds added to the list.
func (b *grantBook) change(ctx context.Context, rows map[string]*policy.Grant, added ...policy.Grant) error {
	if err := b.rows.Change(ctx, rows); err != nil {
		return err
	}
	all := slices.DeleteFunc(slices.Clone(b.allGrants()), func(old policy.Grant) bool { _, changed := rows[old.ID]; return changed })
	b.all.Store(new(append(all, added...)))
	return nil
}

// Grants returns every grant that has not expired, newest first.
func (b *grantBook) Grants(context.Context) ([]policy.Grant, error) {
	now, grants := b.j.config.Now(), []policy.Grant{}
	for _, grant := range slices.Backward(b.allGrants()) {
		if grant.Expires.IsZero() || now.Before(grant.Expires) {
			grants = append(grants, grant)
		}
	}
	return grants, nil
}

// GrantRevision returns how often a grant has been added or revoked.
func (b *grantBook) GrantRevision(ctx context.Context, id string) (int64, error) {
	return b.rows.Revision(ctx, id)
}

// AddGrants stores grants, all or none, and returns them with their ids. One
// that names a run is bound to that run's person and project.
func (g *Gate) AddGrants(ctx context.Context, actor string, grants ...policy.Grant) ([]policy.Grant, error) {
	g.turn.Lock()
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
	if err := g.change(ctx, rows, grants...); err != nil {
		return nil, err
	}
	g.notify(Notice{Run: grants[0].Run, Grants: true})
	for _, h := range g.holds(nil) {
		h.poke()
	}
	return grants, nil
}

// Revoke removes the grants that match, at once and in live runs too, and
// returns them.
func (b *grantBook) Revoke(ctx context.Context, actor string, match func(policy.Grant) bool) ([]policy.Grant, error) {
	b.j.turn.Lock()
	defer b.j.unlockHeard(ctx)
	return b.revoke(ctx, actor, "revoked", match)
}

func (b *grantBook) revoke(ctx context.Context, actor, change string, match func(policy.Grant) bool) ([]policy.Grant, error) {
	gone, err := b.dropGrants(ctx, match)
	if err != nil {
		return nil, err
	}
	for _, grant := range gone {
		b.j.notify(Notice{Run: grant.Run, Grants: true})
		if err := b.recordGrant(ctx, actor, change, grant); err != nil {
			return nil, err
		}
	}
	return gone, nil
}

func (b *grantBook) dropGrants(ctx context.Context, match func(policy.Grant) bool) ([]policy.Grant, error) {
	var gone []policy.Grant
	rows := map[string]*policy.Grant{}
	for _, grant := range b.allGrants() {
		if match(grant) {
			gone, rows[grant.ID] = append(gone, grant), nil
		}
	}
	if len(gone) == 0 {
		return nil, nil
	}
	return gone, b.change(ctx, rows)
}

func (b *grantBook) recordGrant(ctx context.Context, actor, change string, grant policy.Grant) error {
	_, err := b.j.record(ctx, ledger.Event{Run: grant.Run, Project: grant.Project, Actor: actor}, event.Grant{Change: change, Grant: grant})
	return err
}
