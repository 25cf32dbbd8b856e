package capability

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/internal/tools/health"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

const (
	probeTimeout = 10 * time.Second
	// probeAge is how long one probe serves for the writes after it.
	probeAge = 30 * time.Second
)

var errUnhealthy = errors.New("unhealthy")

// candidate is a route in its place on the ladder, or a rung that has none.
type candidate struct {
	rung    tool.Rung
	route   *connector.Route
	skip    ladder.Reason
	detail  string
	missing []policy.Action // the grants that it lacks
	resting bool            // it lacks nothing, but failed lately
}

func (c candidate) open() bool { return c.skip == "" }

// plan returns the ladder of the job as it stands. It sends nothing.
func (j *job) plan(ctx context.Context) []candidate {
	var candidates []candidate
	for _, rung := range j.pref.rungs() {
		before := len(candidates)
		for _, route := range j.Routes {
			if route.Rung() == rung {
				c := candidate{rung: rung, route: route}
				c.skip, c.detail = j.judge(ctx, &c)
				candidates = append(candidates, c)
			}
		}
		if len(candidates) == before {
			candidates = append(candidates, candidate{rung: rung, skip: ladder.None})
		}
	}
	if !slices.ContainsFunc(candidates, candidate.open) && !j.hypothetical { // a resting route beats none
		for i, c := range candidates {
			if c.resting {
				candidates[i].skip = ""
			}
		}
	}
	return candidates
}

// judge says why a route cannot be taken, if it cannot.
func (j *job) judge(ctx context.Context, c *candidate) (ladder.Reason, string) {
	route := c.route
	switch {
	case slices.Contains(j.pref.Exclude, c.rung):
		return ladder.Privacy, "the project " + j.pref.Project + " excludes this rung"
	case route.Plugin != "" && matchAny(j.pref.Hide, route.String()):
		return ladder.Privacy, "the project " + j.pref.Project + " hides " + route.String()
	case route.Task != nil && j.step == nil && !j.hypothetical:
		return ladder.None, "a task runs only in an agent's run"
	}
	if reason, why := j.absent(ctx, route); reason != "" {
		return reason, why
	}
	var flags []string
	for _, need := range needs(j.Needs(route)) {
		if !j.approved[need] && !j.run.Gate.Allows(ctx, gate.Action{Action: need}) {
			c.missing, flags = append(c.missing, need), append(flags, fmt.Sprintf("--%s %s", need.Capability, need.Target))
		}
	}
	if len(flags) > 0 {
		return ladder.NotGranted, "the run lacks " + strings.Join(flags, " ")
	}
	status := j.health(route)
	switch c.resting = status.Resting(time.Now()); {
	case c.resting && j.causes:
		return ladder.Unhealthy, "it failed lately: " + status.Cause
	case c.resting: // the cause may quote what another run read
		return ladder.Unhealthy, "it failed lately"
	}
	return "", ""
}

// absent says which plugin, tool or secret of a route cannot be had.
func (j *job) absent(ctx context.Context, route *connector.Route) (ladder.Reason, string) {
	names := j.Needs(route).Secrets
	if route.Plugin != "" {
		p, err := j.s.cfg.Plugins.Get(ctx, route.Plugin)
		if err != nil {
			return ladder.None, "no plugin is named " + route.Plugin
		}
		switch t, err := p.Tool(route.Tool); {
		case tool.Reason(err) == "tool_changed":
			return ladder.Unhealthy, route.String() + " has changed, and is off until the person reviews it"
		case err != nil:
			return ladder.None, route.Plugin + " has no tool " + route.Tool
		case t.Risk > j.Contract.Risk:
			return ladder.None, fmt.Sprintf("%s is labelled %s, above the capability's %s", route, t.Risk, j.Contract.Risk)
		}
		names = p.Secrets
	}
	for _, name := range names {
		switch info, err := j.s.cfg.Secrets.Info(ctx, j.pref.Project, name); {
		case err != nil || info.Name == "":
			return ladder.None, "no secret is named " + name
		case info.Status == secrets.Expired, info.Status == secrets.Inaccessible:
			return ladder.Unhealthy, "the secret " + name + " is " + info.Status
		}
	}
	return "", ""
}

