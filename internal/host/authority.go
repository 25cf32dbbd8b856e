package host

import "context"

type authorityParts struct{}

func (h *host) composeAuthority(context.Context) error { return nil }
