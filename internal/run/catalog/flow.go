package catalog

// MaxBatch is the most steps in one batch.
const MaxBatch = 100

func flowTools() []Tool {
	waiting := looking()
	waiting.Needs, waiting.Runtime, waiting.Health = []string{Always}, "none", "always available"
	waiting.Verification = "the expectation is read back"

	batching := waiting
	for _, part := range []*string{
		&batching.Data, &batching.Network, &batching.SideEffects, &batching.Reversibility,
		&batching.Idempotency, &batching.Retry, &batching.Credentials, &batching.Verification,
	} {
		*part = "as each of its steps"
	}

	finishing := waiting
	finishing.SideEffects, finishing.Reversibility = "records the run as complete", "a later action reopens it, but a run of `belay start` is over"

	return []Tool{
		define(waiting, "wait", "Wait for expect (timeout in s), or a pending approval.",
			expecting(props{"approval": text(""), "target": text(""), "timeout": integer("")}), "approval"),
		define(batching, "batch", `Run steps like {"tool":"click","target":"e3"} until one fails.`,
			object(props{"steps": listOf(object(nil))}, "steps"), "steps"),
		define(finishing, "finish", `End the task. Complete only if expect holds. Any expect has text (shown), gone (text no longer shown), url, title or value (of target): {"text":"Saved"}.`,
			expecting(props{"summary": text(""), "target": text("")}, "summary"), "summary"),
	}
}
