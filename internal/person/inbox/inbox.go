// Package inbox is the one list of what waits for a person: cards, proposed
// changes to settings, and writes that got no answer.
package inbox

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/settings"
)

type query struct {
	Run string `query:"run" doc:"Only what waits in this run"`
}

// Inbox gathers the list. Each kind in it is answered by routes of its own.
type Inbox struct {
	Gate     *gate.Gate
	Settings *settings.Service
}

// Routes registers the list.
func (b Inbox) Routes(server *api.Server) {
	op := api.Op{Method: http.MethodGet, Path: "/api/inbox", ID: "list-waiting", Summary: "Everything that waits for you, oldest first", Who: api.Anyone}
	api.Handle(server, op, func(ctx context.Context, who api.Person, in *query) ([]client.Waiting, error) {
		return b.List(ctx, who, in.Run)
	})
}

// List returns what who may see of it, in one run or, with run empty, in all.
func (b Inbox) List(ctx context.Context, who api.Person, run string) (list []client.Waiting, err error) {
	add := func(person string, w client.Waiting) {
		if who.Sees(person) && (run == "" || run == w.Run) {
			list = append(list, w)
		}
	}
	approvals, err := b.Gate.Approvals(ctx)
	if err != nil {
		return nil, err
	}
	for _, a := range approvals {
		add(a.Person, client.Waiting{Kind: "approval", ID: a.ID, Run: a.RunID, Since: a.CreatedAt, Approval: &a})
	}
	proposals, err := b.Settings.Proposals(ctx, false)
	for _, p := range proposals {
		w := client.Waiting{Kind: "proposal", ID: p.ID, Since: p.Created, Proposal: &p}
		if strings.HasPrefix(p.Origin, "run_") {
			w.Run = p.Origin
		}
		add(p.Person, w)
	}
	for _, w := range b.Gate.UnknownWrites() {
		add(w.Person, client.Waiting{Kind: "write", ID: w.ID, Run: w.Run, Since: w.Time, Write: &w})
	}
	// Oldest first, so that a new card never moves an old one.
	slices.SortFunc(list, func(a, b client.Waiting) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID)) })
	return list, err
}
