package proxy

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Causes returns the record from which a surface's requests get their cause.
// Each screen has its own, and a run's programs share one.
func (p *Proxy) Causes(r *gate.Run, surface tool.Surface) *cause.Record {
	t := p.trafficOf(r)
	if !surface.IsScreen() {
		surface = ""
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.records[surface] == nil {
		t.records[surface] = new(cause.Record)
		t.records[surface].SetTakenOver(r.Control() == event.TakenOver)
	}
	return t.records[surface]
}

// follow tells a run's records who has control, until the run ends.
func (t *traffic) follow(r *gate.Run) {
	for {
		changed := r.ControlChanged()
		t.mu.Lock()
		for _, record := range t.records {
			record.SetTakenOver(r.Control() == event.TakenOver)
		}
		t.mu.Unlock()
		select {
		case <-changed:
		case <-r.Done():
			return
		}
	}
}

func (e *exchange) navigates() bool {
	return e.browser() && e.req.Method != request.WebSocket && isNavigation(e.in.Header)
}

// trace finds who is behind a write, or behind a read in a takeover.
func (e *exchange) trace(ctx context.Context) {
	switch {
	case e.cause != nil:
	case !e.class.Read:
		e.cause = e.causes.Of(ctx, e.req, e.class.Shape, e.navigates())
		e.req.Hidden, e.audit.Cause, e.audit.step = e.cause.Hidden(), e.cause.Who, e.cause.Step
		e.theirs, e.onward = e.cause.Who == event.ByPerson, e.cause.Redirected
		e.unseen = e.theirs
	case e.takenOver():
		allowed := e.run.Allows(ctx, e.visit(false))
		visit := e.causes.Visit(ctx, e.req, e.navigates(), allowed)
		e.theirs, e.unseen, e.onward = visit.Theirs, visit.Theirs || allowed && !visit.Scripted, visit.Redirected
	}
}

// untraced tells the record of a request that needed no cause, so that it is not waited for.
func (e *exchange) untraced() {
	if e.cause == nil && e.browser() && e.in.Method != http.MethodGet && e.in.Header.Get("Access-Control-Request-Method") == "" {
		go e.causes.Skip(e.traffic.ctx, &request.Request{Method: e.in.Method, URL: e.in.URL, Header: e.in.Header.Clone()}, e.in.ContentLength)
	}
}

// answeredByRule reports whether an answer in network.yaml covers the write.
func (e *exchange) answeredByRule(a gate.Action) bool {
	return a.OwnRisk == tool.R3 && a.Fits(slices.DeleteFunc(slices.Clone(e.setup.answers), func(g policy.Grant) bool { return g.Resource != e.in.URL.Host })) != ""
}

// refused keeps a refusal for the step that caused the request. A page's own is no news to the agent.
func (e *exchange) refused(err error) {
	if !e.unseen && (e.cause == nil || e.cause.Who == event.ByAgent) {
		e.causes.Refused(e.audit.step, err)
	}
}

// maxWaiting is how many of a page's own requests to one host are held before
// repeats are turned away. A browser has only six HTTP/1 connections to a host.
const maxWaiting = 3

// waiting is the shapes of a page's own requests that are at the gate, by host.
type waiting struct {
	mu     sync.Mutex
	shapes map[string][]string
}

// enter reports whether there is room for one more. Call leave when it has been decided.
func (w *waiting) enter(host, shape string) (leave func(), ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.shapes[host]) >= maxWaiting && slices.Contains(w.shapes[host], shape) {
		return nil, false
	}
	if w.shapes == nil {
		w.shapes = map[string][]string{}
	}
	w.shapes[host] = append(w.shapes[host], shape)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		i := slices.Index(w.shapes[host], shape)
		w.shapes[host] = slices.Delete(w.shapes[host], i, i+1)
	}, true
}
