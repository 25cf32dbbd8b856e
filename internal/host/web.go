package host

import "context"

type webParts struct{}

func (h *host) composeWeb(context.Context) error { return nil }
