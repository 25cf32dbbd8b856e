package host

import "context"

type appsParts struct{}

func (h *host) composeApps(context.Context) error { return nil }
