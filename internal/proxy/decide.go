package proxy

import (
	"context"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// inputReach is how long after an input a write is put down to it, and takes its label's risk.
const inputReach = 15 * time.Second

// decide puts the request to the gate, and blocks while the person is asked.
func (e *exchange) decide(ctx context.Context) error {
	e.audit.Class, e.audit.Why = "read", e.class.Why
	switch {
	case e.manual:
		return e.refuseProhibited()
	case e.class.Read:
		return e.ask(ctx, e.visit(false))
	}
	e.audit.Class, e.audit.Shape = "write", e.class.Shape
	if e.req.IsPush() {
		e.weighPush(ctx)
	}
	a := e.write()
	e.audit.Risk, e.audit.step = a.Risk, a.Step
	var err error
	e.permit, err = e.run.Authorize(ctx, a)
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
	if input, ok := e.run.LastInput(e.surface); ok && a.Verb == "read" && time.Since(input.At) < inputReach {
		a.Step = input.Step
	}
	return a
}

// ask decides a visit. A page's subresource is never worth a prompt.
func (e *exchange) ask(ctx context.Context, a gate.Action) error {
	if a.Verb == "load" {
		return e.run.Check(ctx, a)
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

// write returns the request as a change, with all that its card shows.
func (e *exchange) write() gate.Action {
	c, req := e.class, e.req
	a := gate.Action{
		Action: policy.Action{
			Capability: policy.External, Verb: c.Verb, Target: req.Target(), Risk: max(c.Risk, e.swap.Risk),
			Shape: c.Shape, Amount: c.Amount, Bytes: req.Body().Size(), Secret: e.swap.SignIn,
		},
		Surface: e.surface, Held: true, Navigation: e.browser() && isDocument(e.in.Header) && c.Verb != request.WebSocket,
		Summary: fmt.Sprintf("Send %s %s", c.Verb, req.Target()), Fields: cardOf(req.Fields),
		Consequences: []string{fmt.Sprintf("%s receives this request once. Belay cannot take it back.", req.URL.Host)},
	}
	a.Digest, a.Likeness = e.identify()
	if literal(req.URL) {
		addr, err := netip.ParseAddr(req.URL.Hostname())
		a.Private = err != nil || isPrivate(addr)
	}
	if c.Why != "" {
		a.Consequences = append(a.Consequences, "It counts as a change because "+c.Why+".")
	}
	if c.Amount == math.MaxFloat64 {
		a.Consequences = append(a.Consequences, "It spends money, and its amount cannot be read.")
	} else if c.Amount > 0 {
		a.Consequences = append(a.Consequences, fmt.Sprintf("It spends %.2f.", c.Amount))
	}
	a.Consequences = slices.Concat(a.Consequences, c.Warnings, e.swap.Warnings)
	if input, ok := e.run.LastInput(e.surface); ok && time.Since(input.At) < inputReach {
		if a.Step = input.Step; input.Label != "" {
			a.Summary += fmt.Sprintf(", after %q", input.Label)
		}
		// A sign-in's labels speak of passwords and second factors, and change neither.
		if risk := policy.RiskOfWords(input.Label); risk > a.Risk && (a.Secret == "" || risk == tool.R5) {
			a.Risk = risk
			a.Consequences = append(a.Consequences, fmt.Sprintf("The label %q makes it %s.", input.Label, risk))
		}
	}
	return a
}

// cardOf returns fields as the person sees them.
func cardOf(fields []request.Field) []gate.Field {
	card := make([]gate.Field, len(fields))
	for i, f := range fields {
		if f.Value != "" && (request.IsToken(f.Name) || request.IsPassword(f.Name) && (f.Format != request.Query || f.Name != "p")) {
			f.Value = vault.Mask
		}
		card[i] = gate.Field{Name: f.Name, Value: f.Value}
	}
	return card
}
