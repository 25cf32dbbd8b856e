package host

import (
	"context"

	"github.com/belay-host/belay/internal/person/history"
	"github.com/belay-host/belay/internal/person/notify"
	"github.com/belay-host/belay/internal/person/window"
)

type windowParts struct {
	window *window.Service
}

func (h *host) composeWindow(ctx context.Context) error {
	ledger, err := history.New(ctx, h.ledger, h.gate, h.store, h.dirs.State)
	if err != nil {
		return err
	}
	ledger.Routes(h.api)
	h.onClose(h.gate.Subscribe(h.web.FollowControl))
	h.window = window.New(ctx, window.Config{
		Dirs: h.dirs, API: h.api, Ledger: h.ledger, Store: h.store, Gate: h.gate, Runs: h.runs, Boxes: h.launcher,
		People: h.manage, Inbox: h.inbox.List, Surface: h.screens.Current, Typing: h.web.Typing, Reserve: h.proxy.Reserve,
	})
	h.onClose(closing("window", h.window))
	channels, err := notify.New(ctx, notify.Config{
		Store: h.store, Ledger: h.ledger, API: h.api, Secrets: h.secrets, Redact: h.redactor.Redact,
		Person: h.manage.Person, Inbox: h.inbox.List, Bar: h.proxy.Bar,
	})
	if err != nil {
		return err
	}
	h.manage.OnRemoval(channels.Forget)
	h.onClose(closing("channels", channels))
	return nil
}
