package host

import "context"

type upperParts struct{}

func (h *host) composeUpper(context.Context) error { return nil }
