package settings

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Where says whom new grants are for, and for how long.
type Where struct {
	Run     string       `json:"run,omitempty"`
	Scope   policy.Scope `json:"scope,omitempty"`   // default: run with a run, else project
	Person  string       `json:"person,omitempty"`  // whose runs; default: your own
	Expires string       `json:"expires,omitempty"` // a duration, such as 24h
}

// GrantArgs are the arguments of grant.add and grant.prohibit.
type GrantArgs struct {
	Where
	tool.Access
	PassThrough []string `json:"pass_through,omitempty"` // sites whose TLS is left unopened
	Public      bool     `json:"public,omitempty"`       // reading these does not mark a run private
	Staging
}

// LimitArgs are the arguments of grant.limit.
type LimitArgs struct {
	Where
	Project string   `json:"project,omitempty"`
	Sites   []string `json:"sites,omitempty"` // default: all
	Rate    int      `json:"rate,omitempty"`
	Bytes   int64    `json:"bytes,omitempty"`
	Writes  int      `json:"writes,omitempty"`
	Spend   float64  `json:"spend,omitempty"`
}

// IDs are the arguments of grant.revoke and grant.restore.
type IDs struct {
	IDs []string `json:"ids"`
}

func (s *Service) registerGrants() {
	const where = "run or project, scope, person, expires"
	const what = "sites, allow, read, write, apps, plugins, secrets, ports, git (lists), shell, toolchains, "
	Register(s, Operation{Name: "grant.add", Summary: "Grant access", Args: what + "profile, destructive, pass_through, public, only, globs, max_files, max_bytes, " + where, Members: true},
		func(ctx context.Context, who api.Person, args GrantArgs) (Plan, error) {
			return s.planAccess(ctx, who, args, false)
		})
	Register(s, Operation{Name: "grant.prohibit", Summary: "Prohibit access", Args: what + where, Members: true, Safe: true},
		func(ctx context.Context, who api.Person, args GrantArgs) (Plan, error) {
			return s.planAccess(ctx, who, args, true)
		})
	Register(s, Operation{Name: "grant.limit", Summary: "Cap traffic, writes or spend", Args: "rate, bytes, writes, spend, sites, " + where, Members: true, Safe: true}, s.planLimit)
	Register(s, Operation{Name: "grant.revoke", Summary: "Revoke grants; lifting a prohibition or limit needs confirmation", Args: "ids", Members: true, Safe: true}, s.planRevoke)
	Register(s, Operation{Name: "grant.restore", Summary: "Bring back revoked grants", Args: "ids", Members: true}, s.planRestore)
}

// restricts reports whether a grant takes authority away.
func restricts(g policy.Grant) bool { return g.Deny || g.Capability == policy.Limit }

// HostsOwn reports whether a capability reaches what belongs to the host's
// owner: files, logins and installed services. Only an admin can grant those.
func HostsOwn(c policy.Capability) bool {
	return c == policy.Folder || c == policy.Secret || c == policy.Profile || c == policy.Plugin || c == policy.Toolchains || c == policy.Git
}

func (s *Service) planAccess(ctx context.Context, who api.Person, args GrantArgs, deny bool) (Plan, error) {
	if args.Policy != "" {
		return Plan{}, tool.Fail("bad_grant", "A policy is not a grant. Choose it with --policy when a run starts.")
	}
	if args.Home != "" || len(args.Env) > 0 {
		return Plan{}, tool.Fail("bad_grant", "A home and variables are not grants. Give --home and --env when a run starts.")
	}
	if deny && (args.Public || len(args.PassThrough) > 0) {
		return Plan{}, tool.Fail("bad_grant", "A prohibition cannot be public or passed through. Leave those out.")
	}
	grants, err := gate.GrantsOf(args.Access)
	if err != nil {
		return Plan{}, err
	}
	for i := range grants {
		grants[i].Deny, grants[i].Constraints.Public = deny, args.Public
	}
	if err := args.narrow(grants); err != nil {
		return Plan{}, err
	}
	for i, g := range grants {
		switch {
		case !deny || g.Capability != policy.Folder:
		case len(args.Only) > 0 && len(g.Actions) > 1:
			grants[i].Actions = g.Actions[1:] // just those changes: it can still be read
		default:
			grants[i].Actions = nil // --write grants reading too, and what may not be read may not be changed
		}
	}
	blind, err := policy.Grants(tool.Access{Sites: args.PassThrough})
	if err != nil {
		return Plan{}, err
	}
	for _, grant := range blind {
		if grant.Constraints.PassThrough = true; grant.Resource == "*" {
			return Plan{}, tool.Fail("bad_grant", "Pass-through is for named sites, not '*'. Name the site.")
		}
		grants = append(grants, grant)
	}
	if len(grants) == 0 {
		return Plan{}, tool.Fail("bad_grant", "Nothing is named. Give a site, an allow rule, a folder or the like.")
	}
	return s.planAdd(ctx, who, args.Where, args.Project, grants)
}

