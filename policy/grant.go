package policy

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/policy/internal/target"
)

// Scope is how long a grant lasts.
type Scope string

// The scopes, from the narrowest.
const (
	Once    Scope = "once"
	Step    Scope = "step"
	Run     Scope = "run"
	Project Scope = "project"
	Global  Scope = "global"
)

// Grant is a person's stored decision: a permission or, with Deny, a prohibition.
type Grant struct {
	ID string `json:"id"`
	// Subject is "person:NAME" for that person's runs, "agent:NAME" for a saved
	// agent's, or "" for anyone's.
	Subject     string      `json:"subject"`
	Capability  Capability  `json:"capability"`
	Resource    string      `json:"resource"`
	Actions     []string    `json:"actions,omitempty"` // none means all
	Constraints Constraints `json:"constraints,omitzero"`
	Scope       Scope       `json:"scope"`
	Deny        bool        `json:"deny,omitempty"`

	Run      string    `json:"run,omitempty"`
	Step     string    `json:"step,omitempty"`
	Project  string    `json:"project,omitempty"`
	Approval string    `json:"approval,omitempty"` // the approval or proposal that made it
	By       string    `json:"by,omitempty"`       // the actor who made it
	Created  time.Time `json:"created_at,omitzero"`
	Expires  time.Time `json:"expires_at,omitzero"`
}

// Constraints narrow or qualify a grant.
type Constraints struct {
	Shape       string `json:"shape,omitempty"`        // only requests of this shape
	Exact       bool   `json:"exact,omitempty"`        // a * in the resource stands for itself
	Reads       bool   `json:"reads,omitempty"`        // these requests only read
	PassThrough bool   `json:"pass_through,omitempty"` // the site's TLS is not intercepted
	Public      bool   `json:"public,omitempty"`       // reading it does not mark a run private
	Alias       string `json:"alias,omitempty"`        // a folder's path as typed, when that is a link

	// With Reads: the requests that the person saw, and whether they said that a
	// site's pages may send their own. Whoever reads requests enforces these, by
	// passing on only a grant that fits.
	Requests     []Pattern `json:"requests,omitempty"`
	Housekeeping bool      `json:"housekeeping,omitempty"`

	// What may be staged in a [Folder], with Bytes. Whoever stages enforces these.
	Globs []string `json:"globs,omitempty"`
	Files int      `json:"files,omitempty"`

	// The caps of a [Limit]. Zero is no cap.
	Rate   int     `json:"rate,omitempty"` // requests a minute
	Bytes  int64   `json:"bytes,omitempty"`
	Writes int     `json:"writes,omitempty"`
	Spend  float64 `json:"spend,omitempty"`
}

// Covers reports whether the grant speaks of the action. It does not look at
// subject, scope or expiry: the caller passes on only grants that are in force.
func (g Grant) Covers(a Action) bool {
	if g.Capability == Limit {
		return g.Resource == "*" || g.coversSite(a)
	}
	if g.Capability == Site && g.Deny && len(g.Actions) == 0 && a.Capability == External {
		return g.coversSite(a)
	}
	if g.Capability != a.Capability && (g.Capability != External || !a.Writes()) {
		return false
	}
	if g.Constraints.Shape != "" && g.Constraints.Shape != a.Shape {
		return false
	}
	verb := func(v string) bool { return target.Glob(strings.ToLower(v), strings.ToLower(a.Verb)) }
	if len(g.Actions) > 0 && !slices.ContainsFunc(g.Actions, verb) {
		return false
	}
	switch g.Capability {
	case Site:
		return g.coversSite(a) && (g.Deny || g.Resource != "*" || !a.internal())
	case External:
		if g.Constraints.Exact {
			return g.Resource == a.Target
		}
		if a.Site() == "" {
			return target.Glob(g.Resource, a.Target)
		}
		if g.Deny {
			return g.prohibitsRequest(a)
		}
		return target.MatchRequest(g.Resource, a.Target) && (g.named() || !a.internal())
	case Folder:
		rel, err := filepath.Rel(g.Resource, a.Target)
		return err == nil && filepath.IsLocal(rel)
	case Git:
		return target.Glob(g.Resource, a.Target)
	case Shell, Destructive, Toolchains:
		return true
	}
	return g.Resource == a.Target || g.Deny && g.Resource == "*"
}

// coversSite reads a restriction widely: with no port, it means every port.
func (g Grant) coversSite(a Action) bool {
	site := a.Site()
	return target.MatchSite(g.Resource, site) || (g.Deny || g.Capability == Limit) && target.MatchAnyPort(g.Resource, site)
}

// prohibitsRequest reads a prohibition as widely. Under the action * its
// resource is still as it was typed, perhaps as a URL.
func (g Grant) prohibitsRequest(a Action) bool {
	pattern, err := target.ParseRequest(g.Resource)
	if err != nil {
		pattern = g.Resource
	}
	if site, _, _ := strings.Cut(pattern, "/"); target.MatchAnyPort(site, a.Site()) {
		pattern = a.Site() + pattern[len(site):]
	}
	return target.MatchRequest(pattern, a.Target)
}

// named reports whether the grant names its target, as opposed to any target.
func (g Grant) named() bool {
	first, _, _ := strings.Cut(g.Resource, "/")
	return strings.Trim(first, "*") != ""
}

// forRun reports whether the grant is a decision made for one run that names
// both the action and its target.
func (g Grant) forRun() bool {
	wild := func(verb string) bool { return strings.Contains(verb, "*") }
	return g.Run != "" && g.named() && len(g.Actions) > 0 && !slices.ContainsFunc(g.Actions, wild)
}

// Site returns the "host[:port]" that the action reaches, or "" if it has none.
func (a Action) Site() string {
	switch {
	case a.Capability == Site:
		return target.SiteOfURL(a.Target)
	case a.Capability == External && (a.Shape != "" || target.IsRequest(a.Verb)):
		site, _ := target.SplitRequest(a.Target)
		return site
	}
	return ""
}

func (a Action) internal() bool { return a.Private || target.Internal(a.Site()) }
