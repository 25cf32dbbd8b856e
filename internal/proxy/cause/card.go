package cause

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// Group names the card of an action of the agent's.
func Group(step string) string { return "step " + step }

// Explain completes a write with its cause: the risk that the action's words
// give, the card that it belongs on, what that says, and what may answer it.
func (c *Cause) Explain(a *gate.Action) {
	a.Step, a.Cause, a.Fields, a.OwnRisk = c.Step, c.Who, c.fields(), a.Class()
	effects, _ := c.req.SQL()
	a.Consequences = slices.Concat(effects, a.Consequences)
	// A sign-in's labels speak of passwords and second factors, and change neither.
	if risk, why := c.raised(); risk > a.Class() && (a.Secret == "" || risk == tool.R5) {
		a.Risk, a.Consequences = risk, append(a.Consequences, why)
	}
	exact, shape := a.Class() > a.OwnRisk, a.Shape
	a.Fits = func(answers []policy.Grant) string { return c.fit(answers, shape, exact) }
	if p, ok := c.req.Pin(c.typed); ok && (!c.keystroke() || len(p.Search) > 0) {
		a.Reads = &gate.Pin{Pattern: p, Tickable: request.Tickable(p), Tick: func(fields []string) policy.Pattern { return request.Tick(p, fields) }}
	}
	host := c.req.URL.Host
	switch d := c.deed; {
	case c.Who == event.ByPage:
		c.explainOwn(a)
	case d != nil && d.does != "":
		a.Summary, a.Group, a.Story = d.does+" on "+host, Group(d.step), c.story()
		a.Rides = c.rides()
	case c.trace.Hand > 0:
		a.Group = fmt.Sprint("hand ", c.trace.Hand)
	}
	if c.keystroke() {
		a.Consequences = append(a.Consequences, "A yes covers all that these keys send over this connection.")
	}
	r := c.record
	r.mu.Lock()
	defer r.mu.Unlock()
	if tracer, hand := r.tracer, c.trace.Hand; tracer != nil {
		a.More = func() bool { return tracer.Announced(hand, "") }
	}
	if c.raiser != nil && c.Who == event.ByAgent {
		c.raiser.claimed = true
	}
}

// keystroke reports whether the request is a message that keys sent, perhaps one for each.
func (c *Cause) keystroke() bool {
	return c.req.Method == request.WebSocket && c.deed != nil && c.deed.typing
}

func (c *Cause) explainOwn(a *gate.Action) {
	host := c.req.URL.Host
	a.Summary, a.Group = "Let a page send requests of its own to "+host, "page "+host
	switch {
	case !c.sameOrigin():
		a.Story.Context = []string{"They come from a page of another site: " + cmp.Or(c.trace.Origin, "one with no name") + "."}
		a.Group += " foreign"
	case c.habit.own && !c.habit.fresh && !c.habit.repeats || a.Class() > tool.R3:
		a.Story.Context = []string{"The page has not sent the like by itself before, so it may be saving a change that the agent made."}
		a.Group += " new"
	default:
		a.Routine = true
		a.Story.Context = []string{"Pages do this as they load, and to keep up to date. It holds nothing that the agent typed."}
		if !c.habit.fresh && !c.habit.repeats {
			a.Story.Context = append(a.Story.Context, "The agent has already worked on this site, so check that this is no change of the agent's.")
		}
		if p, ok := c.req.Sample(); ok {
			a.Sample = &p
		}
	}
}

// rides returns the group whose approval already speaks of the request: the
// rest of what was typed, or the sending of a file that the person gave the page.
func (c *Cause) rides() string {
	if c.trace.Scripted || c.trace.Origin != c.deed.origin {
		return ""
	}
	if c.keystroke() {
		return Group(c.deed.step)
	}
	if len(c.carried) == 0 || !c.sameOrigin() || len(c.changes()) > len(c.carried) {
		return ""
	}
	files := slices.DeleteFunc(slices.Clone(c.carried), func(e request.Entry) bool { return !slices.Contains(c.unsent, e) })
	for _, e := range c.carried { // the same file may have been given before
		if !slices.ContainsFunc(files, func(file request.Entry) bool { return file.Sum == e.Sum && file.Step == files[0].Step }) {
			return ""
		}
	}
	return Group(files[0].Step)
}

// fit returns the remembered answer that covers the request, if one does.
func (c *Cause) fit(answers []policy.Grant, shape string, exact bool) string {
	samples, housekeeping := slices.Clone(c.habit.samples), ""
	for _, g := range answers {
		switch patterns := g.Constraints.Requests; {
		case g.Constraints.Housekeeping:
			if housekeeping = g.ID; !c.habit.own {
				samples = append(samples, patterns...)
			}
		case slices.ContainsFunc(patterns, func(p policy.Pattern) bool { return c.req.Fits(p, c.typed, exact) }):
			return g.ID
		case g.Constraints.Shape == shape && len(c.req.Fields) == 0 && !exact:
			return g.ID // an answer about a shape pins no value, which is enough only where there is none
		}
	}
	if c.Who == event.ByPage && c.sameOrigin() && (c.habit.fresh || c.req.Repeats(samples, c.typed)) {
		return housekeeping
	}
	return ""
}

