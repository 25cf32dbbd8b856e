// Package cause says who is behind each request of a surface: the agent, the
// person or the page.
//
// A [Record] is told of each action as it is delivered, and keeps what the
// agent pressed and put in. A browser traces its requests back to those
// actions. What cannot be traced, and all that any other surface sends, is put
// down to the agent's last action. A [Cause] then gives the gate what a card
// says and which remembered answers may cover the request.
package cause

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/screen"
)

// How much a record keeps. The oldest goes first.
const (
	maxDeeds    = 1000
	maxEntries  = 1000
	maxEdits    = 200
	maxSamples  = 300
	maxRefusals = 8
)

// Record is what has been done on one surface of one run. The zero value is ready.
type Record struct {
	mu         sync.Mutex
	tracer     screen.Tracer // nil for all but a browser
	deeds      []*deed       // by hand, which counts from 1
	last       *deed         // the agent's newest
	takenOver  bool
	delivering int

	entries request.Entries
	unsent  request.Entries // files that have yet to leave
	form    form
	samples []sample
	sockets []*Socket
	visits  visits
}

// form is what the agent has changed on the page that it is on.
type form struct {
	page    uint64
	first   int // the hand of the first deed on it
	edits   []edit
	sent    int             // the last hand whose change was approved
	keyed   int             // the last hand whose keys may have changed a text
	spelled string          // the last text, and the keys that followed it
	entries request.Entries // put in on this page
}

func newest[T any](list []T, most int) []T { return list[max(0, len(list)-most):] }

// Attach makes the record trace requests in a new browser.
func (r *Record) Attach(tracer screen.Tracer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tracer = tracer
	r.yield()
}

func (r *Record) add(d *deed) {
	if d.hand = 1; len(r.deeds) > 0 {
		d.hand = r.deeds[len(r.deeds)-1].hand + 1
	}
	r.deeds = newest(append(r.deeds, d), maxDeeds)
}

func (r *Record) deed(hand int) *deed {
	if len(r.deeds) == 0 || hand < r.deeds[0].hand || hand-r.deeds[0].hand >= len(r.deeds) {
		return nil
	}
	return r.deeds[hand-r.deeds[0].hand]
}

// SetTakenOver says whether the input that follows is the person's.
func (r *Record) SetTakenOver(takenOver bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if takenOver != r.takenOver {
		r.takenOver, r.visits = takenOver, visits{}
		r.yield()
	}
}

// yield gives the surface to the person, if it is theirs and no input of the agent's is still on its way.
func (r *Record) yield() {
	if r.takenOver && r.delivering == 0 && r.tracer != nil {
		d := &deed{person: true}
		r.add(d)
		r.tracer.Hand(d.hand, true)
	}
}

// Begin notes an action that is about to be delivered. Call delivered once it has been.
func (r *Record) Begin(a Act) (delivered func()) {
	d := a.deed()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.add(d)
	if d.tell(r.last, a); a.Verb == "dialog" && r.last != nil {
		r.last.next = d
	}
	if r.last = d; d.page != r.form.page && !a.Aside {
		r.form = form{page: d.page, first: d.hand}
	}
	entries := a.entries(r.form.spelled)
	r.entries = newest(append(r.entries, entries...), maxEntries)
	if a.Verb == "upload" {
		r.unsent = newest(append(r.unsent, entries...), maxEntries)
	}
	r.form.note(a, d.hand, entries)
	// Opening a page is no input to it: what it then sends is its own.
	if r.delivering++; r.tracer != nil && !a.travels() {
		r.tracer.Hand(d.hand, false)
	}
	return sync.OnceFunc(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.delivering--
		r.yield()
	})
}

// Call notes a step that starts a program, or calls one.
func (r *Record) Call(step string) { r.Begin(Act{Step: step})() }

