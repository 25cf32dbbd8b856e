package host

import "context"

type agentsParts struct{}

func (h *host) composeAgents(context.Context) error { return nil }