func (s *Service) planLimit(ctx context.Context, who api.Person, args LimitArgs) (Plan, error) {
	caps := policy.Constraints{Rate: args.Rate, Bytes: args.Bytes, Writes: args.Writes, Spend: args.Spend}
	if caps.Rate == 0 && caps.Bytes == 0 && caps.Writes == 0 && caps.Spend == 0 || caps.Rate < 0 || caps.Bytes < 0 || caps.Writes < 0 || caps.Spend < 0 {
		return Plan{}, tool.Fail("bad_grant", "A limit needs a rate, bytes, writes or spend above zero. To allow none, prohibit it.")
	}
	if len(args.Sites) == 0 {
		args.Sites = []string{"*"}
	}
	grants, err := policy.Grants(tool.Access{Sites: args.Sites})
	if err != nil {
		return Plan{}, err
	}
	for i := range grants {
		grants[i].Capability, grants[i].Constraints = policy.Limit, caps
	}
	return s.planAdd(ctx, who, args.Where, args.Project, grants)
}

// place returns a grant with only the scope, run, project and subject set.
func (s *Service) place(ctx context.Context, who api.Person, where Where, project string) (policy.Grant, error) {
	g := policy.Grant{Scope: where.Scope, Run: where.Run, Project: project}
	person := cmp.Or(where.Person, who.Name)
	if where.Run != "" {
		run, ok := s.config.Gate.Run(where.Run)
		if !ok || !who.Sees(run.Info().Person) {
			return g, tool.Fail("no_such_run", "There is no live run %q. `belay runs` lists them.", where.Run)
		}
		g.Scope, g.Project, person = cmp.Or(g.Scope, policy.Run), run.Info().Project, run.Info().Person
	} else if g.Scope != policy.Global {
		g.Scope, g.Project = cmp.Or(g.Scope, policy.Project), cmp.Or(project, gate.DefaultProject)
		if err := gate.CheckProject(g.Project); err != nil {
			return g, err
		}
	}
	if !who.Sees(person) {
		return g, errRole("change another person's grants")
	}
	if _, err := s.Person(ctx, person); err != nil {
		return g, err
	}
	g.Subject = gate.Actor(person)
	return g, gate.CheckScope(g)
}

func (s *Service) planAdd(ctx context.Context, who api.Person, where Where, project string, grants []policy.Grant) (Plan, error) {
	at, err := s.place(ctx, who, where, project)
	if err != nil {
		return Plan{}, err
	}
	life, err := time.ParseDuration(cmp.Or(where.Expires, "0s"))
	if err != nil || where.Expires != "" && life <= 0 {
		return Plan{}, tool.Fail("bad_grant", "%q is no duration to expire after. Write it like 30m or 24h.", where.Expires)
	}
	for i := range grants {
		g := &grants[i]
		g.Scope, g.Run, g.Project, g.Subject = at.Scope, at.Run, at.Project, at.Subject
		if !who.Admin && !restricts(*g) && HostsOwn(g.Capability) {
			return Plan{}, errRole("grant a " + string(g.Capability))
		}
		if who.Admin && restricts(*g) && where.Person == "" && g.Run == "" {
			g.Subject = "" // an admin's restriction binds everyone
		}
	}
	after := describeGrants(grants)
	if life > 0 {
		after += "\nexpiring after " + life.String()
	}
	return Plan{
		Summary: "Add " + oneLine(grants), Before: "no such grant", After: after,
		Apply: func(ctx context.Context, proposal string) (Result, error) {
			for i := range grants {
				if grants[i].Approval = proposal; life > 0 {
					grants[i].Expires = s.config.Now().Add(life)
				}
			}
			added, err := s.config.Gate.AddGrants(ctx, who.Actor(), grants...)
			return Result{Value: added, Inverse: NewOp("grant.revoke", idsOf(added))}, err
		},
	}, nil
}

