package host

import "context"

type filesParts struct{}

func (h *host) composeFiles(context.Context) error { return nil }
