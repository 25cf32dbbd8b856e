package settings

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Agent is a saved agent. Its instructions are only words for a model: what it
// may do is in Projects and Allow, which nothing but a confirmed change widens.
type Agent struct {
	Name         string   `json:"name"`
	Description  string   `json:"description"`
	Instructions string   `json:"instructions"`
	Projects     []string `json:"projects"` // the only ones it may run in
	// Allow is the external actions that it is pre-authorised for, as
	// "ACTION TARGET". They are stored as grants, and read from there.
	Allow []string `json:"allow"`
}

// AgentArgs are the arguments of agent.save. What is left out stays as it is.
type AgentArgs struct {
	Name         string    `json:"name"`
	Description  *string   `json:"description,omitempty"`
	Instructions *string   `json:"instructions,omitempty"`
	Projects     *[]string `json:"projects,omitempty"`
	Allow        *[]string `json:"allow,omitempty"`
}

// Named is the argument of an operation that takes only a name.
type Named struct {
	Name string `json:"name"`
}

type described struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pN\pM._@-]*$`)

func checkName(name string) error {
	if !namePattern.MatchString(name) || utf8.RuneCountInString(name) > 64 {
		return tool.Fail("bad_name", "%q is no name. Use up to 64 letters, digits, dots, dashes and underscores, with no spaces.", name)
	}
	return nil
}

func (s *Service) registerAgents() {
	Register(s, Operation{Name: "agent.save", Summary: "Create or change a saved agent", Args: "name, description, instructions, projects (list), allow (list)"}, s.planSaveAgent)
	Register(s, Operation{Name: "agent.delete", Summary: "Delete a saved agent and end its runs", Args: "name"}, s.planDeleteAgent)
	Register(s, Operation{Name: "agent.describe", Summary: "Change the line that lists show for a saved agent", Args: "name, description", Cosmetic: true},
		func(ctx context.Context, who api.Person, args described) (Plan, error) {
			old, err := s.Agent(ctx, args.Name)
			if err != nil {
				return Plan{}, err
			}
			plan, err := s.planSaveAgent(ctx, who, AgentArgs{Name: args.Name, Description: &args.Description})
			save := plan.Apply
			plan.Apply = func(ctx context.Context, proposal string) (Result, error) {
				_, err := save(ctx, proposal)
				return Result{Inverse: NewOp("agent.describe", described{old.Name, old.Description})}, err
			}
			return plan, err
		})
}

// Agent returns a saved agent. If there is none, its reason is agent_unavailable.
func (s *Service) Agent(ctx context.Context, name string) (Agent, error) {
	agent, ok, err := s.agents.Get(ctx, name)
	if err != nil {
		return agent, err
	}
	if !ok {
		return Agent{Name: name}, tool.Fail("agent_unavailable", "There is no saved agent %q. `belay agents` lists them.", name)
	}
	grants, err := s.config.Gate.Grants(ctx)
	agent.Allow = allowList(slices.DeleteFunc(grants, func(g policy.Grant) bool { return g.Subject != "agent:"+name }))
	return agent, err
}

// Agents returns the saved agents, by name.
func (s *Service) Agents(ctx context.Context) ([]Agent, error) {
	agents, err := s.agents.List(ctx, "")
	for i := 0; err == nil && i < len(agents); i++ {
		agents[i], err = s.Agent(ctx, agents[i].Name)
	}
	return agents, err
}

func allowList(grants []policy.Grant) []string {
	list := []string{}
	for _, g := range grants {
		list = append(list, strings.Join(g.Actions, ",")+" "+g.Resource)
	}
	slices.Sort(list)
	return slices.Compact(list)
}

func (a Agent) String() string {
	return fmt.Sprintf("description: %s\nprojects: %s\nallow: %s\ninstructions: %s", a.Description, strings.Join(a.Projects, ", "), strings.Join(a.Allow, ", "), a.Instructions)
}

func (a Agent) saveOp() *event.Op {
	return NewOp("agent.save", AgentArgs{a.Name, &a.Description, &a.Instructions, &a.Projects, &a.Allow})
}

func (s *Service) planSaveAgent(ctx context.Context, who api.Person, args AgentArgs) (Plan, error) {
	if err := checkName(args.Name); err != nil {
		return Plan{}, err
	}
	old, err := s.Agent(ctx, args.Name)
	plan := Plan{Summary: "Change the saved agent " + args.Name, Target: "agent:" + args.Name, Before: old.String()}
	inverse := old.saveOp()
	if tool.Reason(err) == "agent_unavailable" {
		plan.Summary, plan.Before, inverse = "Create the saved agent "+args.Name, "no such agent", NewOp("agent.delete", Named{args.Name})
	} else if err != nil {
		return Plan{}, err
	}
	agent := Agent{
		Name: args.Name, Description: *cmp.Or(args.Description, &old.Description), Instructions: *cmp.Or(args.Instructions, &old.Instructions),
		Projects: append([]string{}, *cmp.Or(args.Projects, &old.Projects)...),
	}
	if len(agent.Description) > 200 {
		return Plan{}, tool.Fail("bad_arguments", "A description takes at most 200 bytes. Put the rest in the instructions.")
	}
	for _, project := range agent.Projects {
		if err := gate.CheckProject(project); err != nil {
			return Plan{}, err
		}
	}
	grants, err := policy.Grants(tool.Access{Allow: *cmp.Or(args.Allow, &old.Allow)})
	if err != nil {
		return Plan{}, err
	}
	agent.Allow = allowList(grants)
	plan.After = agent.String()
	plan.Apply = func(ctx context.Context, proposal string) (Result, error) {
		if old.Allow == nil || !slices.Equal(agent.Allow, old.Allow) { // a new agent inherits no namesake's grants
			if err := s.replaceGrants(ctx, who, plan.Target, proposal, grants); err != nil {
				return Result{}, err
			}
		}
		row := agent
		row.Allow = nil
		if err := s.agents.Put(ctx, agent.Name, row); err != nil {
			return Result{}, err
		}
		return Result{Value: agent, Inverse: inverse}, s.endRuns(ctx, who, func(run event.Run) bool {
			return run.Agent == agent.Name && !slices.Contains(agent.Projects, run.Project)
		})
	}
	plan.Revision, err = s.agents.Revision(ctx, args.Name)
	return plan, err
}

func (s *Service) planDeleteAgent(ctx context.Context, who api.Person, args Named) (Plan, error) {
	old, err := s.Agent(ctx, args.Name)
	if err != nil {
		return Plan{}, err
	}
	revision, err := s.agents.Revision(ctx, args.Name)
	return Plan{
		Summary: "Delete the saved agent " + old.Name, Target: "agent:" + old.Name, Revision: revision, Before: old.String(), After: "no such agent",
		Apply: func(ctx context.Context, proposal string) (Result, error) {
			if err := s.replaceGrants(ctx, who, "agent:"+old.Name, proposal, nil); err != nil {
				return Result{}, err
			}
			if err := s.agents.Delete(ctx, old.Name); err != nil {
				return Result{}, err
			}
			return Result{Inverse: old.saveOp()}, s.endRuns(ctx, who, func(run event.Run) bool { return run.Agent == old.Name })
		},
	}, err
}

// replaceGrants revokes before it adds, so that a failure leaves less, not more.
func (s *Service) replaceGrants(ctx context.Context, who api.Person, subject, proposal string, grants []policy.Grant) error {
	if _, err := s.config.Gate.Revoke(ctx, who.Actor(), func(g policy.Grant) bool { return g.Subject == subject }); err != nil {
		return err
	}
	for i := range grants {
		grants[i].Subject, grants[i].Scope, grants[i].Approval = subject, policy.Global, proposal
	}
	_, err := s.config.Gate.AddGrants(ctx, who.Actor(), grants...)
	return err
}
