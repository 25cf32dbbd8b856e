package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/tools/files/internal/stage"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Apply is what the person agrees to.
type Apply struct {
	Digest    string `json:"digest,omitempty" doc:"Of the changes that were shown"`
	Confirm   string `json:"confirm,omitempty" doc:"Typed by the person, for a wipe"`
	Overwrite bool   `json:"overwrite,omitempty" doc:"Replace the person's own newer edits"`
	Branch    string `json:"branch,omitempty" doc:"Commit to this new git branch and leave the folder alone"`
	Message   string `json:"message,omitempty" doc:"Of that commit"`
}

// Done says what was done.
type Done struct {
	Summary string `json:"summary"`
}

// Trust names files whose origin the person vouches for.
type Trust struct {
	Path string `json:"path" doc:"A file or folder"`
}

type applyInput struct {
	ID   string `path:"id" doc:"The run"`
	Body *Apply
}

type trustInput struct{ Body Trust }

// Routes registers the person's operations on staged changes.
func (s *Service) Routes(server *api.Server) {
	op := func(method, name, summary string) api.Op {
		return api.Op{Method: method, Path: "/api/runs/{id}/" + name, ID: "files-" + name, Summary: summary, Who: api.RunOwner}
	}
	api.Handle(server, op(http.MethodGet, "changes", "Show a run's staged changes"), s.changes)
	api.Handle(server, op(http.MethodPost, "apply", "Apply a run's staged changes, all or none"), s.apply)
	api.Handle(server, op(http.MethodPost, "discard", "Drop a run's staged changes"), s.discard)
	api.Handle(server, op(http.MethodPost, "undo", "Take back a run's last apply"), s.undo)
	api.Handle(server, api.Op{Method: http.MethodGet, Path: "/api/files/unapplied", ID: "files-unapplied", Summary: "Count the changes that each ended run has left staged", Who: api.Anyone}, s.unapplied)
	api.Handle(server, api.Op{Method: http.MethodPost, Path: "/api/files/trust", ID: "files-trust", Summary: "Stop files from marking the runs that read them"}, s.trust)
}

// stageOf returns the stage of a run that exists.
func (s *Service) stageOf(ctx context.Context, id string) (*stage.Stage, func(), error) {
	if _, err := s.Gate.Info(ctx, id); err != nil {
		return nil, nil, err
	}
	return s.stage(id)
}

func (s *Service) changes(ctx context.Context, _ api.Person, in *api.Run) (Changes, error) {
	st, done, err := s.stageOf(ctx, in.ID)
	if err != nil {
		return Changes{}, err
	}
	defer done()
	review, err := st.Review()
	out := describe(review)
	if out.CanUndo = st.CanUndo(); out.CanUndo && err == nil {
		out.LastApply, err = s.lastApplied(ctx, in.ID)
	}
	info, _ := s.Gate.Info(ctx, in.ID) // stageOf has found it
	s.addDiffs(ctx, info.Access.Engine, out, review, st.Masks())
	return out, err
}

// alter runs something that changes a stage or the real folders. It is not cut
// short by its caller going away.
func (s *Service) alter(ctx context.Context, id string, do func(context.Context, *stage.Stage) (string, error)) (Done, error) {
	ctx = context.WithoutCancel(ctx)
	st, done, err := s.stageOf(ctx, id)
	if err != nil {
		return Done{}, err
	}
	defer done()
	s.applying.Lock()
	defer s.applying.Unlock()
	delete(s.counted, id)
	summary, err := do(ctx, st)
	if r, live := s.Runs.Get(id); !live {
		_ = st.Tidy() // what is left is only litter
	} else if w, ok := s.workspaces.Peek(r); ok {
		w.mu.Lock()
		if clear(w.seen); w.shared != nil && !w.ended {
			_, _ = w.share(ctx) // for the stand-ins of what was applied
		}
		w.mu.Unlock()
		_ = w.refresh(ctx) // the run's next call tries again
	}
	go st.Sweep()
	return Done{summary}, err
}

