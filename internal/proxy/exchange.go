package proxy

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// door is the proxy as one surface of one run meets it.
type door struct {
	proxy   *Proxy
	run     *gate.Run
	traffic *traffic
	surface tool.Surface
	causes  *cause.Record
	carrier bool
}

func (d *door) browser() bool { return d.surface == tool.BrowserSurface }

// exchange is one request on its way through the proxy.
type exchange struct {
	*door
	setup  *setup
	in     *http.Request // a copy, with its address in canonical form
	req    *request.Request
	class  request.Class
	swap   *Swap                            // never nil
	permit *gate.Permit                     // of a write
	cause  *cause.Cause                     // of a write
	onward func(method string, to *url.URL) // hands the cause on to a redirect
	theirs bool                             // the person caused it, in a takeover
	unseen bool                             // it is theirs, or may tell what they are doing
	audit  audit

	gitSecrets *vault.Redactor // what was put in for git, if anything
	issuer     Account         // keeps the tokens in the answer
}

// begin returns an exchange that is a plain read until more is known.
func (d *door) begin(r *http.Request) *exchange {
	return &exchange{
		door: d, in: r, class: request.Class{Read: true}, swap: &Swap{},
		audit: audit{Egress: event.Egress{Surface: d.surface, Method: r.Method}, started: time.Now()},
	}
}

// RoundTrip implements [http.RoundTripper].
func (d *door) RoundTrip(r *http.Request) (*http.Response, error) {
	_, resp, err := d.exchange(r, false)
	return resp, err
}

// exchange takes a request through the gate and returns its response.
func (d *door) exchange(r *http.Request, upgrade bool) (*exchange, *http.Response, error) {
	e := d.begin(r.Clone(r.Context()))
	resp, err := e.forward(upgrade)
	if err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		e.record(err)
		return e, nil, err
	}
	resp.Request = r // the one sent holds real secrets
	return e, resp, nil
}

func (e *exchange) forward(upgrade bool) (*http.Response, error) {
	ctx := e.in.Context()
	if err := e.admit(upgrade); err != nil {
		e.untraced()
		return nil, err
	}
	body, release, err := e.proxy.spool(e.in)
	if err != nil {
		return nil, err
	}
	defer func() { release() }()
	e.req = request.Parse(e.in.Method, e.in.URL, e.in.Header, body)
	if !e.carrier {
		e.class = request.Classify(e.req, e.rules())
	}
	if e.trace(ctx); e.cause != nil {
		defer e.cause.Decided(false, "") // if it never gets as far as the gate
	}
	if err := e.plan(ctx); err != nil {
		return nil, err
	}
	if e.class.Read {
		e.untraced()
	}
	if err := e.converse(ctx, upgrade); err != nil {
		return nil, err
	}
	if err := e.decide(ctx); err != nil {
		return nil, err
	}
	if e.issuer != nil { // the old token is spent, so the new one is kept even if the agent has gone
		lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), lateAnswer)
		unspool := release
		ctx, release = lasting, func() { cancel(); unspool() }
	}
	to, err := e.prepare(ctx)
	if err != nil {
		return nil, e.settle(event.NotSent, err)
	}
	resp, done, err := e.send(ctx, to)
	if err != nil {
		return nil, err
	}
	if err := e.receive(resp); err != nil {
		done()
		return nil, errors.Join(err, resp.Body.Close())
	}
	// A server may answer before it has read the whole request.
	free := release
	release = func() {}
	e.watch(resp, func() { done(); free() })
	return resp, nil
}

// admit puts the request in canonical form, and refuses what needs no decision.
func (e *exchange) admit(upgrade bool) (err error) {
	u := e.in.URL
	if u.Scheme != "http" && u.Scheme != "https" || u.Opaque != "" {
		return tool.Deny("not_web", "Only http and https addresses can be reached.")
	}
	if u.Host, err = request.Host(u); err != nil || strings.HasPrefix(u.Host, "*") {
		return tool.Fail("bad_address", "The address has no valid host. Check its spelling.")
	}
	u.User, u.Fragment, u.RawFragment = nil, "", ""
	e.audit.Host, e.audit.URL = u.Host, auditURL(u)
	if e.in.Method = strings.ToUpper(e.in.Method); e.in.Method == "" {
		e.in.Method = http.MethodGet
	}
	if e.in.Method == http.MethodTrace || e.in.Method == "TRACK" || e.in.Method == http.MethodConnect || e.in.Method == request.WebSocket {
		return tool.Deny("bad_method", "%s requests are not forwarded.", e.in.Method)
	}
	removeHopHeaders(e.in.Header)
	e.in.Header.Del("Expect")
	if upgrade {
		e.in.Header.Set("Connection", "Upgrade")
		e.in.Header.Set("Upgrade", "websocket")
	}
	if e.setup, err = e.proxy.current(); err != nil {
		return err
	}
	if e.browser() {
		if kind := e.proxy.noise(e.setup, e.in); kind != "" && !e.named(e.in.Context()) {
			e.audit.Class = kind
			return tool.Deny(dropped, "%s is on the list of %s requests.", u.Host, kind)
		}
	}
	return e.proxy.refuseOwn(u)
}

func (e *exchange) plan(ctx context.Context) error {
	if e.proxy.config.Secrets == nil {
		return nil
	}
	swap, err := e.proxy.config.Secrets.Plan(ctx, e.run, e.surface, e.req)
	if err != nil || swap == nil {
		return err
	}
	if e.swap = swap; e.class.Read && (swap.Risk > 0 || swap.SignIn != "") {
		e.class = request.AsWrite(e.req)
	}
	return nil
}

// prepare does what is left between the decision and the first byte.
func (e *exchange) prepare(ctx context.Context) (destination, error) {
	to, err := e.reach(ctx)
	if err != nil {
		return to, err
	}
	if !e.unseen {
		if err := e.run.Count(ctx, e.in.URL.String(), 1, e.req.Body().Size()); err != nil {
			return to, err
		}
	}
	if e.logInToGit(); e.swap.Apply != nil {
		err = e.swap.Apply(ctx)
	}
	return to, err
}

// reach looks up a name that the gate has allowed, and goes back to the gate if
// it turns out to be private.
func (e *exchange) reach(ctx context.Context) (destination, error) {
	to, err := e.proxy.locate(e.setup, e.in.URL)
	if tool.Reason(err) == "unreachable" {
		return to, undelivered{err}
	}
	if err != nil || !to.private {
		return to, err
	}
	switch a := e.visit(true); {
	case e.run.Allows(ctx, a):
	case e.theirs:
		err = e.refuseProbe()
	case e.permit == nil || !literal(e.in.URL):
		err = e.ask(ctx, a)
	}
	return to, err
}
