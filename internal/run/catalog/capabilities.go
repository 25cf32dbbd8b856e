package catalog

import "github.com/belay-host/belay/tool"

// Connected, in a contract's Needs, makes a tool usable once a plugin or a
// connector is installed.
const Connected = "connected"

func capabilityTools() []Tool {
	searching := tool.Contract{
		Risk: tool.R0, Needs: []string{Connected, "plugin"},
		Data: "the contracts of connectors, and the pinned descriptions of plugins' tools", Network: "none",
		SideEffects: nothing, Reversibility: "nothing to undo", Idempotency: "the same answer", Retry: "never",
		Credentials: "none", Runtime: "the host", Audit: "the call and its reply", Redaction: "stored secrets",
		Verification: "none", Health: "always available",
	}
	calling := tool.Contract{
		Risk: tool.R0, Needs: []string{Connected, "plugin"},
		Data: "as the capability declares", Network: "the sites that the route declares, through the proxy",
		SideEffects: "as the capability declares", Reversibility: "as the capability declares",
		Idempotency: "a write of unknown fate is read back, and sent again only if the person says so",
		Retry:       "after a 429, and on the next rung only when nothing was sent",
		Credentials: "placeholders of the secrets that the route declares",
		Runtime:     "the route's: a sandbox, the proxy, a plugin, or a task in the browser or an app",
		Audit:       "the call, the rung and why better ones were passed over, a write's intent and fate, and the reply",
		Redaction:   "stored secrets", Verification: "the capability's readback", Health: "probes, and recent failures of each route",
	}
	return []Tool{
		define(searching, "capabilities", "Search connected APIs and plugins. Prefer them to the browser.",
			object(props{"search": text(""), "page": integer("")}), "search"),
		define(calling, "call", "Use a capability.",
			object(props{"capability": text(""), "args": object(nil), "page": integer(""), "again": boolean("")}, "capability"), "capability", "args"),
	}
}
