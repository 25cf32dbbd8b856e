// Package connector reads connector files, and makes their HTTP calls.
//
// A [Connector] describes one service. Each of its capabilities has a tool
// contract, several routes that all have the same effect (a command, an HTTP
// call, a plugin's tool, a task) and, if it writes, a [Readback] that tells
// whether the write took place. This package knows what a route would send; it
// does not choose between routes, and holds no authority.
package connector

import (
	"net/url"
	"slices"
	"time"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// Connector is a parsed connector file.
type Connector struct {
	ID           string // differs whenever its source does
	Name         string
	Version      string
	Description  string
	Publisher    string
	URL          *url.URL // nil if no route needs one
	Auth         Auth
	Health       string // a path that answers a GET while the service is up
	Public       bool   // reading from it does not mark a run private
	Capabilities []*Capability

	vars map[string]string
}

// Auth says how HTTP routes present a secret.
type Auth struct {
	Secret string
	Header string // Authorization by default
	Scheme string // the word before the value: Bearer by default in Authorization
}

// Capability is one thing that a service can do.
type Capability struct {
	Connector  *Connector
	Contract   tool.Contract
	Params     []Param
	Target     string // template of what an approval names
	Page       string // template of the address at which a person can do it
	Idempotent bool   // doing it twice leaves what doing it once does
	Routes     []*Route
	Readback   *Readback

	line yamlfile.Line
}

// Route is one way to do a capability. It has one of HTTP, Plugin, Command and Task.
type Route struct {
	Line    yamlfile.Line
	HTTP    *HTTP
	Plugin  string // with Tool and Args
	Tool    string
	Args    map[string]any
	Command []string
	Task    *task.Task `yaml:"-"`

	// Writes are the requests that the capability's approval covers, such as
	// "POST /issues/new". An HTTP route's is its own request.
	Writes   []string
	Sites    []string // what a command may reach, beside the connector's own site
	Secrets  []string `alias:"secret"` // what a command is given
	Timeout  time.Duration
	Items    string   // where in the JSON result the answer is
	Fields   []string // the parts of each item that the agent is shown
	Verbatim bool     // the result is a document, even if it is JSON
}

// DefaultTimeout bounds a route that names no time-out. A task has none: each
// of its steps has its own.
const DefaultTimeout = 20 * time.Second

// Writes reports whether the capability changes anything.
func (c *Capability) Writes() bool { return c.Contract.Risk > tool.R0 }

// Find returns the named capability, or nil.
func (c *Connector) Find(name string) *Capability {
	for _, capability := range c.Capabilities {
		if capability.Contract.Name == name {
			return capability
		}
	}
	return nil
}

// Site returns the service's origin, or "".
func (c *Connector) Site() string {
	if c.URL == nil {
		return ""
	}
	return c.URL.Scheme + "://" + c.URL.Host
}

// Rung returns the route's place on the ladder.
func (r *Route) Rung() tool.Rung {
	switch {
	case r.HTTP != nil:
		return tool.API
	case r.Plugin != "":
		return tool.MCP
	case r.Task == nil:
		return tool.Code
	case len(r.Task.Grants.Apps) > 0:
		return tool.A11y
	}
	return tool.DOM
}

// Needs returns what a run must have been granted to take the route.
func (c *Capability) Needs(r *Route) tool.Access {
	var needs tool.Access
	switch {
	case r.Plugin != "":
		return tool.Access{Plugins: []string{r.Plugin}}
	case r.HTTP != nil:
		if secret := c.Connector.Auth.Secret; secret != "" && !r.HTTP.Anonymous {
			needs.Secrets = []string{secret}
		}
	case r.Task != nil:
		needs.Sites, needs.Secrets, needs.Apps = r.Task.Grants.Sites, r.Task.Grants.Secrets, r.Task.Grants.Apps
	default:
		needs.Sites, needs.Secrets = r.Sites, r.Secrets
	}
	if site := c.Connector.Site(); site != "" && !slices.Contains(needs.Sites, site) && len(needs.Apps) == 0 {
		needs.Sites = append([]string{site}, needs.Sites...)
	}
	return needs
}