// tell carries over from the deed before what belongs to this one too.
func (d *deed) tell(before *deed, a Act) {
	switch {
	case before == nil || before.page != d.page && a.Verb != "dialog":
	case a.Verb == "dialog": // the page is still within the action that opened it
		if d.page, d.title = before.page, before.title; a.Accept && before.risk > d.risk {
			d.label, d.risk = before.label, before.risk
		}
		d.follow(before)
	case before.step == d.step && before.verb == "type" && a.node().Role != "button":
		d.does, d.shape = before.does, before.shape
	case before.label != "" && (a.Aim.Dialog != "" && len(before.context) < 2 || d.inMenu || before.inMenu && d.typing):
		d.follow(before)
	}
}

// follow puts the deed before, and what stood beside that, ahead of a deed's own context.
func (d *deed) follow(before *deed) {
	lines := []string{"Just before: " + before.does}
	for _, line := range before.context {
		if earlier, ok := strings.CutPrefix(line, "Just before: "); ok {
			lines = append(lines, "Before that: "+earlier)
		} else if !slices.Contains(d.context, line) {
			lines = append(lines, line)
		}
	}
	d.context = append(lines, d.context...)
}

func (f *form) note(a Act, hand int, entries request.Entries) {
	f.entries = newest(append(f.entries, entries...), maxEntries)
	if f.spelled = ""; len(entries) > 0 && (a.Verb == "type" || a.Verb == "press") {
		f.spelled = entries[0].Text
	}
	e, changes := a.edit()
	if !changes {
		if a.Verb == "drag" || a.Verb == "press" && a.takesText() && !a.PressesEnter() && a.Key != "Tab" && a.Key != "Escape" && a.Key != "Control+s" {
			f.keyed = hand
		}
		return
	}
	if i := slices.IndexFunc(f.edits, func(old edit) bool { return old.ref == e.ref && e.ref != "" }); i >= 0 {
		if f.edits[i].hand > f.sent {
			e.old = f.edits[i].old
		}
		f.edits = slices.Delete(slices.Clone(f.edits), i, i+1)
	}
	e.hand = hand
	f.edits = newest(append(f.edits, e), maxEdits)
}

// AwaitDecided waits, at most for patience, until the gate has ruled on all that
// the last action has sent. A browser waits for its requests itself, but not for messages.
// It reports whether one of those has gone out, whose answer may be yet to come.
func (r *Record) AwaitDecided(ctx context.Context, patience time.Duration) (talked bool) {
	busy := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		talked = r.last != nil && r.last.talked
		return r.last != nil && (r.last.undecided > 0 || r.tracer != nil && r.tracer.Announced(r.last.hand, request.WebSocket))
	}
	for start := time.Now(); busy() && ctx.Err() == nil && time.Since(start) < patience; {
		time.Sleep(5 * time.Millisecond)
	}
	return talked
}

// Refused keeps, for the step behind a request or with "" for the last, why the request was refused or failed.
func (r *Record) Refused(step string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := cmp.Or(r.deedOf(step), r.last)
	if d != nil && !d.told && len(d.refusals) < maxRefusals && !slices.ContainsFunc(d.refusals, func(known error) bool { return known.Error() == err.Error() }) {
		d.refusals = append(d.refusals, err)
	}
}

// Step returns the step of the agent's last action.
func (r *Record) Step() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.last, &deed{}).step
}

// deedOf returns a step's last deed.
func (r *Record) deedOf(step string) *deed {
	for _, d := range slices.Backward(r.deeds) {
		if d.step == step && step != "" {
			return d
		}
	}
	return nil
}

// Told notes that a step has ended with a refusal, so that the proxy's word of it would be no news.
func (r *Record) Told(step string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if d := r.deedOf(step); d != nil {
		d.told, d.refusals = true, nil
	}
}

// Refusals returns, once, the refusals of a step's requests, and those of earlier steps' that came late.
func (r *Record) Refusals(step string) (own, earlier []error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range r.deeds {
		if d.step == step {
			own = append(own, d.refusals...)
		} else {
			earlier = append(earlier, d.refusals...)
		}
		d.refusals = nil
	}
	return own, newest(earlier, maxRefusals)
}
