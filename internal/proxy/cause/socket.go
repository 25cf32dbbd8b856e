package cause

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// Socket is an open WebSocket. Once it has carried a message that Belay cannot
// read, it is opaque: the person is then asked about each of the agent's
// actions before it is delivered, and the messages pass.
type Socket struct {
	record         *Record
	name           string
	origin, target string // the page that opened it, and host/path

	// The record's lock guards the rest.
	opaque bool
	since  int // the first hand that can have a part in its messages
}

// Socket notes a new socket, until it is closed.
func (r *Record) Socket(origin, target string) *Socket {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &Socket{record: r, name: rand.Text(), origin: origin, target: target, since: r.form.first}
	r.sockets = append(r.sockets, s)
	return s
}

// Close forgets the socket.
func (s *Socket) Close() {
	s.record.mu.Lock()
	defer s.record.mu.Unlock()
	s.record.sockets = slices.DeleteFunc(s.record.sockets, func(other *Socket) bool { return other == s })
}

// Opaque takes note of a message, and reports whether it is to be judged by the actions before it.
func (s *Socket) Opaque(c *Cause) bool {
	r := s.record
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.Untouched() && r.last != nil {
		s.since = r.last.hand + 1
	}
	// A second socket to the same place speaks the same protocol, even if its greeting can be read.
	s.opaque = s.opaque || !c.req.Legible() || slices.ContainsFunc(r.sockets, func(other *Socket) bool {
		return other.opaque && other.origin == s.origin && other.target == s.target && s.origin != ""
	})
	return s.opaque && r.last != nil
}

// Unasked returns the question about an action that was delivered before the
// socket was known to be opaque, if there is one. Call agreed after a yes.
func (s *Socket) Unasked() (a gate.Action, agreed func(), open bool) {
	r := s.record
	r.mu.Lock()
	defer r.mu.Unlock()
	embedded := !slices.ContainsFunc(r.deeds, func(d *deed) bool { return d.origin == s.origin })
	unasked := slices.DeleteFunc(slices.Clone(r.deeds), func(d *deed) bool {
		return d.hand < s.since || d.person || d.consented || d.browses || d.origin != s.origin && !embedded
	})
	if len(unasked) == 0 {
		return a, nil, false
	}
	last := unasked[len(unasked)-1]
	a = s.question(last, slices.DeleteFunc(slices.Clone(r.form.edits), func(e edit) bool { return e.hand < unasked[0].hand }))
	for _, d := range unasked[:len(unasked)-1] {
		if d.verb != "type" && d.step != last.step {
			a.Story.Context = append(a.Story.Context, "Before that: "+d.does)
		}
	}
	a.Held = true
	return a, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, d := range unasked {
			d.consented = true
		}
	}, true
}

func (s *Socket) question(d *deed, edits []edit) gate.Action {
	a := gate.Action{Step: d.step, Action: policy.Action{
		Capability: policy.External, Verb: request.WebSocket, Target: s.target, Risk: max(tool.R3, d.risk), Shape: s.target + ": " + d.shape,
	}}
	site := a.Site()
	a.Summary = "Send messages that Belay cannot read to " + site
	if d.does != "" {
		a.Summary = d.does + " on " + site
	}
	a.Digest = fmt.Sprintf("%x", sha256.Sum256([]byte(s.name+d.step+d.shape)))
	a.Cause, a.Opaque, a.Story = event.ByAgent, true, event.Account{Page: d.title, Context: slices.Clone(d.context), Folded: true}
	a.Consequences = []string{"Belay cannot read what this app sends, so it asks about the action. The app does what it would if you did it, and Belay cannot undo that."}
	if d.mayBeConfirmed() {
		a.Consequences = append(a.Consequences, "If the app then asks whether you are sure, this yes covers that too.")
	}
	for _, e := range edits {
		if e.secret {
			e.old, e.new = "", vault.Mask
		}
		a.Story.Changes = append(a.Story.Changes, event.Edit{Label: e.label, Old: e.old, New: e.new})
	}
	return a
}

func (d *deed) mayBeConfirmed() bool { return d.verb == "click" && d.risk > 0 && !d.inDialog }

// Clear puts an action to the gate before it is delivered, if its page has an opaque
// socket. It reports whether the action's messages may pass.
func (r *Record) Clear(ctx context.Context, a Act, surface tool.Surface, authorize func(context.Context, gate.Action) (*gate.Permit, error)) (bool, error) {
	origin := originOf(a.Aim.URL)
	r.mu.Lock()
	i := slices.IndexFunc(r.sockets, func(s *Socket) bool { return s.opaque && s.origin == origin && origin != "" })
	if i < 0 {
		r.mu.Unlock()
		return false, nil
	}
	d := a.deed()
	// The last card spoke of the Enter after its text, or of the app's "Are you sure?".
	last := cmp.Or(r.last, &deed{})
	cleared := last.consented && d.risk <= last.risk && (last.step == d.step || last.mayBeConfirmed() && d.inDialog && d.risk > 0)
	if d.browses || cleared {
		r.mu.Unlock()
		return cleared, nil
	}
	var edits []edit
	if e, changes := a.edit(); changes {
		edits = append(edits, e)
	} else if text := a.spelled(); text != "" || a.Verb == "evaluate" {
		edits = append(edits, edit{label: "Text", new: text + a.Text, secret: a.Secret})
	}
	for _, file := range a.entries("") {
		if file.Sum != "" {
			edits = append(edits, edit{label: "File", new: file.Text})
		}
	}
	d.tell(r.last, a)
	question := r.sockets[i].question(d, edits)
	r.mu.Unlock()
	question.Surface = surface
	permit, err := authorize(ctx, question)
	if err != nil {
		return false, err
	}
	return true, permit.Settle(ctx, event.Done, "given to the page")
}
