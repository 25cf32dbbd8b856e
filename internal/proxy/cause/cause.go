package cause

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Cause is who is behind one request, with all that was known when it came.
type Cause struct {
	Who  event.Who
	Step string // of the agent's action, if there is one

	record  *Record
	req     *request.Request
	trace   screen.Trace
	deed    *deed // the action, for the agent's
	raiser  *deed // whose words raise the request's risk
	typed   request.Entries
	carried request.Entries
	unsent  request.Entries
	form    form
	habit   habit
	decided func()

	unbidden bool // the page sends what the agent put in by itself
	follows  bool // a change by the same action has gone before it
}

// habit is how a page's own request stands to those that it sent before any input.
type habit struct {
	fresh   bool             // it is one of those
	own     bool             // the samples are this very document's
	samples []policy.Pattern // to the same endpoint
	repeats bool
}

type sample struct {
	host, document string
	policy.Pattern
}

// sent returns a request as a tracer knows it.
func sent(req *request.Request, size int64, navigation bool) screen.Sent {
	origin := originOf(cmp.Or(req.Header.Get("Origin"), req.Header.Get("Referer")))
	if site := req.Header.Get("Sec-Fetch-Site"); origin == "" && site != "" && site != "same-origin" && (!navigation || req.Method != http.MethodGet) {
		origin = "null" // another's, which hides its name
	}
	return screen.Sent{Method: req.Method, URL: req.URL.String(), Origin: origin, Size: size, Navigation: navigation}
}

func (r *Record) traceOf(ctx context.Context, s screen.Sent) screen.Trace {
	r.mu.Lock()
	tracer := r.tracer
	trace, redirected := r.visits.redirects[s.Method+s.URL]
	delete(r.visits.redirects, s.Method+s.URL)
	r.mu.Unlock()
	if redirected || tracer == nil {
		return trace
	}
	return tracer.Trace(ctx, s)
}

// Skip passes over a request that needs no cause, so that its trace is not taken for another's.
func (r *Record) Skip(ctx context.Context, req *request.Request, size int64) {
	r.traceOf(ctx, sent(req, size, false))
}

// Of returns the cause of a request that has this shape. Call [Cause.Decided] once the gate has ruled.
func (r *Record) Of(ctx context.Context, req *request.Request, shape string, navigation bool) *Cause {
	c := &Cause{Who: event.ByAgent, record: r, req: req, trace: r.traceOf(ctx, sent(req, req.Body().Size(), navigation))}
	r.mu.Lock()
	c.typed, c.unsent, c.form = r.entries, r.unsent, r.form
	r.mu.Unlock()
	c.carried = req.Carried(c.typed)
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.deed(c.trace.Hand)
	byHand := r.byHand(c.trace)
	switch {
	case byHand && (r.last == nil || r.last.hand < d.hand):
		c.Who = event.ByPerson
		if filled := c.carrying(c.form.entries); filled != nil && !c.signsIn() {
			c.Who, c.deed = event.ByAgent, filled
		}
	case byHand, c.trace.Sure && c.trace.Hand == 0: // what the person set going is the page's once the agent is back
		c.ofPage()
	case d != nil && d.person: // in doubt, and no action of the agent's is near it
	case d != nil && !c.trace.Sure && !c.trace.Scripted && r.last.travels && (d.risk == 0 || d.spentOn != nil):
		c.deed = r.last // a page's last words, as it is left
	default:
		c.ofAgent(cmp.Or(d, r.last), shape)
	}
	d = cmp.Or(c.deed, &deed{})
	c.Step, c.follows = d.step, d.changed
	d.undecided++
	c.decided = sync.OnceFunc(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		d.undecided--
	})
	return c
}

func (c *Cause) signsIn() bool {
	passwords := c.req.Passwords()
	return len(passwords) == 1 && c.req.LooksLikeSignIn(passwords[0].Name)
}

// carrying returns the last deed that put in one of the entries that the request carries.
func (c *Cause) carrying(among request.Entries) *deed {
	for _, e := range slices.Backward(c.carried) {
		if slices.Contains(among, e) {
			return cmp.Or(c.record.deedOf(e.Step), c.record.last)
		}
	}
	return nil
}

