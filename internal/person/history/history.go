// Package history serves the ledger to people: its entries, their pictures,
// verification and exports. An admin sees all of it, and a member their own runs.
package history

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/ledger/receipt"
	"github.com/belay-host/belay/tool"
)

// Service holds the routes.
type Service struct {
	ledger    *ledger.Ledger
	gate      *gate.Gate
	settings  *store.Table[event.Retention]
	state     string // the state folder
	archiving sync.Mutex
}

// New returns the service, having applied the stored retention limit.
func New(ctx context.Context, l *ledger.Ledger, g *gate.Gate, st *store.Store, state string) (*Service, error) {
	s := &Service{ledger: l, gate: g, state: state, settings: store.NewTable[event.Retention](st, "retention")}
	r, err := s.retention(ctx, api.Person{}, nil)
	if err != nil {
		return nil, err
	}
	go s.keepExpiring(ctx)
	return s, l.Retain(ctx, limits(r), time.Now())
}

// Routes registers the ledger's operations.
func (s *Service) Routes(a *api.Server) {
	api.Handle(a, api.Op{Method: "GET", Path: "/api/ledger", ID: "list-entries", Summary: "List ledger entries", Who: api.Anyone}, s.list)
	api.Handle(a, api.Op{Method: "POST", Path: "/api/ledger/verify", ID: "verify-ledger", Summary: "Verify the ledger and replay its journal"}, s.verify)
	api.Handle(a, api.Op{Method: "GET", Path: "/api/ledger/retention", ID: "get-retention", Summary: "Get the limit on artifacts"}, s.retention)
	api.Handle(a, api.Op{Method: "PUT", Path: "/api/ledger/retention", ID: "set-retention", Summary: "Set the limit on artifacts"}, s.retain)
	api.Handle(a, api.Op{Method: "POST", Path: "/api/ledger/archive", ID: "archive-ledger", Summary: "Move old entries to a signed file"}, s.archive)
	api.Handle(a, api.Op{Method: "GET", Path: "/api/ledger/room", ID: "get-room", Summary: "Show what takes the room in the state folder"}, s.room)
	a.Raw(api.Op{Method: "GET", Path: "/api/ledger/export", ID: "export-ledger", Summary: "Export the ledger, or ?project=, as signed JSON Lines"}, s.export)
	a.Raw(api.Op{Method: "GET", Path: "/api/runs/{id}/export", ID: "export-entries", Summary: "Export a run as signed JSON Lines", Who: api.RunOwner}, s.export)
	a.Raw(api.Op{Method: "GET", Path: "/api/runs/{id}/receipt", ID: "get-receipt", Summary: "Get a run's receipt as HTML", Who: api.RunOwner}, s.receipt)
	a.Raw(api.Op{Method: "GET", Path: "/api/runs/{id}/artifacts/{artifact}", ID: "get-artifact", Summary: "Get an artifact of a run", Who: api.RunOwner}, s.artifact)
}

type listQuery struct {
	Run     string   `query:"run" doc:"Required of a member who is not an admin"`
	Project string   `query:"project"`
	Kinds   []string `query:"kinds"`
	After   int64    `query:"after"`
	Before  int64    `query:"before"`
	Newest  bool     `query:"newest" doc:"Newest first"`
	Limit   int      `query:"limit" default:"1000" minimum:"1" maximum:"5000"`
}

func (s *Service) list(ctx context.Context, who api.Person, in *listQuery) ([]client.Entry, error) {
	if in.Run != "" || !who.Admin {
		if info, err := s.gate.Info(ctx, in.Run); err != nil || !who.Sees(info.Person) {
			return nil, tool.Fail("no_such_run", "you have no run %q. List yours with `belay runs`.", in.Run)
		}
	}
	q := ledger.Query{Run: in.Run, Project: in.Project, Kinds: in.Kinds, After: in.After, Before: in.Before, Newest: in.Newest, Limit: in.Limit}
	var entries []client.Entry
	for e, err := range s.ledger.Events(ctx, q) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, client.Entry{
			Seq: e.Seq, Time: e.Time, Run: e.Run, Project: e.Project, Step: e.Step, Actor: e.Actor,
			Kind: e.Kind, Data: e.Data, Artifacts: e.Artifacts, Text: receipt.Describe(e),
		})
	}
	if len(entries) == 0 && in.Run != "" {
		return nil, s.unarchived(ctx, in.Run)
	}
	return entries, nil
}

