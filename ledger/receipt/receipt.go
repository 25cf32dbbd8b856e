// Package receipt turns ledger events into what people read and keep: a line
// for each event, a run's receipt as one HTML file, and an export in JSON Lines
// that carries its own signature.
//
// Much of what events hold was written by pages and agents. Here it is only
// ever text: the receipt has no script, no link and no outside resource.
package receipt

import (
	"cmp"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Receipt gathers one run's events. The zero value is ready.
type Receipt struct {
	name, run, project, person, status string
	started, ended                     time.Time
	events                             int
	dryRun                             bool
	applies                            [][2]int // the rows of files that each apply still in force added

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
	Void        bool // it did not happen after all, so it is shown and not counted
}

func (s *section) put(key string, e ledger.Event, label, text string, details ...string) {
	r := row{Time: e.Time, Label: label, Text: text, Details: slices.DeleteFunc(details, func(d string) bool { return d == "" })}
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

func (s *section) void(key string) { s.Rows[s.index[key]].Void = true }

// Count is how many rows tell of something that happened.
func (s *section) Count() int {
	return len(slices.DeleteFunc(slices.Clone(s.Rows), func(r row) bool { return r.Void }))
}

type step struct {
	Time                 time.Time
	Call, Outcome, Reply string
	Pictures             []template.URL

	id        string
	refused   bool // a row under Refused tells of it
	artifacts []string
}

// Add takes the run's next event.
func (r *Receipt) Add(e ledger.Event) error {
	r.events++
	data, err := e.Decode()
	switch d := data.(type) {
	case event.RunStart:
		r.name, r.run, r.project, r.person = d.Name, e.Run, e.Project, d.Person
		r.status, r.started, r.dryRun = "running", e.Time, d.DryRun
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
		if d.Fate == event.NotSent {
			r.sent.void(d.ID)
		}
	case event.Upload:
		r.sent.put("", e, "upload", describe(e))
	case event.FilesBlocked:
		r.refuse(d.Verb+d.Path, e, "denied", join(d.Verb, d.Path), d.Reason)
	case event.Refused:
		r.refuse("", e, "denied", d.Request, d.Reason)
	case event.RemoteAnswer:
		if d.Refused != "" {
			r.refuse("", e, "ignored", describe(e))
		}
	case event.Approval:
		r.approval(e, d)
	case event.SecretUse:
		r.secrets.put("", e, "used", describe(e))
	case event.FilesApply:
		first := len(r.files.Rows)
		r.changed(e, d.Changes, "")
		r.applies = append(r.applies, [2]int{first, len(r.files.Rows)})
	case event.FilesBranch:
		r.changed(e, d.Changes, d.Branch)
	case event.FilesUndo:
		r.undone(e, d)
	case event.Call:
		r.steps = append(r.steps, &step{id: e.Step, Time: e.Time, Call: describe(e)})
	case event.Plan:
		r.step(e.Step).Call = describe(e)
	case event.Reply:
		s := r.step(e.Step)
		s.Outcome, s.Reply = string(d.Outcome), describe(e)
		if d.Outcome == tool.Denied && !s.refused && !personsRefusals[d.Reason] {
			r.refuse(e.Step, e, "denied", cmp.Or(s.Call, d.Tool), d.Reason)
		}
	case event.Evidence:
		s := r.step(e.Step)
		s.artifacts = append(s.artifacts, e.Artifacts...)
	}
	return err
}

func (r *Receipt) decision(e ledger.Event, d event.Decision) {
	switch a := d.Data.Action; {
	case d.Decision == policy.Deny:
		r.refuse(a.Verb+a.Target, e, "denied", join(a.Capability, a.Verb, a.Target), d.Reason)
	case d.Decision != policy.Allow:
	case a.Verb == "read":
		r.sources.put(strings.TrimSuffix(a.Target, "/"), e, "read", a.Target)
	case !r.dryRun && a.Capability == policy.Site && (a.Verb == "type" || a.Verb == "evaluate"):
		r.sent.put(a.Verb+a.Target, e, a.Verb, a.Target, "The page could read this input.")
	}
}

func (r *Receipt) approval(e ledger.Event, a event.Approval) {
	details := []string{join(a.Risk.String(), a.Verb, a.Target), a.Answer, a.Detail}
	for _, also := range a.Also {
		details = append(details, join("and", also.Verb, also.Target))
	}
	for _, edit := range a.Changes {
		details = append(details, clip(edit.String(), 2000))
	}
	for _, field := range a.Fields {
		details = append(details, field.Name+" = "+clip(field.Value, 2000))
	}
	if name, ok := strings.CutPrefix(e.Actor, "person:"); ok {
		details = append(details, join("answered by", name, aside(string(a.Scope))))
	}
	r.approvals.put(a.ID, e, a.Status, a.Summary, details...)
	if a.Status == "denied" || a.Status == "expired" {
		r.refuse(a.ID, e, a.Status, a.Summary)
	}
}

// personsRefusals are the reasons of replies that only repeat what became of a card.
var personsRefusals = map[string]bool{"denied_by_person": true, "approval_expired": true}

func (r *Receipt) refuse(key string, e ledger.Event, label, text string, details ...string) {
	r.refused.put(key, e, label, text, details...)
	r.step(e.Step).refused = true
}

// undone strikes out the last apply. The host records one that failed in the same way.
func (r *Receipt) undone(e ledger.Event, d event.FilesUndo) {
	if len(r.applies) == 0 {
		return
	}
	last := r.applies[len(r.applies)-1]
	r.applies = r.applies[:len(r.applies)-1]
	label := "undone"
	if e.Actor == "host" {
		label = "not applied"
	}
	for i := last[0]; i < last[1]; i++ {
		row := &r.files.Rows[i]
		row.Label, row.Void, row.Details = label, true, []string{d.Summary}
	}
}

func (r *Receipt) changed(e ledger.Event, files []event.File, branch string) {
	for _, f := range files {
		r.files.put("", e, f.Kind, f.Path, pairs(f, "path", "kind"), aside(branch))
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