func (c *Cause) ofAgent(d *deed, shape string) {
	for d != nil && d.next != nil {
		d = d.next
	}
	// A hover has no words, and does not take away those of the click before it.
	for c.deed = d; d != nil && d.passive(); {
		d = c.record.deed(d.hand - 1)
	}
	if d != nil && d.risk > 0 && (d.spentOn == nil || d.spentOn[shape]) {
		c.deed, c.raiser = d, d
	}
}

func (c *Cause) ofPage() {
	r, h := c.record, &c.habit
	for _, s := range r.samples {
		if own := s.document == c.trace.Document; s.host == c.req.URL.Host && c.req.SameEndpoint(s.Pattern) && (own || !h.own) {
			if own && !h.own {
				h.own, h.samples = true, nil
			}
			h.samples = append(h.samples, s.Pattern)
		}
	}
	h.repeats = c.req.Repeats(h.samples, c.typed)
	if filled := c.carrying(c.typed); filled != nil && !h.repeats {
		c.deed, c.unbidden = filled, true
		return
	}
	c.Who, h.fresh = event.ByPage, c.trace.Fresh && !c.req.Echoes(c.trace.Stored)
	if p, ok := c.req.Sample(); ok && h.fresh && c.sameOrigin() && (!h.repeats || !h.own || len(h.samples) < 2) {
		r.samples = newest(append(r.samples, sample{c.req.URL.Host, c.trace.Document, p}), maxSamples)
	}
	// A delete that has sent nothing may be waiting in a queue for the page's timer.
	d := r.last
	for d != nil && d.passive() {
		d = r.deed(d.hand - 1)
	}
	if d != nil && d.risk > 0 && !d.claimed && !c.trace.Untouched && !h.repeats && !r.takenOver {
		c.raiser = d
	}
}

func (c *Cause) sameOrigin() bool { return c.trace.Origin == c.req.URL.Scheme+"://"+c.req.URL.Host }

// Untouched reports whether a page sent the request before any input reached it, with nothing of the agent's in it.
func (c *Cause) Untouched() bool {
	return c.Who == event.ByPage && c.trace.Untouched && (!c.req.Legible() || !c.req.Echoes(c.trace.Stored))
}

// Hidden returns the hidden fields of a form that was sent to sign in, unless a script of the agent's may have set them.
func (c *Cause) Hidden() (names []string) {
	if c.deed == nil || c.trace.Scripted || !request.SignsIn(c.deed.label+" "+c.deed.title) {
		return nil
	}
	for _, control := range c.trace.Controls {
		if control.Hidden {
			names = append(names, control.Name)
		}
	}
	return names
}

// Decided notes that the gate has ruled, and whether the request goes ahead as a change of this shape.
func (c *Cause) Decided(change bool, shape string) {
	defer c.decided()
	if !change || c.deed == nil && c.raiser == nil {
		return
	}
	r := c.record
	r.mu.Lock()
	defer r.mu.Unlock()
	if d := c.raiser; d != nil {
		if d.claimed = true; d.spentOn == nil {
			d.spentOn = map[string]bool{}
		}
		d.spentOn[shape] = true
	}
	for _, e := range c.carried {
		if i := slices.Index(r.unsent, e); i >= 0 {
			r.unsent = slices.Delete(slices.Clone(r.unsent), i, i+1)
		}
	}
	if !c.unbidden {
		r.form.edits = slices.Clone(r.form.edits)
		for i, e := range r.form.edits {
			r.form.edits[i].sent = e.sent || c.fieldOf(e, nil) >= 0
		}
	}
	if c.deed == nil {
		return
	}
	c.deed.changed, c.deed.talked = true, c.deed.talked || c.req.Method == request.WebSocket
	if c.deed.label != "" {
		r.form.sent = max(r.form.sent, c.deed.hand)
	}
}

// Redirected hands the cause on to the request that a redirect leads to.
func (c *Cause) Redirected(method string, to *url.URL) { c.record.redirect(method, to, c.trace) }

// raised returns the risk that the action's words or its SQL give the request, and why.
func (c *Cause) raised() (tool.Risk, string) {
	if _, destroys := c.req.SQL(); destroys {
		return tool.R5, "Its SQL deletes something, which makes it R5."
	}
	if c.raiser == nil {
		return 0, ""
	}
	return c.raiser.risk, "The words \"" + strings.Trim(c.raiser.label, `"`) + "\" make it " + c.raiser.risk.String() + "."
}
