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

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/ledger"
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
	d := gjson.ParseBytes(e.Data)
	get := func(path string) string { return d.Get(path).String() }
	switch e.Kind {
	case "run.start":
		r.name, r.run, r.project, r.person = get("name"), e.Run, e.Project, get("person")
		r.status, r.started = "running", e.Time
	case "run.end":
		r.status, r.ended = get("status"), e.Time
	case "mark":
		key := strings.TrimSuffix(get("data.source"), "/")
		if get("data.mark") == "private" {
			key = "private " + key
		}
		r.sources.put(key, e, get("data.mark"), get("data.source"))
	case "source":
		r.sources.put("cited"+get("url"), e, "cited", get("url"), get("title"))
	case "download":
		r.sources.put("", e, "download", describe(e))
	case "decision":
		r.decision(e, d)
	case "write":
		r.sent.put(get("id"), e, get("fate"), join(get("verb"), get("target")), get("detail"))
	case "upload":
		r.sent.put("", e, "upload", describe(e))
	case "approval":
		details := []string{join(get("risk"), get("verb"), get("target")), get("answer"), get("detail")}
		for _, field := range d.Get("fields").Array() {
			details = append(details, field.Get("name").String()+" = "+clip(field.Get("value").String(), 2000))
		}
		if name, ok := strings.CutPrefix(e.Actor, "person:"); ok {
			details = append(details, join("answered by", name, aside(get("scope"))))
		}
		r.approvals.put(get("id"), e, get("status"), get("summary"), details...)
	case "secret.use":
		r.secrets.put("", e, "used", describe(e))
	case "files.apply", "files.branch", "files.undo":
		for _, change := range d.Get("changes").Array() {
			label := change.Get("kind").String()
			if e.Kind == "files.undo" {
				label = "undone"
			}
			r.files.put("", e, label, change.Get("path").String(), pairs(change, "path", "kind"), aside(get("branch")))
		}
	case "call":
		r.steps = append(r.steps, &step{id: e.Step, Time: e.Time, Call: describe(e)})
	case "plan":
		if s := r.step(e.Step); s != nil {
			s.Call = describe(e)
		}
	case "reply":
		if s := r.step(e.Step); s != nil {
			s.Outcome, s.Reply = get("outcome"), describe(e)
		}
	case "evidence":
		if s := r.step(e.Step); s != nil {
			s.artifacts = append(s.artifacts, e.Artifacts...)
		}
	}
	return nil
}

func (r *Receipt) decision(e ledger.Event, d gjson.Result) {
	capability, verb, target := d.Get("data.capability").Str, d.Get("data.verb").Str, d.Get("data.target").Str
	switch verdict := d.Get("decision").Str; {
	case verdict == "deny":
		r.refused.put(verb+target, e, "denied", join(capability, verb, target), d.Get("reason").Str)
	case verdict == "allow" && verb == "read":
		r.sources.put(strings.TrimSuffix(target, "/"), e, "read", target)
	case verdict == "allow" && capability == "site" && (verb == "type" || verb == "evaluate"):
		r.sent.put(verb+target, e, verb, target, "The page could read this input.")
	}
}

func (r *Receipt) step(id string) *step {
	for _, s := range slices.Backward(r.steps) {
		if s.id == id {
			return s
		}
	}
	return nil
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