func (c *Cause) control(name string) (screen.Control, bool) {
	i := slices.IndexFunc(c.trace.Controls, func(control screen.Control) bool { return control.Name == name })
	if i < 0 {
		return screen.Control{}, false
	}
	return c.trace.Controls[i], true
}

var separators = strings.NewReplacer(" ", "", "-", "")

// masked reports whether a field's value is kept off the card. Its control says, where there is one.
func (c *Cause) masked(f request.Field) bool {
	if f.Value == "" || f.Binary {
		return false
	}
	secret := func(control screen.Control) bool {
		return control.Secret && (control.Name == f.Name || separators.Replace(control.Value) == separators.Replace(f.Value))
	}
	if slices.ContainsFunc(c.trace.Controls, secret) || slices.ContainsFunc(c.form.edits, func(e edit) bool { return e.secret && e.new == f.Value }) {
		return true
	}
	if control, ok := c.control(f.Name); ok && !control.Hidden && !strings.Contains(strings.ToLower(f.Name), "pass") {
		return false
	}
	// A short name such as p means a password only where nothing else is known.
	vague := f.Name == "p" || strings.HasSuffix(strings.ToLower(f.Name), "pin")
	return (request.IsToken(f.Name) || request.HoldsToken(f.Name, f.Value)) && !c.carried.In(f.Value) ||
		request.IsPassword(f.Name) && !(vague && (c.trace.Document != "" || f.Format == request.Query))
}

func (c *Cause) fields() []event.Field {
	fields := make([]event.Field, len(c.req.Fields))
	for i, f := range c.req.Fields {
		if fields[i] = (event.Field{Name: f.Name, Value: f.Value}); c.masked(f) {
			fields[i].Value = vault.Mask
		}
	}
	return fields
}

func (c *Cause) story() event.Account {
	s := event.Account{Page: c.deed.title, Context: c.deed.context, Changes: c.changes()}
	// Where the agent may have changed more than is listed, the fields are the only truth.
	s.Folded = !c.trace.Scripted && c.form.keyed <= c.form.sent && len(s.Changes)+len(s.Context) > 0
	return s
}

var markup = regexp.MustCompile(`<!--.*?-->|</?[a-z][^<>]*>`)

// changes returns what the agent changed in the form, with each text as the request holds it.
func (c *Cause) changes() (changes []event.Edit) {
	told := map[int]bool{}
	tell := func(i int, change event.Edit, typed string) {
		f := c.req.Fields[i]
		if told[i], change.New = true, f.Value; !strings.Contains(typed, "<") {
			change.New = strings.TrimSpace(markup.ReplaceAllString(f.Value, ""))
		}
		if control, _ := c.control(f.Name); change.Label == "" {
			change.Label = cmp.Or(control.Label, f.Name)
		}
		if c.masked(f) {
			change.Old, change.New = "", vault.Mask
		}
		changes = append(changes, change)
	}
	for _, e := range c.form.edits {
		change := event.Edit{Label: e.label, Old: e.old, New: e.new}
		if e.secret {
			change.Old, change.New = "", vault.Mask
		}
		if i := c.fieldOf(e, told); i >= 0 && !c.keystroke() {
			tell(i, change, e.new)
		} else if e.hand > c.form.sent && (!e.typed && c.deed.label != "" || c.keystroke() && e.hand >= c.deed.hand-1) {
			changes = append(changes, change)
		}
	}
	for _, e := range c.carried {
		for i, f := range c.req.Fields {
			switch {
			case told[i] || !(request.Entries{e}).In(f.Value):
			case e.Sum != "":
				told[i], changes = true, append(changes, event.Edit{Label: "File", New: e.Text})
			case !slices.ContainsFunc(changes, func(other event.Edit) bool { return (request.Entries{e}).In(other.New) }):
				tell(i, event.Edit{}, e.Text)
			}
		}
	}
	return changes
}

// fieldOf returns the field that holds a typed text: that of its control, or else the closest in length.
func (c *Cause) fieldOf(e edit, taken map[int]bool) int {
	best := -1
	if !e.typed || !slices.ContainsFunc(c.carried, func(entry request.Entry) bool { return entry.Text == e.new }) {
		return best
	}
	for i, f := range c.req.Fields {
		if taken[i] || !(request.Entries{{Text: e.new}}).In(f.Value) {
			continue
		}
		if control, _ := c.control(f.Name); control.Label == e.label && e.label != "" {
			return i
		}
		if best < 0 || len(f.Value) < len(c.req.Fields[best].Value) {
			best = i
		}
	}
	return best
}
