// Package receipt turns ledger events into what people read and keep: a line
// for each event, a run's receipt as one HTML file, and an export in JSON Lines
// that carries its own signature.
//
// Much of what events hold was written by pages and agents. Here it is only
// ever text: the receipt has no script, no link and no outside resource.
package receipt

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

// maxPictureBytes keeps a receipt small enough to mail. Later pictures are left out.
const maxPictureBytes = 12 << 20

//go:embed receipt.html
var page string

// Receipt gathers one run's events. The zero value is ready.
type Receipt struct {
	name, run, project, person, status string
	started, ended                     time.Time
	events                             int

	sources, sent, approvals, secrets, files, refused section
	steps                                             []*step
}

// section is a table in which a later row replaces an earlier one of the same key.
type section struct {
	Rows  []row
	index map[string]int
}

type row struct {
	Time        time.Time
	Label, Text string
	Details     []string
}

func (s *section) put(key string, e ledger.Event, label, text string, details ...string) {
	r := row{e.Time, label, text, slices.DeleteFunc(details, func(d string) bool { return d == "" })}
	if i, ok := s.index[key]; ok && key != "" {
		r.Time = s.Rows[i].Time
		s.Rows[i] = r
		return
	}
	if s.index == nil {
		s.index = map[string]int{}
	}
	s.index[key] = len(s.Rows)
	s.Rows = append(s.Rows, r)
}

type step struct {
	Time                 time.Time
	Call, Outcome, Reply string
	Pictures             []template.URL

	id        string
	artifacts []string
}

// Add takes the run's next event.
func (r *Receipt) Add(e ledger.Event) error {
	r.events++
	data, err := e.Decode()
	switch d := data.(type) {
	case event.RunStart:
		r.name, r.run, r.project, r.person = d.Name, e.Run, e.Project, d.Person
		r.status, r.started = "running", e.Time
	case event.RunEnd:
		r.status, r.ended = d.Status, e.Time
	case event.Mark:
		key := strings.TrimSuffix(d.Data.Source, "/")
		if d.Data.Mark == policy.Private {
			key = "private " + key
		}
		r.sources.put(key, e, string(d.Data.Mark), d.Data.Source)
	case event.Source:
		r.sources.put("cited"+d.URL, e, "cited", d.URL, d.Title)
	case event.Download:
		r.sources.put("", e, "download", describe(e))
	case event.Decision:
		r.decision(e, d)
	case event.Write:
		r.sent.put(d.ID, e, string(d.Fate), join(d.Verb, d.Target), d.Detail)
	case event.Upload:
		r.sent.put("", e, "upload", describe(e))
	case event.Approval:
		r.approval(e, d)
	case event.SecretUse:
		r.secrets.put("", e, "used", describe(e))
	case event.FilesApply:
		r.changed(e, d.Changes, "")
	case event.FilesBranch:
		r.changed(e, d.Changes, d.Branch)
	case event.FilesUndo:
		r.changed(e, d.Changes, "")
	case event.Call:
		r.steps = append(r.steps, &step{id: e.Step, Time: e.Time, Call: describe(e)})
	case event.Plan:
		r.step(e.Step).Call = describe(e)
	case event.Reply:
		s := r.step(e.Step)
		s.Outcome, s.Reply = string(d.Outcome), describe(e)
	case event.Evidence:
		s := r.step(e.Step)
		s.artifacts = append(s.artifacts, e.Artifacts...)
	}
	return err
}

func (r *Receipt) decision(e ledger.Event, d event.Decision) {
	switch a := d.Data.Action; {
	case d.Decision == policy.Deny:
		r.refused.put(a.Verb+a.Target, e, "denied", join(a.Capability, a.Verb, a.Target), d.Reason)
	case d.Decision != policy.Allow:
	case a.Verb == "read":
		r.sources.put(strings.TrimSuffix(a.Target, "/"), e, "read", a.Target)
	case a.Capability == policy.Site && (a.Verb == "type" || a.Verb == "evaluate"):
		r.sent.put(a.Verb+a.Target, e, a.Verb, a.Target, "The page could read this input.")
	}
}

func (r *Receipt) approval(e ledger.Event, a event.Approval) {
	details := []string{join(a.Risk.String(), a.Verb, a.Target), a.Answer, a.Detail}
	for _, field := range a.Fields {
		details = append(details, field.Name+" = "+clip(field.Value, 2000))
	}
	if name, ok := strings.CutPrefix(e.Actor, "person:"); ok {
		details = append(details, join("answered by", name, aside(string(a.Scope))))
	}
	r.approvals.put(a.ID, e, a.Status, a.Summary, details...)
}

func (r *Receipt) changed(e ledger.Event, files []event.File, branch string) {
	for _, f := range files {
		r.files.put("", e, cmp.Or(f.Kind, "undone"), f.Path, pairs(f, "path", "kind"), aside(branch))
	}
}

// step returns the step with this id, or one that is shown nowhere.
func (r *Receipt) step(id string) *step {
	for _, s := range slices.Backward(r.steps) {
		if s.id == id {
			return s
		}
	}
	return &step{}
}

// Write writes the receipt as HTML, with its pictures from l inside it.
func (r *Receipt) Write(ctx context.Context, w io.Writer, l *ledger.Ledger) error {
	t, err := template.New("").Funcs(template.FuncMap{"text": inert.Text}).Parse(page)
	if err != nil {
		return err
	}
	room, omitted := maxPictureBytes, 0
	for _, s := range r.steps {
		for _, id := range s.artifacts {
			mediaType, content, err := l.Artifact(ctx, id)
			switch {
			case err != nil || len(content) > room:
				omitted++
			case mediaType == "image/jpeg", mediaType == "image/png":
				room -= len(content)
				address := "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(content)
				s.Pictures = append(s.Pictures, template.URL(address)) // two fixed types, and base64
			}
		}
	}
	type titled struct {
		Title string
		Rows  []row
	}
	return t.Execute(w, map[string]any{
		"Name": cmp.Or(r.name, r.run), "Run": r.run, "Project": r.project, "Person": r.person, "Status": r.status,
		"Started": r.started, "Ended": r.ended, "Events": r.events, "Key": l.PublicKey(), "Steps": r.steps, "Omitted": omitted,
		"Sections": []titled{
			{"Sources read", r.sources.Rows}, {"Data sent", r.sent.Rows}, {"Approvals", r.approvals.Rows},
			{"Secrets used", r.secrets.Rows}, {"Files changed", r.files.Rows}, {"Refused", r.refused.Rows},
		},
	})
}
