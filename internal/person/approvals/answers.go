package approvals

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Answers are "this only reads" and housekeeping answers, as rules of network.yaml.
type Answers struct {
	Rules []request.Rule `json:"rules" nullable:"false"`
}

type answersQuery struct {
	Site    string `query:"site" required:"true"`
	Project string `query:"project"`
}

type answersInput struct {
	Project string `query:"project"`
	Body    Answers
}

// answers returns the person's standing answers in a project, oldest first.
func (s service) answers(ctx context.Context, who api.Person, project string) ([]request.Rule, error) {
	grants, err := s.gate.Grants(ctx)
	rules := []request.Rule{}
	for _, g := range slices.Backward(grants) {
		if g.Subject == who.Actor() && g.Run == "" && (g.Project == "" || g.Project == cmp.Or(project, gate.DefaultProject)) {
			rules = append(rules, request.RulesOf(g)...)
		}
	}
	return rules, err
}

func (s service) exportAnswers(ctx context.Context, who api.Person, in *answersQuery) (Answers, error) {
	site, _, err := request.ParseSite(in.Site)
	if err != nil {
		return Answers{}, tool.Fail("bad_arguments", "%v.", err)
	}
	rules, err := s.answers(ctx, who, in.Project)
	return Answers{slices.DeleteFunc(rules, func(rule request.Rule) bool { return rule.Site != site })}, err
}

// importAnswers stores those of the answers that the project lacks, and returns them.
func (s service) importAnswers(ctx context.Context, who api.Person, in *answersInput) (Answers, error) {
	known, err := s.answers(ctx, who, in.Project)
	if err != nil {
		return Answers{}, err
	}
	key := func(rule request.Rule) string {
		text, _ := json.Marshal(rule.Grant()) // it is plain data
		return string(text)
	}
	added := Answers{[]request.Rule{}}
	var grants []policy.Grant
	for i, rule := range in.Body.Rules {
		if err := rule.Check(); err != nil {
			return Answers{}, tool.Fail("bad_arguments", "Rule %d cannot be used: %v.", i+1, err)
		}
		if !rule.IsAnswer() {
			return Answers{}, tool.Fail("bad_arguments", "Rule %d is no answer to a card, so nothing was imported. Put it in network.yaml.", i+1)
		}
		if !slices.ContainsFunc(slices.Concat(known, added.Rules), func(other request.Rule) bool { return key(other) == key(rule) }) {
			g := rule.Grant()
			g.Subject, g.Scope, g.Project = who.Actor(), policy.Project, cmp.Or(in.Project, gate.DefaultProject)
			grants, added.Rules = append(grants, g), append(added.Rules, rule)
		}
	}
	_, err = s.gate.AddGrants(ctx, who.Actor(), grants...)
	return added, err
}
