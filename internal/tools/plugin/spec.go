package plugin

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// DefaultTimeout bounds a call, and is below the 60 seconds at which MCP
// clients give up.
const DefaultTimeout = 50 * time.Second

// Spec is all that a plugin declares. It gets nothing else.
type Spec struct {
	Name    string            `json:"name"`
	Command []string          `json:"command,omitempty" doc:"A local server, run in a sandbox"`
	Dir     string            `json:"dir,omitempty" doc:"Its working folder"`
	Env     map[string]string `json:"env,omitempty" doc:"Plain settings, never credentials"`

	URL      string            `json:"url,omitempty" doc:"A remote server, over streamable HTTP"`
	Headers  map[string]string `json:"headers,omitempty" doc:"Plain headers, never credentials"`
	Header   string            `json:"header,omitempty" doc:"Carries the secret; by default Authorization, as a bearer token"`
	OAuth    bool              `json:"oauth,omitempty"`
	ClientID string            `json:"client_id,omitempty" doc:"For an OAuth server that does not register clients itself"`
	// The secret's value is never here, since a declaration is stored as plain text.
	ClientSecret string `json:"client_secret,omitempty" doc:"The name of the stored secret that holds that client's secret"`
	Redirect     string `json:"redirect_url,omitempty" doc:"The address on this machine that the client is registered with; by default any free port"`

	Sites   []string `json:"sites,omitempty"`
	Allow   []string `json:"allow,omitempty" doc:"The only requests that its writes may send; by default any to its sites"`
	Read    []string `json:"read,omitempty"`
	Write   []string `json:"write,omitempty"`
	Secrets []string `json:"secrets,omitempty"`

	Public  bool    `json:"public,omitempty" doc:"Reading from it does not mark a run private"`
	Timeout float64 `json:"timeout_seconds,omitempty"`
}

var (
	validName     = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)
	validVariable = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// Check refuses a declaration that cannot work, or that would store a credential.
func (s Spec) Check() error {
	switch {
	case !validName.MatchString(s.Name):
		return badSpec("%.60q cannot name a plugin. Use 1 to 40 lower-case letters, digits, - or _.", s.Name)
	case (len(s.Command) == 0) == (s.URL == ""):
		return badSpec("a plugin has either a command, after --, or a --url.")
	case s.URL == "" && (s.OAuth || s.Header != "" || len(s.Headers) > 0):
		return badSpec("OAuth and headers are for a remote plugin. Give its --url.")
	case s.Timeout < 0:
		return badSpec("the time-out cannot be negative.")
	}
	if what := s.credential(); what != "" {
		return badSpec("%.80s looks like a credential, and would be stored as plain text. Store it with `belay secret set NAME --site HOST --env VARIABLE`, then give --secret NAME.", what)
	}
	for name := range s.Env {
		if !validVariable.MatchString(name) {
			return badSpec("%.60q cannot name a variable. Write NAME=VALUE.", name)
		}
	}
	if _, err := policy.Grants(s.access()); err != nil {
		return err
	}
	if s.URL != "" {
		return s.checkRemote()
	}
	for _, folder := range slices.Concat(s.Read, s.Write) {
		if _, err := os.Stat(folder); err != nil {
			return badSpec("the folder %s cannot be opened. Check the path.", folder)
		}
	}
	if slices.Contains([]string{"docker", "podman"}, s.Command[0]) {
		return badSpec("a sandbox cannot run %s, and is a container already. Give the server's own command.", s.Command[0])
	}
	return nil
}

func (s Spec) checkRemote() error {
	u, err := url.Parse(s.URL)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http":
		return badSpec("%.100q is no address. Write https://HOST/PATH.", s.URL)
	case u.User != nil:
		return badSpec("the address holds a user or password. Store it with `belay secret set`, then give --secret NAME.")
	case s.OAuth && u.Scheme == "http" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback():
		return badSpec("OAuth needs an https address.")
	case len(s.Read)+len(s.Write)+len(s.Env)+len(s.Allow) > 0:
		return badSpec("a remote plugin runs elsewhere, so it takes no folders, variables or --allow.")
	case s.ClientSecret != "" && s.ClientID == "":
		return badSpec("--client-secret needs the --client-id that it belongs to.")
	case s.Redirect != "" && callbackAddress(s.Redirect) == "":
		return badSpec("%.100q is no address on this machine. Write the one that the client is registered with, like http://localhost:8123/callback.", s.Redirect)
	case len(s.Secrets) > 1, len(s.Secrets) == 1 && s.OAuth:
		return badSpec("a remote plugin signs in with one --secret, or with --oauth.")
	}
	return nil
}

// callbackAddress returns where to listen for a redirect, or "" if it does not lead here.
func callbackAddress(redirect string) string {
	u, err := url.Parse(redirect)
	if err != nil || u.Scheme != "http" || u.Port() == "" {
		return ""
	}
	host := u.Hostname()
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return ""
	}
	return net.JoinHostPort(host, u.Port())
}

func badSpec(format string, args ...any) error { return tool.Fail("bad_plugin", format, args...) }

// access is the declaration in the words of the grant flags.
func (s Spec) access() tool.Access {
	sites := s.Sites
	if u, err := url.Parse(s.URL); err == nil && u.Host != "" {
		sites = append([]string{u.Scheme + "://" + u.Host}, sites...)
	}
	return tool.Access{Sites: sites, Allow: s.Allow, Read: s.Read, Write: s.Write, Secrets: s.Secrets}
}

// Surface is where the gate sees the plugin's requests come from.
func (s Spec) Surface() tool.Surface { return tool.PluginSurface(s.Name) }

// Writes returns the requests that an approved write of the plugin may send.
func (s Spec) Writes() []string {
	if len(s.Allow) > 0 {
		return s.Allow
	}
	return []string{"* *"} // the gate keeps a confined surface to its declared sites
}

// Sealed reports whether every effect of the plugin passes through the proxy.
func (s Spec) Sealed() bool { return s.URL == "" && len(s.Write) == 0 }

func (s Spec) timeout() time.Duration {
	return cmp.Or(time.Duration(s.Timeout*float64(time.Second)), DefaultTimeout)
}