func (s *Service) verify(ctx context.Context, _ api.Person, _ *api.None) (ledger.Report, error) {
	report, err := s.ledger.Verify(ctx, gate.Replay())
	return report, unsound(report, err)
}

func unsound(report ledger.Report, err error) error {
	if err == nil {
		return nil
	}
	return tool.Fail("ledger_damaged", "%v. The chain is sound for its first %d entries. Keep a copy of the ledger's folder, and restore it from a backup.", err, report.Events)
}

// selected verifies the ledger, and hands on the events that h names.
func (s *Service) selected(ctx context.Context, h receipt.Header, add func(ledger.Event) error) error {
	return unsound(s.ledger.Verify(ctx, func(e ledger.Event) error {
		if (h.Run != "" && e.Run != h.Run) || (h.Project != "" && e.Project != h.Project) {
			return nil
		}
		return add(e)
	}))
}

func (s *Service) export(w http.ResponseWriter, r *http.Request, _ api.Person) error {
	ctx := r.Context()
	h := receipt.Header{Run: r.PathValue("id"), Project: r.URL.Query().Get("project"), Exported: time.Now().UTC()}
	if h.Run != "" {
		if _, err := s.gate.Info(ctx, h.Run); err != nil {
			return err
		}
		if err := s.unarchived(ctx, h.Run); err != nil {
			return err
		}
	}
	// A first pass, so that damage is a refusal and not half a file.
	if err := unsound(s.ledger.Verify(ctx, nil)); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/jsonl")
	lines, err := receipt.NewLines(w, s.ledger, h)
	if err == nil && s.selected(ctx, h, lines.Add) == nil && lines.Close() == nil {
		return nil
	}
	panic(http.ErrAbortHandler) // the way to tell a client that a body is incomplete
}

func (s *Service) receipt(w http.ResponseWriter, r *http.Request, _ api.Person) error {
	info, err := s.gate.Info(r.Context(), r.PathValue("id"))
	if err == nil {
		err = s.unarchived(r.Context(), info.ID)
	}
	if err != nil {
		return err
	}
	var page receipt.Receipt
	if err := s.selected(r.Context(), receipt.Header{Run: info.ID}, page.Add); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s.html"`, info.ID))
	return page.Write(r.Context(), w, s.ledger)
}

func (s *Service) artifact(w http.ResponseWriter, r *http.Request, who api.Person) error {
	id := r.PathValue("artifact")
	mediaType, content, err := s.ledger.Artifact(r.Context(), id)
	if errors.Is(err, ledger.ErrNoArtifact) || (!who.Admin && !s.cites(r.Context(), r.PathValue("id"), id)) {
		return tool.Fail("no_such_artifact", "this run has no such artifact. It may have passed the limit that `belay ledger retain` shows.")
	} else if err != nil {
		return err
	}
	switch {
	case mediaType == "image/jpeg", mediaType == "image/png":
	case strings.HasPrefix(mediaType, "text/"):
		mediaType = "text/plain; charset=utf-8"
	default:
		mediaType = "application/octet-stream"
	}
	w.Header().Set("Content-Type", mediaType)
	_, _ = w.Write(content) // never served as markup
	return nil
}

func (s *Service) cites(ctx context.Context, run, artifact string) bool {
	// A card's picture reaches the ledger only when the card closes.
	pending, _ := s.gate.Approvals(ctx)
	if slices.ContainsFunc(pending, func(a event.Approval) bool { return a.RunID == run && slices.Contains(a.PreviewArtifacts, artifact) }) {
		return true
	}
	for e, err := range s.ledger.Events(ctx, ledger.Query{Run: run, Newest: true}) {
		if err == nil && slices.Contains(e.Artifacts, artifact) {
			return true
		}
	}
	return false
}
