// Package ask handles the `request` tool, an agent's one way to ask for
// more. It opens an approval or a proposal and reports the answer. It holds no
// path to either's decision, so an agent cannot grant or answer anything.
package ask

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// maxText bounds a reason, question or target, which the person must read whole.
const maxText = 1500

// Proposals is as much of the management service as an agent may reach.
type Proposals interface {
	Person(ctx context.Context, name string) (api.Person, error)
	Operations(who api.Person) []settings.Classed
	Propose(ctx context.Context, run event.Run, reason string, ops ...event.Op) (event.Proposal, error)
	Await(ctx context.Context, id string) (event.Proposal, error)
}

type args struct {
	Kind, Target, Reason string
	Changes              []map[string]any
}

// Handler returns the tool's handler. toolchains makes the card that lists those.
func Handler(proposals Proposals, toolchains func(r *run.Run, summary string) gate.Action) run.Handler {
	return func(ctx context.Context, s *run.Step) (tool.Reply, error) {
		var a args
		if err := s.Bind(&a); err != nil {
			return tool.Reply{}, err
		}
		if a.Target = strings.TrimSpace(a.Target); len(a.Target) > maxText || len(a.Reason) > maxText {
			return tool.Reply{}, tool.Fail("bad_arguments", "target and reason take at most %d bytes each. Be brief.", maxText)
		}
		switch a.Kind {
		case "question":
			return question(ctx, s, a)
		case "takeover":
			return takeover(ctx, s, a)
		case "toolchains":
			if held, err := s.Run.Gate.Grants(ctx, policy.Toolchains); err != nil || len(held) > 0 {
				return tool.Reply{Outcome: tool.OK, Summary: "this run has the toolchains already"}, err
			}
			_, err := s.Authorize(ctx, toolchains(s.Run, strings.TrimSuffix("The agent asks to use your toolchains: "+a.Reason, ": ")))
			return tool.Reply{Outcome: tool.OK, Rung: tool.Person, Summary: "granted: the person's toolchains now come first in the shell"}, err
		case "change":
			return change(ctx, s, proposals, a)
		}
		return access(ctx, s, a)
	}
}

func question(ctx context.Context, s *run.Step, a args) (tool.Reply, error) {
	text := cmp.Or(a.Target, strings.TrimSpace(a.Reason))
	if text == "" {
		return tool.Reply{}, tool.Fail("bad_arguments", "there is no question. Put it in target.")
	}
	permit, err := s.Authorize(ctx, gate.Action{
		Action: policy.Action{Capability: policy.Question, Verb: "answer", Target: text}, Summary: "The agent asks: " + text,
	})
	if err != nil {
		return tool.Reply{}, err
	}
	return tool.Reply{Outcome: tool.OK, Rung: tool.Person, Summary: "the person answered", Body: permit.Answer}, nil
}

func takeover(ctx context.Context, s *run.Step, a args) (tool.Reply, error) {
	surface := s.Run.Live().Surface
	_, err := s.Authorize(ctx, gate.Action{
		Action: policy.Action{Capability: policy.Takeover, Verb: "use", Target: string(surface)}, Surface: surface,
		Summary: strings.TrimSuffix("The agent asks you to take over: "+cmp.Or(a.Reason, a.Target), ": "),
	})
	return tool.Reply{Outcome: tool.OK, Rung: tool.Person, Summary: "the person returned control. Take a snapshot."}, err
}

func access(ctx context.Context, s *run.Step, a args) (tool.Reply, error) {
	target := []string{a.Target}
	wanted := map[string]tool.Access{
		"site": {Sites: target}, "allow": {Allow: target}, "read": {Read: target}, "write": {Write: target}, "app": {Apps: target},
		"plugin": {Plugins: target}, "secret": {Secrets: target}, "shell": {Shell: true}, "port": {Ports: target}, "destructive": {Destructive: "ask"},
	}[a.Kind]
	if a.Target == "" && a.Kind != "shell" && a.Kind != "destructive" {
		return tool.Reply{}, tool.Fail("bad_arguments", "a request for %s needs a target. Say which.", a.Kind)
	}
	grants, err := gate.GrantsOf(wanted)
	if err != nil {
		return tool.Reply{}, err
	}
	grant := grants[0]
	if grant.Capability == policy.Port { // so that its first connection does not ask again
		grants = append(grants, policy.Grant{Capability: policy.External, Resource: grant.Resource, Actions: []string{policy.TCP}})
	}
	what := gate.DescribeGrant(grant)
	held, err := s.Run.Gate.Grants(ctx, grant.Capability)
	if err != nil {
		return tool.Reply{}, err
	}
	if slices.ContainsFunc(held, func(g policy.Grant) bool {
		return g.Scope == policy.Run && g.Resource == grant.Resource && slices.Equal(g.Actions, grant.Actions) && reflect.DeepEqual(g.Constraints, grant.Constraints)
	}) {
		return tool.Reply{Outcome: tool.OK, Summary: "this run has that already: " + what}, nil
	}
	action := gate.Action{
		Action: policy.Action{Capability: grant.Capability, Verb: "use", Target: grant.Resource}, Grant: grants,
		Summary: "The agent asks for a grant: " + what, Consequences: []string{consequence(grant)},
	}
	if n := len(grant.Actions); n > 0 {
		action.Verb = grant.Actions[min(n-1, 1)]
	}
	if grant.Capability == policy.Site && !strings.HasPrefix(grant.Resource, "*") {
		action.Target = "https://" + grant.Resource
	}
	if a.Reason != "" {
		action.Fields = []event.Field{{Name: "its reason", Value: a.Reason}}
	}
	if _, err := s.Authorize(ctx, action); err != nil {
		return tool.Reply{}, err
	}
	return tool.Reply{Outcome: tool.OK, Rung: tool.Person, Summary: "granted: " + what}, nil
}

func consequence(g policy.Grant) string {
	switch g.Capability {
	case policy.Site:
		if g.Resource == "*" {
			g.Resource = "any public site"
		}
		return fmt.Sprintf("The agent can read %s, and put anything it knows into its addresses and fields.", g.Resource)
	case policy.External:
		return "Every change that matches, up to R3, is then sent without being shown to you, whatever the run has read."
	case policy.Folder:
		return "The agent can read everything in it but secret files. Changes, if granted, are staged until you apply them."
	case policy.Port:
		return policy.Unseen
	case policy.Secret:
		return "The agent can sign in with it on its own site, without seeing it."
	case policy.Destructive:
		return "Destructive actions are then put to you, each with a typed confirmation, instead of being denied."
	}
	return "The agent can use it, in a sandbox."
}
