package tool

import "time"

// Call is an agent's request for one action. Args holds JSON values.
type Call struct {
	Tool string         `json:"tool"`
	Args map[string]any `json:"args,omitempty"`
}

// Expect is a state to read back after an action. Every part that is set must
// hold. Text, Gone, URL and Title match a part of what they are compared with.
type Expect struct {
	Text  string  `json:"text,omitempty"`  // is on the screen
	Gone  string  `json:"gone,omitempty"`  // is not on the screen
	URL   string  `json:"url,omitempty"`   // is in the page's address
	Title string  `json:"title,omitempty"` // is in the window's title
	Value *string `json:"value,omitempty"` // is the target's whole value
}

// IsZero reports whether nothing is expected.
func (e Expect) IsZero() bool { return e == Expect{} }

// DefaultWait is how long a call waits for the person before it answers
// [Pending]. MCP clients give up at 60 seconds.
const DefaultWait = 45 * time.Second

// Access is what the person grants a run, in the words of the grant flags.
type Access struct {
	Sites   []string `json:"sites,omitempty"`   // HOST[:PORT], *.example.com, * or a URL
	Allow   []string `json:"allow,omitempty"`   // "ACTION TARGET"
	Read    []string `json:"read,omitempty"`    // absolute folders
	Write   []string `json:"write,omitempty"`   // absolute folders; writes are staged
	Apps    []string `json:"apps,omitempty"`    // commands or .desktop names
	Plugins []string `json:"plugins,omitempty"` // installed plugins
	Secrets []string `json:"secrets,omitempty"` // stored secrets
	Shell   bool     `json:"shell,omitempty"`
	Ports   []string `json:"ports,omitempty"` // HOST:PORT, for plain TCP
	Git     []string `json:"git,omitempty"`   // repositories to fetch over SSH

	Toolchains bool     `json:"toolchains,omitempty"` // the installations that Path leads to, read-only
	Path       []string `json:"path,omitempty"`       // the person's PATH; the default is the host's
	Env        []string `json:"env,omitempty"`        // NAME=VALUE, for the shell, apps and a wrapped agent
	Home       string   `json:"home,omitempty"`       // a saved home for those

	Engine      string `json:"engine,omitempty"`      // where its sandboxes run; the default is what `belay engine use` chose
	Project     string `json:"project,omitempty"`     // whose rules apply
	Profile     string `json:"profile,omitempty"`     // a saved browser login
	Policy      string `json:"policy,omitempty"`      // "standard", "strict" or a file's absolute path
	Destructive string `json:"destructive,omitempty"` // "deny" (the default) or "ask"
}