func idsOf(grants []policy.Grant) (args IDs) {
	for _, g := range grants {
		args.IDs = append(args.IDs, g.ID)
	}
	return args
}

// pick finds the grants with the given ids that the person may change, and the
// sum of their revisions.
func (s *Service) pick(ctx context.Context, who api.Person, from []policy.Grant, ids []string) (picked []policy.Grant, revision int64, err error) {
	if len(ids) == 0 {
		return nil, 0, tool.Fail("bad_arguments", "No grant is named. `belay grants` lists their ids.")
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		at := slices.IndexFunc(from, func(g policy.Grant) bool { return g.ID == id && sees(who, g) })
		if at < 0 {
			return nil, 0, tool.Fail("no_such_grant", "There is no such grant as %q. `belay grants` lists them.", id)
		}
		if g := from[at]; !who.Admin && (g.Subject != who.Actor() || restricts(g) && g.By != who.Actor()) {
			return nil, 0, errRole("change " + id)
		}
		n, err := s.config.Gate.GrantRevision(ctx, id)
		if err != nil {
			return nil, 0, err
		}
		picked, revision = append(picked, from[at]), revision+n
	}
	return picked, revision, nil
}

func sees(who api.Person, g policy.Grant) bool {
	return who.Admin || g.Subject == "" || g.Subject == who.Actor()
}

func (s *Service) planRevoke(ctx context.Context, who api.Person, args IDs) (Plan, error) {
	all, err := s.config.Gate.Grants(ctx)
	if err != nil {
		return Plan{}, err
	}
	grants, revision, err := s.pick(ctx, who, all, args.IDs)
	if err != nil {
		return Plan{}, err
	}
	return Plan{
		Summary: "Revoke " + oneLine(grants), Target: strings.Join(idsOf(grants).IDs, ", "), Revision: revision,
		Before: describeGrants(grants), After: "revoked", Widens: slices.ContainsFunc(grants, restricts),
		Apply: func(ctx context.Context, _ string) (Result, error) {
			gone, err := s.config.Gate.Revoke(ctx, who.Actor(), func(g policy.Grant) bool { return slices.Contains(args.IDs, g.ID) })
			if err != nil {
				return Result{}, err
			}
			rows := map[string]*policy.Grant{}
			for _, g := range gone {
				g.By = who.Actor()
				rows[g.ID] = &g
			}
			return Result{Inverse: NewOp("grant.restore", args)}, s.revoked.Change(ctx, rows)
		},
	}, nil
}

func (s *Service) planRestore(ctx context.Context, who api.Person, args IDs) (Plan, error) {
	all, err := s.revoked.List(ctx, "")
	if err != nil {
		return Plan{}, err
	}
	grants, revision, err := s.pick(ctx, who, all, args.IDs)
	if err != nil {
		return Plan{}, err
	}
	rows := map[string]*policy.Grant{}
	for _, g := range grants {
		if rows[g.ID] = nil; !who.Admin && (g.By != who.Actor() || HostsOwn(g.Capability)) {
			return Plan{}, errRole("restore " + g.ID)
		}
		if _, live := s.config.Gate.Run(g.Run); g.Run != "" && !live {
			return Plan{}, tool.Fail("run_ended", "%s was for a run that has ended.", g.ID)
		}
	}
	return Plan{
		Summary: "Restore " + oneLine(grants), Target: strings.Join(idsOf(grants).IDs, ", "), Revision: revision,
		Before: "revoked", After: describeGrants(grants),
		Apply: func(ctx context.Context, _ string) (Result, error) {
			if _, err := s.config.Gate.AddGrants(ctx, who.Actor(), grants...); err != nil {
				return Result{}, err
			}
			return Result{Inverse: NewOp("grant.revoke", args)}, s.revoked.Change(ctx, rows)
		},
	}, nil
}

func describeGrants(grants []policy.Grant) string {
	var lines []string
	for _, g := range grants {
		lines = append(lines, fmt.Sprintf("%s (%s, for %s)", gate.DescribeGrant(g), gate.DescribeScope(g), cmp.Or(g.Subject, "everyone")))
	}
	return strings.Join(lines, "\n")
}

func oneLine(grants []policy.Grant) string {
	if len(grants) == 1 {
		return "the grant: " + gate.DescribeGrant(grants[0])
	}
	return fmt.Sprintf("%d grants", len(grants))
}
