package settings

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Eligible reads afresh whether a person may start a run, as a saved agent if
// one is named, with this access. Its reasons are creator_ineligible (the
// person, or their role), agent_unavailable, and destination_unavailable (the
// agent may not work in the project).
func (s *Service) Eligible(ctx context.Context, person, agent string, access tool.Access) error {
	who, err := s.Person(ctx, person)
	if tool.Reason(err) != "" {
		return tool.Deny("creator_ineligible", "%s has no access to this Belay, so nothing runs as them. An admin can invite them.", person)
	} else if err != nil {
		return err
	}
	grants, err := policy.Grants(access)
	if err != nil {
		return err
	}
	if !who.Admin && (filepath.IsAbs(access.Policy) || slices.ContainsFunc(grants, func(g policy.Grant) bool { return HostsOwn(g.Capability) })) {
		return tool.Deny("creator_ineligible", "%s is a member, and only an admin may name a folder, secret, profile, plugin or policy file. "+
			"Leave it out, and have an admin run `belay grants add --person %s`.", person, person)
	}
	if agent == "" {
		return nil
	}
	saved, err := s.Agent(ctx, agent)
	if project := cmp.Or(access.Project, gate.DefaultProject); err == nil && !slices.Contains(saved.Projects, project) {
		return tool.Deny("destination_unavailable", "The saved agent %s may not work in the project %s. Its projects are: %s.",
			agent, project, cmp.Or(strings.Join(saved.Projects, ", "), "none"))
	}
	return err
}

func (s *Service) admit(ctx context.Context, spec *gate.Spec) error {
	return s.Eligible(ctx, spec.Person, spec.Agent, spec.Access)
}

func (s *Service) endRuns(ctx context.Context, who api.Person, match func(event.Run) bool) (err error) {
	for _, info := range s.config.Gate.LiveRuns() {
		if r, live := s.config.Gate.Run(info.ID); live && match(info) {
			err = errors.Join(err, r.End(ctx, who.Actor(), gate.Stopped))
		}
	}
	return err
}