// needs returns the uses that access must allow.
func needs(access tool.Access) []policy.Action {
	var uses []policy.Action
	for _, site := range access.Sites {
		if !strings.Contains(site, "://") {
			site = "https://" + site
		}
		uses = append(uses, policy.Action{Capability: policy.Site, Verb: "read", Target: strings.Replace(site, "*", "any", 1)})
	}
	for _, kind := range []struct {
		capability policy.Capability
		names      []string
	}{{policy.Secret, access.Secrets}, {policy.Plugin, access.Plugins}, {policy.App, access.Apps}} {
		for _, name := range kind.names {
			uses = append(uses, policy.Action{Capability: kind.capability, Verb: "use", Target: name})
		}
	}
	return uses
}

// healthKey names what a route's failure says is unwell: all of a service's API
// fails together, but a command or a task on its own.
func healthKey(c *connector.Capability, route *connector.Route) string {
	if route.HTTP != nil {
		return fmt.Sprint(c.Connector.ID, " api ", route.HTTP.Anonymous)
	}
	return fmt.Sprint(c.Connector.ID, " ", c.Contract.Name, " ", slices.Index(c.Routes, route))
}

func probeKey(c *connector.Connector) string { return c.ID + " probe" }

func (j *job) health(route *connector.Route) health.Status {
	return j.s.routeHealth(j.Capability, route)
}

func (s *Service) routeHealth(c *connector.Capability, route *connector.Route) health.Status {
	if route.Plugin != "" {
		return s.cfg.Plugins.Health(route.Plugin)
	}
	status, probed := s.health.Status(healthKey(c, route)), s.health.Status(probeKey(c.Connector))
	if route.HTTP != nil && (probed.Resting(time.Now()) || status.At.IsZero()) {
		return probed
	}
	return status
}

func (j *job) surface() tool.Surface { return tool.ConnectorSurface(j.Connector.Name) }

// prepare puts a route's needs to the gate, and confines its requests to them.
// An API is probed before a write, which a failing server would leave in doubt.
func (j *job) prepare(ctx context.Context, route *connector.Route) error {
	if route.Task != nil {
		return nil // each of its steps is gated
	}
	access := j.Needs(route)
	for _, need := range needs(access) {
		if j.approved[need] {
			continue
		}
		if err := j.run.Gate.Check(ctx, gate.Action{Action: need, Step: j.stepID()}); err != nil {
			return errors.Join(err, tool.ErrNotDelivered)
		}
	}
	if route.Plugin != "" {
		return nil
	}
	if err := j.run.Gate.Confine(j.surface(), access); err != nil {
		return errors.Join(err, tool.ErrNotDelivered)
	}
	probed := j.s.health.Status(probeKey(j.Connector))
	if route.HTTP != nil && j.Writes() && (probed.Failures+j.health(route).Failures > 0 || time.Since(probed.At) > probeAge) {
		return j.probe(ctx)
	}
	return nil
}

func (j *job) stepID() string {
	if j.step == nil {
		return ""
	}
	return j.step.ID
}

// probe asks the service's health path, if it has one.
func (j *job) probe(ctx context.Context) error {
	if j.Connector.Health == "" {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := j.Connector.Probe(bounded, j.s.cfg.Proxy.Transport(j.run.Gate, j.surface()))
	if err == nil {
		j.s.health.Worked(probeKey(j.Connector))
		return nil
	}
	if reply := tool.ReplyTo(err); reply.Outcome == tool.Error && ctx.Err() == nil {
		err = tool.Fail("unhealthy", "its probe failed: %s", reply.Summary)
		j.s.health.Failed(probeKey(j.Connector), reply.Summary)
	}
	return errors.Join(err, errUnhealthy, tool.ErrNotDelivered)
}
