package host

import (
	"context"
	"errors"
	"fmt"

	"github.com/belay-host/belay/internal/person/approvals"
	"github.com/belay-host/belay/internal/person/inbox"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/ledger/event"
)

type authorityParts struct {
	manage *settings.Service
	inbox  inbox.Inbox
}

func (h *host) composeAuthority(ctx context.Context) (err error) {
	h.manage, err = settings.New(ctx, settings.Config{Store: h.store, Ledger: h.ledger, Gate: h.gate, Redact: h.redactor.Redact})
	if err != nil {
		return fmt.Errorf("start the management service: %w", err)
	}
	h.manage.OnExcise(h.resetSurfaces)
	h.manage.Routes(h.api)
	approvals.Routes(h.api, h.gate)
	h.inbox = inbox.Inbox{Gate: h.gate, Settings: h.manage}
	h.inbox.Routes(h.api)
	return nil
}

// resetSurfaces closes every sandbox of a run. Each starts afresh at its next use.
func (h *host) resetSurfaces(_ context.Context, e event.Excision) (err error) {
	r, ok := h.runs.Get(e.Run)
	if !ok {
		return nil
	}
	h.screens.Reset(r)
	for _, box := range h.launcher.Boxes(r) {
		err = errors.Join(err, box.Close())
	}
	return err
}
