package tool

import "strings"

// Surface names the part of a run that an action or a request belongs to. Each
// has a sandbox, or a way through the proxy, of its own.
type Surface string

// The surfaces that a run has at most one of.
const (
	BrowserSurface Surface = "browser"
	ShellSurface   Surface = "shell"
	FetchSurface   Surface = "fetch" // what `read` fetches without a browser
	AgentSurface   Surface = "agent" // a wrapped agent
)

// AppSurface is the surface of a desktop app.
func AppSurface(name string) Surface { return Surface("app:" + name) }

// PluginSurface is the surface of a plugin.
func PluginSurface(name string) Surface { return Surface("plugin:" + name) }

// ConnectorSurface is the surface of a connector's requests and commands.
func ConnectorSurface(name string) Surface { return Surface("connector:" + name) }

// App returns the app's name if s is an app, and otherwise s itself.
func (s Surface) App() (name string, ok bool) { return strings.CutPrefix(string(s), "app:") }

// IsPlugin reports whether s is a plugin.
func (s Surface) IsPlugin() bool { return strings.HasPrefix(string(s), "plugin:") }

// IsScreen reports whether s has a display: it is the browser or an app.
func (s Surface) IsScreen() bool {
	_, isApp := s.App()
	return isApp || s == BrowserSurface
}
