package window

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/person/desktopapp"
	"github.com/belay-host/belay/ledger"
)

// notify tells the owner of this desktop when something starts to wait for
// them, and takes it back when it is settled. It must not block.
func (s *Service) notify(ctx context.Context, e ledger.Event) {
	if e.Kind != "approval" && e.Kind != "proposal" && e.Kind != "schedule" {
		return
	}
	d := gjson.ParseBytes(e.Data)
	if name := d.Get("name").Str; e.Kind == "schedule" && d.Get("outcome").Str == "failed" {
		s.show(ctx, "schedule "+name, "A schedule could not run", name+": "+d.Get("detail").Str, "/schedules")
	}
	if e.Kind == "schedule" || d.Get("person").Str != gate.Owner || (e.Kind == "proposal" && e.Run == "") {
		return
	}
	if d.Get("status").Str != gate.Pending {
		s.notifier.Withdraw(d.Get("id").Str)
		return
	}
	title, to := "A run needs your approval", "/runs/"+e.Run
	switch capability := d.Get("capability").Str; {
	case e.Kind == "proposal":
		title, to = "An agent proposes a change to Belay", "/"
	case capability == "question":
		title = "An agent has a question"
	case capability == "takeover":
		title = "An agent needs you to take over"
	}
	s.show(ctx, d.Get("id").Str, title, cmp.Or(d.Get("summary").Str, d.Get("operations.0.summary").Str), to)
}

// show posts a notice that opens the window at the screen to.
func (s *Service) show(ctx context.Context, key, title, body, to string) {
	s.notifier.Show(desktopapp.Notice{Key: key, Title: title, Body: body, Open: func() {
		link, err := s.makeLink(ctx, api.Person{Name: gate.Owner}, &linkQuery{To: to})
		if err == nil {
			err = desktopapp.Open(ctx, ProfileDir(s.config.Dirs), link.URL)
		}
		if err != nil {
			slog.Error("open the window", "error", err)
		}
	}})
}
