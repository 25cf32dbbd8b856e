package gate

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Spec describes a run to begin.
type Spec struct {
	Name   string
	Door   string
	Person string // default: Owner
	Agent  string // a saved agent
	Client string // identifies the client process, whose marks the run inherits
	Batch  string // shared by runs that divide some work, so that none repeats another
	Access tool.Access
	DryRun bool // external writes are refused
}

var projectName = regexp.MustCompile(`^[\pL\pN][\pL\pN\pM ._-]*$`)

// CheckProject refuses a name that no project can have.
func CheckProject(name string) error {
	if !projectName.MatchString(name) || utf8.RuneCountInString(name) > 64 {
		return tool.Fail("bad_project", "%q is no project name. Use up to 64 letters, digits, spaces, dots, dashes and underscores.", name)
	}
	return nil
}

// Begin starts a run with the grants that its spec names.
func (g *Gate) Begin(ctx context.Context, spec Spec) (*Run, error) {
	spec.Person = cmp.Or(spec.Person, Owner)
	spec.Access.Project = cmp.Or(spec.Access.Project, DefaultProject)
	if err := CheckProject(spec.Access.Project); err != nil {
		return nil, err
	}
	rules, err := loadPolicy(spec.Access.Policy)
	if err != nil {
		return nil, err
	}
	grants, err := GrantsOf(spec.Access)
	if err != nil {
		return nil, err
	}
	if err := g.checkAdmission(ctx, &spec); err != nil {
		return nil, err
	}
	r, err := g.begin(ctx, spec, rules, grants)
	if err != nil {
		return nil, err
	}
	// A person removed since the first check had no live run to end yet.
	if err := g.checkAdmission(ctx, &spec); err != nil {
		_ = r.End(ctx, "host", Stopped)
		return nil, err
	}
	return r, nil
}

func (g *Gate) begin(ctx context.Context, spec Spec, rules *policy.Policy, grants []policy.Grant) (*Run, error) {
	g.turn.Lock()
	defer g.unlock()
	id := NewID("run")
	r := &Run{
		gate: g, id: id, batch: spec.Batch, policy: rules, done: make(chan struct{}), changed: make(chan struct{}),
		consents: newConsents(), steps: map[string]bool{},
		info: event.Run{
			ID: id, Name: g.config.Redact(spec.Name), Door: spec.Door, Project: spec.Access.Project, Person: spec.Person,
			Agent: spec.Agent, Client: spec.Client, Access: spec.Access, Policy: rules.Name, DryRun: spec.DryRun,
			Status: Running, Control: event.Agent, Started: g.config.Now(),
		},
	}
	causes, err := g.inherited(ctx, spec.Client)
	if err != nil {
		return nil, err
	}
	r.marks.put(marksOf(rules, causes), causes)
	actor := Actor(spec.Person)
	if err := r.recordStart(ctx, actor); err != nil {
		return nil, err
	}
	if err := r.save(ctx); err != nil {
		return nil, err
	}
	for i := range grants {
		grants[i].Scope = policy.Run
		r.bind(&grants[i])
	}
	if _, err := g.addGrants(ctx, actor, grants); err != nil {
		return nil, err
	}
	g.roster.mu.Lock()
	g.live[id] = r
	g.roster.mu.Unlock()
	g.notify(Notice{Run: id, Control: true})
	return r, nil
}

// GrantsOf is [policy.Grants] with each folder checked, and resolved to its
// real path. The path as typed is kept as the grant's alias.
func GrantsOf(access tool.Access) ([]policy.Grant, error) {
	grants, err := policy.Grants(access)
	for i, grant := range grants {
		if grant.Capability != policy.Folder {
			continue
		}
		path, err := hostpath.Real(grant.Resource)
		if err != nil {
			return nil, tool.Fail("bad_grant", "The folder %s cannot be opened (%v). Create it, or check its path.", grant.Resource, err)
		}
		if path != grant.Resource {
			grants[i].Resource, grants[i].Constraints.Alias = path, grant.Resource
		}
	}
	return grants, err
}

// ReadPolicy returns a shipped policy or the one in a file, unverified.
func ReadPolicy(name string) (*policy.Policy, error) {
	if !filepath.IsAbs(name) {
		return policy.Shipped(cmp.Or(name, "standard"))
	}
	data, err := yamlfile.ReadFile(name, yamlfile.MaxSize)
	if err != nil {
		return nil, err
	}
	return policy.Parse(name, data)
}

// loadPolicy is [ReadPolicy] for a policy that the host is to enforce.
func loadPolicy(name string) (*policy.Policy, error) {
	p, err := ReadPolicy(name)
	if err != nil {
		return nil, err
	}
	return p, cmp.Or(p.Verify().Err(), CheckMarks(p))
}

// CheckMarks refuses a policy that lacks the two marks that the host sets.
func CheckMarks(p *policy.Policy) error {
	for _, mark := range []policy.Mark{policy.Outside, policy.Private} {
		if !slices.Contains(p.Labels[markLabel(mark)].Sets, mark) {
			return tool.Fail("bad_policy", "In %s, the label %s must set the mark %s.", p.Name, markLabel(mark), mark)
		}
	}
	return nil
}
