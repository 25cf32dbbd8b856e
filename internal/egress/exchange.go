package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/belay-host/belay/internal/egress/request"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// lateAnswer is how long a write's answer is awaited after its sender has gone.
const lateAnswer = 30 * time.Second

// door is the proxy as one surface of one run meets it.
type door struct {
	proxy   *Proxy
	run     *gate.Run
	traffic *traffic
	surface string
	carrier bool
}

func (d *door) browser() bool { return d.surface == "browser" }

// byHand reports whether the person is working this surface.
func (d *door) byHand() bool {
	return (d.browser() || strings.HasPrefix(d.surface, "app:")) && d.run.Control() == gate.TakenOver
}

// exchange is one request on its way through the proxy.
type exchange struct {
	*door
	setup  *setup
	in     *http.Request // a copy, with its address in canonical form
	req    *request.Request
	class  request.Class
	swap   Swap
	permit *gate.Permit // of a write
	manual bool         // the person's own, in a takeover
	audit  audit
}

// RoundTrip implements [http.RoundTripper].
func (d *door) RoundTrip(r *http.Request) (*http.Response, error) {
	_, resp, err := d.exchange(r, false)
	return resp, err
}

// exchange takes a request through the gate and returns its response.
func (d *door) exchange(r *http.Request, upgrade bool) (*exchange, *http.Response, error) {
	e := &exchange{door: d, in: r.Clone(r.Context()), manual: d.byHand(), class: request.Class{Read: true}}
	e.audit = audit{Surface: d.surface, Method: r.Method, started: time.Now()}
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
		return nil, err
	}
	body, release, err := e.proxy.spool(e.in)
	if err != nil {
		return nil, err
	}
	defer func() { release() }()
	e.req = request.Parse(e.in.Method, e.in.URL, e.in.Header, body)
	if !e.carrier {
		e.class = request.Classify(e.req, e.setup.rules)
	}
	if err := e.plan(ctx); err != nil {
		return nil, err
	}
	if e.converses(ctx) {
		e.class = request.Class{Read: true, Why: "model"}
	}
	if err := e.decide(ctx); err != nil {
		return nil, err
	}
	to, err := e.prepare(ctx)
	if err != nil {
		return nil, e.settle(gate.NotSent, err)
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
	if e.swap = *swap; e.class.Read && (swap.Risk > 0 || swap.SignIn != "") {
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
	if !e.manual {
		if err := e.run.Count(ctx, e.in.URL.String(), 1, e.req.Body().Size()); err != nil {
			return to, err
		}
	}
	if e.swap.Apply != nil {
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
	if err == nil && to.private && !e.manual {
		if a := e.visit(true); !e.run.Allows(ctx, a) && (e.permit == nil || !literal(e.in.URL)) {
			err = e.ask(ctx, a)
		}
	}
	return to, err
}

// send sends the request. done ends it, and must be called if err is nil.
func (e *exchange) send(sender context.Context, to destination) (resp *http.Response, done func(), err error) {
	// Once a write is on its way, only its answer can tell what became of it.
	ctx, cancel := context.WithCancel(context.WithoutCancel(sender))
	var answered, connected atomic.Bool
	stopRun := context.AfterFunc(e.traffic.ctx, cancel)
	stopSender := context.AfterFunc(sender, func() {
		if e.class.Read || answered.Load() || !connected.Load() {
			cancel()
		} else {
			time.AfterFunc(lateAnswer, cancel)
		}
	})
	done = func() { stopRun(); stopSender(); cancel() }

	u, body := e.in.URL, e.req.Body()
	out := &http.Request{Method: e.in.Method, URL: u, Host: u.Host, Header: e.req.Header, ContentLength: body.Size()}
	if e.audit.Sent = body.Size(); body.Size() > 0 {
		out.Body = io.NopCloser(body)
		if e.class.Read {
			out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(e.req.Body()), nil }
			out.Header["Idempotency-Key"] = out.Header.Values("Idempotency-Key") // even empty, it lets a stale connection be retried
			if e.carrier {
				out.GetBody = nil
			}
		}
	}
	if out.Header.Get("User-Agent") == "" && e.in.RequestURI != "" {
		out.Header.Set("User-Agent", "") // not Go's
	}
	if e.scrubber() != nil {
		askForScrubbable(out.Header)
	}
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	once := !e.class.Read || e.carrier && out.Method != http.MethodGet
	resp, err = e.setup.send(out.WithContext(httptrace.WithClientTrace(ctx, trace)), to, once)
	answered.Store(true)
	switch {
	case err == nil:
		return resp, done, nil
	case !connected.Load():
		err = e.settle(gate.NotSent, undelivered{unreachable(u, err)})
	case once:
		err = e.settle(gate.Unknown, tool.Fail("fate_unknown", "%s %s was sent but not answered, so it may or may not have taken effect. Look before trying again.", out.Method, e.req.Target()))
	default:
		err = unreachable(u, err)
	}
	done()
	if sender.Err() != nil {
		err = errors.Join(err, sender.Err())
	}
	return nil, nil, err
}

// receive does everything that must come before anyone sees the response.
func (e *exchange) receive(resp *http.Response) error {
	ctx := context.WithoutCancel(e.in.Context())
	e.audit.Status = resp.StatusCode
	if e.permit != nil {
		fate := gate.Done
		if resp.StatusCode == http.StatusBadGateway || resp.StatusCode == http.StatusGatewayTimeout {
			fate = gate.Unknown // a gateway lost track of it
		}
		if err := e.permit.Settle(ctx, fate, fmt.Sprintf("HTTP %d", resp.StatusCode)); err != nil {
			return err
		}
	}
	if e.swap.Answered != nil {
		e.swap.Answered(resp.StatusCode)
	}
	u := e.in.URL
	source := u.Scheme + "://" + u.Host + u.EscapedPath()
	if e.manual {
		source = u.Scheme + "://" + u.Host
	}
	if err := e.run.Mark(ctx, policy.Outside, source); err != nil {
		return err
	}
	if e.signsIn() && resp.StatusCode < http.StatusBadRequest {
		if err := e.run.Mark(ctx, policy.Private, source); err != nil {
			return err
		}
	}
	if r := e.scrubber(); r != nil {
		if err := scrub(resp, r); err != nil {
			return err
		}
	}
	if resp.StatusCode != http.StatusSwitchingProtocols {
		removeHopHeaders(resp.Header)
	}
	resp.Header.Del("Alt-Svc") // there is no way out over UDP
	if next, err := resp.Location(); err == nil && !e.manual && (!e.browser() || isDocument(e.in.Header)) {
		// An open redirect leads wherever the agent wrote, which is no link that it was shown.
		if asked, err := url.PathUnescape(u.RequestURI()); err == nil && !strings.Contains(strings.ToLower(asked), strings.ToLower(next.Hostname())) {
			e.run.Shown(next.String())
		}
	}
	return nil
}

// signsIn reports whether the request proves who its sender is, so that what
// follows is behind a login. Plugins and connectors are marked by their callers,
// which know if they are public.
func (e *exchange) signsIn() bool {
	own := e.browser() || e.surface == "shell" || e.surface == "fetch" || strings.HasPrefix(e.surface, "app:")
	return own && (e.swap.Apply != nil || e.in.Header.Get("Authorization") != "" && !e.browser() || len(e.req.Passwords()) > 0)
}

// settle records what became of a write, and returns cause.
func (e *exchange) settle(fate gate.Fate, cause error) error {
	if e.permit == nil {
		return cause
	}
	return errors.Join(cause, e.permit.Settle(context.WithoutCancel(e.in.Context()), fate, cause.Error()))
}

// undelivered is a refusal that is also [tool.ErrNotDelivered].
type undelivered struct{ error }

func (u undelivered) Unwrap() []error { return []error{u.error, tool.ErrNotDelivered} }

// unreachable words a network failure. It quotes nothing that the server sent.
func unreachable(u *url.URL, err error) error {
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return tool.Fail("bad_certificate", "The certificate of %s cannot be trusted (%v). If it is from the person's own CA, they can list that under ca_files in network.yaml.", u.Host, bad.Err)
	}
	cause := "it sent no valid answer"
	if op, ok := errors.AsType[*net.OpError](err); ok {
		cause = op.Err.Error()
	} else if errors.Is(err, http.ErrSchemeMismatch) || errors.As(err, &tls.RecordHeaderError{}) {
		cause = "it does not speak HTTPS; try http://"
	}
	return tool.Fail("unreachable", "%s cannot be reached: %s. Check the address, or try later.", u.Host, cause)
}

func removeHopHeaders(h http.Header) {
	for _, names := range h.Values("Connection") {
		for name := range strings.SplitSeq(names, ",") {
			h.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range []string{"Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Te", "Trailer", "Transfer-Encoding", "Upgrade"} {
		delete(h, name)
	}
}
