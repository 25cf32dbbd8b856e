package proxy

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// decide puts the request to the gate, and blocks while the person is asked.
func (e *exchange) decide(ctx context.Context) (err error) {
	if e.audit.Class, e.audit.Why = "read", e.class.Why; !e.class.Read {
		e.trace(ctx)
		e.audit.Class = "write"
	}
	if e.cause != nil {
		defer func() { e.cause.Decided(err == nil && e.permit != nil && !e.permit.Reads, e.class.Shape) }()
	}
	switch {
	case e.theirs:
		return e.letPass(ctx)
	case e.class.Read && e.unseen:
		return nil // it is known to be allowed
	case e.class.Read:
		return e.ask(ctx, e.visit(false))
	}
	if e.audit.Shape = e.class.Shape; e.req.IsPush() {
		e.weighPush(ctx)
	}
	a := e.write()
	if e.cause.Explain(&a); e.answeredByRule(a) {
		e.class, e.audit.Class, e.audit.Why = request.Class{Read: true}, "read", "an answer in "+SettingsFile
		return e.ask(ctx, e.visit(false))
	}
	if a.Routine && e.in.ProtoMajor < 2 && a.Verb != request.WebSocket && !e.run.Allows(ctx, a) {
		leave, ok := e.traffic.waiting.enter(e.in.URL.Host, a.Shape)
		if !ok {
			return tool.Deny("already_waiting", "The page's earlier requests of this kind are still waiting for the person.")
		}
		defer leave()
	}
	e.audit.Risk = a.Risk
	if e.permit, err = e.run.Authorize(ctx, a); err == nil && e.permit.Reads {
		e.audit.Class, e.audit.Why, e.audit.Risk = "read", "the person said that it changes nothing", 0
	}
	return err
}

// visit returns the request as a read of its site.
func (e *exchange) visit(private bool) gate.Action {
	u := e.in.URL
	a := gate.Action{
		Action:  policy.Action{Capability: policy.Site, Verb: "read", Target: u.String(), Private: private},
		Surface: e.surface, Held: true, Navigation: e.browser() && isDocument(e.in.Header),
		Summary: "Read " + u.Host,
	}
	if e.browser() && !a.Navigation && e.class.Read {
		a.Verb = "load"
	}
	if private {
		a.Consequences = []string{u.Hostname() + " is on this machine or its private network."}
	}
	if a.Verb == "read" && !e.takenOver() {
		a.Step = e.causes.Step()
	}
	return a
}

// ask decides a visit. A page's subresource is never worth a prompt.
func (e *exchange) ask(ctx context.Context, a gate.Action) error {
	if a.Verb == "load" {
		return e.run.Check(ctx, a)
	}
	if !e.browser() { // a yes is for the site, so an installer's many requests wait on one card
		a.Digest = "read " + e.in.URL.Host
	}
	_, err := e.run.Authorize(ctx, a)
	return err
}

// named reports whether a grant names the request's site.
func (e *exchange) named(ctx context.Context) bool {
	grants, _ := e.run.Grants(ctx, policy.Site) // with none, it is not named
	a := e.visit(false).Action
	return slices.ContainsFunc(grants, func(g policy.Grant) bool { return !g.Deny && g.Resource != "*" && g.Covers(a) })
}

// literal reports whether u's host shows by itself where it leads.
func literal(u *url.URL) bool {
	_, err := netip.ParseAddr(u.Hostname())
	return err == nil || request.IsLoopback(u.Hostname())
}

// privateLiteral reports whether u's host shows by itself that it is private.
func privateLiteral(u *url.URL) bool {
	addr, err := netip.ParseAddr(u.Hostname())
	return literal(u) && (err != nil || isPrivate(addr))
}

// write returns the request as a change.
func (e *exchange) write() gate.Action {
	c, req := e.class, e.req
	a := gate.Action{
		Action: policy.Action{
			Capability: policy.External, Verb: c.Verb, Target: req.Target(), Risk: max(c.Risk, e.swap.Risk),
			Shape: c.Shape, Amount: c.Amount, Bytes: req.Body().Size(), Secret: e.swap.SignIn,
		},
		Surface: e.surface, Held: true, Navigation: e.browser() && isDocument(e.in.Header) && c.Verb != request.WebSocket,
		Summary:      fmt.Sprintf("Send %s %s", c.Verb, req.Target()),
		Consequences: []string{fmt.Sprintf("%s receives this once. Belay cannot take it back.", req.URL.Host)},
	}
	a.Digest, a.Likeness = e.identify()
	if a.Private = privateLiteral(req.URL); c.Verb == request.WebSocket {
		a.Digest, a.Likeness = rand.Text(), "" // the same key may well be pressed twice
	}
	if c.Why != "" && req.Method != http.MethodPost { // of a POST, that is no news
		a.Consequences = append(a.Consequences, "It counts as a change because "+c.Why+".")
	}
	if c.Amount == math.MaxFloat64 {
		a.Consequences = append(a.Consequences, "It spends money, and its amount cannot be read.")
	} else if c.Amount > 0 {
		a.Consequences = append(a.Consequences, fmt.Sprintf("It spends %.2f.", c.Amount))
	}
	a.Consequences = slices.Concat(a.Consequences, c.Warnings, e.swap.Warnings)
	return a
}