func (s *Service) apply(ctx context.Context, who api.Person, in *applyInput) (Done, error) {
	want := *cmp.Or(in.Body, &Apply{})
	return s.alter(ctx, in.ID, func(ctx context.Context, st *stage.Stage) (string, error) {
		recorded := false
		consent := stage.Consent{Digest: want.Digest, Confirm: want.Confirm, Overwrite: want.Overwrite, Record: func(r stage.Review) error {
			if err := s.noteOrigins(ctx, in.ID, r.Applicable()); err != nil {
				return err
			}
			recorded = true
			return s.record(ctx, in.ID, who.Actor(), applied(r, want))
		}}
		if want.Branch != "" {
			return s.branch(ctx, in.ID, st, consent, want)
		}
		review, err := st.Apply(consent)
		if err != nil && recorded && tool.Reason(err) != "" {
			err = errors.Join(err, s.record(ctx, in.ID, "host", event.FilesUndo{Summary: tool.ReplyTo(err).Summary}))
		}
		return fmt.Sprintf("Applied: %s. `belay undo %s` takes it back.%s", describe(review).Summary, in.ID, leftOut(in.ID, review.LeftOut())), err
	})
}

// leftOut is the sentence that follows an apply which refused changes.
func leftOut(id string, changes []stage.Change) string {
	if len(changes) == 0 {
		return ""
	}
	return fmt.Sprintf(" What was left out stays staged until `belay discard %s`: %s.", id, stage.Names(changes))
}

// maxRecorded is how many paths an event names. Its digest stands for them all.
const maxRecorded = 2000

// applied is what the ledger keeps of an apply.
func applied(r stage.Review, want Apply) event.Data {
	var files []event.File
	for _, c := range r.Applicable() {
		if len(files) < maxRecorded && !c.IsFolder() && (!stage.InGit(c.Path) || c.Warning() != "") {
			files = append(files, event.File{Path: c.Path, Kind: c.Verb, Before: c.Before.Sum, After: c.After.Sum})
		}
	}
	e := event.FilesApply{
		Summary: describe(r).Summary, Risk: r.Risk, Digest: r.Digest, Warnings: r.Warnings,
		Branch: want.Branch, Overwrite: want.Overwrite, Changes: files,
	}
	if want.Branch != "" {
		return event.FilesBranch(e)
	}
	return e
}

func (s *Service) branch(ctx context.Context, id string, st *stage.Stage, consent stage.Consent, want Apply) (string, error) {
	review, commit, err := st.Branch(ctx, consent, want.Branch, cmp.Or(want.Message, "Apply the changes of "+id))
	summary := fmt.Sprintf("Committed %.10s to the branch %s of %s: %s. Your checkout is as it was.", commit.ID, want.Branch, commit.Repository, describe(review).Summary)
	if n := len(commit.Ignored); n > 0 {
		summary += fmt.Sprintf(" Git ignores %d of those, which stay staged: %s.", n, strings.Join(commit.Ignored[:min(n, 3)], ", "))
	}
	if len(commit.InSubmodules) > 0 {
		summary += fmt.Sprintf(" Changes inside submodules are not in the commit, and stay staged for another apply: %s.", stage.Names(commit.InSubmodules))
	}
	return summary + leftOut(id, commit.LeftOut), err
}

func (s *Service) discard(ctx context.Context, who api.Person, in *api.Run) (Done, error) {
	return s.alter(ctx, in.ID, func(ctx context.Context, st *stage.Stage) (string, error) {
		var all stage.Review
		changes, _ := st.Glance() // changes that cannot be read can still be dropped
		for _, c := range changes {
			all.Changes = append(all.Changes, *c)
		}
		summary := "Discarded: " + describe(all).Summary + "."
		record := func() error { return s.record(ctx, in.ID, who.Actor(), event.FilesDiscard{Summary: summary}) }
		if err := record(); tool.Reason(err) == "disk_full" { // discarding may be what makes room
			if err := st.Discard(); err != nil {
				return "", err
			} else if record() != nil {
				summary += " The disk is still full, so the ledger does not show it."
			}
			return summary, nil
		} else if err != nil {
			return "", err
		}
		return summary, st.Discard()
	})
}

func (s *Service) trust(ctx context.Context, who api.Person, in *trustInput) (Done, error) {
	path, err := hostpath.Real(in.Body.Path)
	if err != nil || !filepath.IsAbs(path) {
		return Done{}, tool.Fail("bad_path", "%s is not the full path of a file or folder.", in.Body.Path)
	}
	origins, err := s.originsIn(ctx, path)
	if err != nil {
		return Done{}, err
	}
	rows := map[string]*origin{}
	for _, o := range origins {
		rows[o.Path] = nil
	}
	done := Done{fmt.Sprintf("%s in %s will no longer mark a run as having read outside content.", count(len(rows), "file"), path)}
	if _, err := s.Ledger.Record(ctx, ledger.Event{Actor: who.Actor()}, event.FilesTrust(done)); err != nil {
		return Done{}, err
	}
	return done, s.origins.Change(ctx, rows)
}
