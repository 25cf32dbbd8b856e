package host

import "context"

type windowParts struct{}

func (h *host) composeWindow(context.Context) error { return nil }
