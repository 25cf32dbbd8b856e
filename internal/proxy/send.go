package proxy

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

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// lateAnswer is how long a write's answer is awaited after its sender has gone.
const lateAnswer = 30 * time.Second

// send sends the request. done ends it, and must be called if err is nil.
func (e *exchange) send(sender context.Context, to destination) (resp *http.Response, done func(), err error) {
	// Once a write is on its way, only its answer can tell what became of it.
	ctx, cancel := context.WithCancel(context.WithoutCancel(sender))
	var answered, connected atomic.Bool
	stopRun := context.AfterFunc(e.traffic.ctx, func() {
		if e.issuer == nil || !connected.Load() {
			cancel()
		}
	})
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
		err = e.settle(event.NotSent, undelivered{unreachable(u, err)})
	case once:
		err = e.settle(event.Unknown, tool.Fail("fate_unknown", "%s %s was sent but not answered, so it may or may not have taken effect. Look before trying again.", out.Method, e.req.Target()))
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
		fate := event.Done
		if resp.StatusCode == http.StatusBadGateway || resp.StatusCode == http.StatusGatewayTimeout {
			fate = event.Unknown // a gateway lost track of it
		}
		if err := e.permit.Settle(ctx, fate, fmt.Sprintf("HTTP %d", resp.StatusCode)); err != nil {
			return tool.Fail("fate_unknown", "%s %s was sent, but its answer could not be recorded. Look before trying again. %s", e.in.Method, e.req.Target(), tool.ReplyTo(err).Summary)
		}
	}
	if e.swap.Answered != nil {
		e.swap.Answered(resp.StatusCode)
	}
	if err := e.keepTokens(ctx, resp); err != nil {
		return err
	}
	u := e.in.URL
	source := u.Scheme + "://" + u.Host + u.EscapedPath()
	if e.unseen {
		source = u.Scheme + "://" + u.Host
	}
	if e.class.Why != modelCall { // a model's answer is the agent's own thought
		if err := e.run.Mark(ctx, policy.Outside, source); err != nil {
			return err
		}
	}
	e.recognise(resp)
	if e.signsIn(resp) {
		if err := e.run.Mark(ctx, policy.Private, source); err != nil {
			return err
		}
	}
	for _, r := range []*vault.Redactor{e.scrubber(), e.gitSecrets} {
		if r == nil {
			continue
		}
		if err := scrub(resp, r); err != nil {
			return err
		}
	}
	if resp.StatusCode != http.StatusSwitchingProtocols {
		removeHopHeaders(resp.Header)
	}
	resp.Header.Del("Alt-Svc") // there is no way out over UDP
	next, err := resp.Location()
	switch status := resp.StatusCode; {
	case err != nil || e.onward == nil:
	case status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect:
		e.onward(e.in.Method, next)
	case status == http.StatusMovedPermanently || status == http.StatusFound || status == http.StatusSeeOther:
		e.onward(http.MethodGet, next)
	}
	if err == nil && !e.unseen && (!e.browser() || isDocument(e.in.Header)) {
		// An open redirect leads wherever the agent wrote, which is no link that it was shown.
		if asked, err := url.PathUnescape(u.RequestURI()); err == nil && !strings.Contains(strings.ToLower(asked), strings.ToLower(next.Hostname())) {
			e.run.Shown(next.String())
		}
	}
	return nil
}

// settle records what became of a write, and returns cause.
func (e *exchange) settle(fate event.Fate, cause error) error {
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
