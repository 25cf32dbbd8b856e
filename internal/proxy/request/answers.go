package request

import (
	"cmp"
	"errors"
	"strings"

	"github.com/belay-host/belay/policy"
)

// IsAnswer reports whether the rule is a person's answer to a card: it holds a
// request as they saw it, and covers only what that answer would.
func (rule Rule) IsAnswer() bool {
	return rule.Housekeeping || rule.Values != nil || len(rule.Vary)+len(rule.Search)+len(rule.SQL) > 0
}

func (rule Rule) checkAnswer() error {
	switch {
	case rule.Site == "" || strings.HasPrefix(rule.Site, "*") || rule.Cookie != "":
		return errors.New("name the one site that it is for, with no * and no cookie")
	case rule.Reads == rule.Housekeeping || rule.Risk != 0 || rule.Amount != "" || rule.Actions != nil || rule.Fields != nil:
		return errors.New("with values, vary, search, sql or housekeeping, say either reads: true or housekeeping: true, and give no actions, fields, risk or amount")
	case !strings.HasPrefix(rule.Path, "/") && (rule.Reads || rule.Path != "" || rule.Values != nil):
		return errors.New("give it the path of the request, such as /search")
	}
	return nil
}

// Grant returns an answer as the grant that its card would have made, with no scope yet.
func (rule Rule) Grant() policy.Grant {
	g := policy.Grant{Capability: policy.External, Resource: rule.Site, Constraints: policy.Constraints{Reads: true, Housekeeping: rule.Housekeeping}}
	if rule.Path != "" {
		g.Constraints.Requests = []policy.Pattern{{
			Method: cmp.Or(rule.Method, "POST"), Path: rule.Path, Values: rule.Values, Vary: rule.Vary, Search: rule.Search, SQL: rule.SQL,
		}}
	}
	return g
}

// RulesOf returns the answers that a grant holds.
func RulesOf(g policy.Grant) (rules []Rule) {
	c := g.Constraints
	for _, p := range c.Requests {
		if p.Values == nil {
			p.Values = map[string][]string{}
		}
		rules = append(rules, Rule{
			Site: g.Resource, Method: p.Method, Path: p.Path, Values: p.Values, Vary: p.Vary, Search: p.Search, SQL: p.SQL,
			Reads: !c.Housekeeping, Housekeeping: c.Housekeeping,
		})
	}
	if c.Housekeeping && len(rules) == 0 {
		rules = []Rule{{Site: g.Resource, Housekeeping: true}}
	}
	return rules
}
