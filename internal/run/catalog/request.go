package catalog

import "github.com/belay-host/belay/tool"

func requestTools() []Tool {
	asking := tool.Contract{
		Risk: tool.R0, Needs: []string{Always},
		Data: "the person's answer", Network: "none",
		SideEffects:   "opens an approval or a proposal; only the person's answer changes anything",
		Reversibility: "a grant can be revoked, and most changes undone",
		Idempotency:   "the same request shares its card; a new proposal replaces the run's last",
		Retry:         "never", Credentials: "none", Runtime: "none",
		Audit: "the request, the card and the answer", Redaction: "secrets",
		Verification: "reports the answer only once it is in force", Health: "always available",
	}
	return []Tool{
		define(asking, "request", "Ask the person for access to target, a takeover, an answer (target: the question), or a settings change (no changes: list them).",
			object(props{
				"kind":   oneOf("site", "allow", "read", "write", "app", "shell", "toolchains", "port", "plugin", "secret", "destructive", "takeover", "question", "change"),
				"target": text(""), "reason": text(""), "changes": listOf(object(nil)),
			}, "kind"), "kind", "target"),
	}
}
