package cause

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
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
		a.Reads = &gate.Pin{Pattern: p, Tickable: slices.DeleteFunc(request.Tickable(p), c.unnamed), Tick: func(fields []string) policy.Pattern { return request.Tick(p, fields) }}
	}
	host := c.req.URL.Host
	switch d := c.deed; {
	case c.Who == event.ByPage:
		c.explainOwn(a)
	case d != nil && d.does != "":
		a.Summary, a.Group, a.Story = d.does+" on "+host, Group(d.step), c.story()
		if a.Rides = c.rides(); c.unbidden {
			a.Summary = "Let a page send what the agent put in to " + host
		}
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
		if c.Who == event.ByPage && !a.Navigation {
			a.Shown = func() { tracer.Parked(c.req.Method, c.req.URL.String()) }
		}
	}
	if c.raiser != nil && c.Who == event.ByAgent {
		c.raiser.claimed = true
	}
}

// unnamed reports whether a field is a part of the address that names nothing
// on the screen. Such a word is more likely the server's own than a file's.
func (c *Cause) unnamed(field string) bool {
	part, inPath := strings.CutPrefix(field, "/")
	return inPath && (c.deed == nil || !(request.Entries{{Text: part}}).In(c.deed.does+" "+c.deed.title))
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
		a.Routine, a.Story.Folded = true, c.habit.fresh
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
