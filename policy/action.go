package policy

import (
	"strings"

	"github.com/belay-host/belay/tool"
)

// Capability is a kind of thing that can be granted.
type Capability string

// The capabilities, with the verbs and targets of their actions.
const (
	// Observe looks at what is already on a surface. It needs no grant.
	Observe Capability = "observe"
	// Site takes a URL. Its verbs are "read" (a document, or a program's
	// request), "load" (a page's subresource), "input" (a click or key), "look"
	// (scroll, hover), "type" and "evaluate".
	Site Capability = "site"
	// External changes something elsewhere: an HTTP method or "WEBSOCKET" with
	// "host[:port]/path", "upload" with a host, or a capability's name with its
	// target.
	External Capability = "external"
	// Folder takes an absolute real path, to "read", "create", "modify" or "delete".
	Folder Capability = "folder"
	// App takes a name, to "use", or to "press" a control of R3 or above.
	App Capability = "app"
	// Secret takes a name, to "use" through a placeholder or to "type" for real.
	Secret Capability = "secret"

	Shell    Capability = "shell"
	Plugin   Capability = "plugin"
	Profile  Capability = "profile"
	Question Capability = "question" // always asks
	Takeover Capability = "takeover" // always asks

	// Port takes "host:port", which sandboxes can then try to reach over [TCP].
	Port Capability = "port"
	// Git takes a [Repository], to "read" over SSH with the person's key.
	Git Capability = "git"
	// Toolchains shows sandboxes the installations on the person's PATH.
	Toolchains Capability = "toolchains"

	// Destructive, as a grant, makes R5 actions ask instead of being denied.
	Destructive Capability = "destructive"
	// Limit, as a grant, caps traffic to the sites that its resource matches.
	Limit Capability = "limit"
)

// Action is one thing that an agent, or a page on its behalf, wants to do.
type Action struct {
	Capability Capability `json:"capability"`
	Verb       string     `json:"verb,omitempty"`
	Target     string     `json:"target,omitempty"`
	// Risk can raise the class that the capability and verb give, never lower it.
	Risk tool.Risk `json:"risk,omitempty"`
	// Shape is set on HTTP requests, whatever their method. It is equal for
	// those that one remembered answer should cover.
	Shape string `json:"shape,omitempty"`
	// Secret names the secret that this request signs in with. That secret's
	// grant is then the approval of the request, up to R3.
	Secret string  `json:"secret,omitempty"`
	Amount float64 `json:"amount,omitempty"` // money that it spends
	Bytes  int64   `json:"bytes,omitempty"`  // size of what it sends
	// Private says that the target's name resolves to a loopback or private
	// address. Literal addresses and localhost are recognised without it.
	Private bool `json:"private,omitempty"`
	// Own says that the [Site] is served from inside the run. It is never set on a
	// request that is about to leave.
	Own bool `json:"own,omitempty"`
}

// Class returns the action's risk, or no class for an unknown capability.
func (a Action) Class() tool.Risk {
	var least tool.Risk
	switch a.Capability {
	case Observe, Question:
		least = tool.R0
	case Site, Folder:
		least = tool.R1
		if a.Verb == "read" || a.Verb == "load" {
			least = tool.R0
		}
	case App, Shell, Plugin, Secret, Profile, Takeover, Toolchains, Port, Git:
		least = tool.R1
	case External:
		least = tool.R3
		if strings.EqualFold(a.Verb, "DELETE") {
			least = tool.R5
		}
	case Destructive:
		least = tool.R4
	default:
		return 0
	}
	if a.Amount != 0 {
		least = max(least, tool.R4)
	}
	return max(least, a.Risk)
}

// Writes reports whether the action changes something external.
func (a Action) Writes() bool {
	return a.Capability == External || a.Capability == App && a.Class() >= tool.R3
}
