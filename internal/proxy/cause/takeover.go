package cause

import (
	"cmp"
	"context"
	"net/url"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/screen"
)

const maxVisits = 500

// visits is where the person has gone in this takeover, and where servers have sent the browser on to.
type visits struct {
	origins   map[string]bool
	redirects map[string]screen.Trace
}

func (r *Record) redirect(method string, to *url.URL, trace screen.Trace) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.visits.redirects == nil || len(r.visits.redirects) >= maxVisits {
		r.visits.redirects = map[string]screen.Trace{}
	}
	r.visits.redirects[method+to.Scheme+"://"+to.Host+to.RequestURI()] = trace
}

// Visit is a read in a takeover.
type Visit struct {
	Theirs   bool // the person caused it, or it is part of a page that they went to
	Scripted bool // a script of the agent's may have sent it
	record   *Record
	trace    screen.Trace
}

// Visit says whose a read in a takeover is. One that needs no leave is traced only if it may lead elsewhere.
func (r *Record) Visit(ctx context.Context, req *request.Request, navigation, allowed bool) Visit {
	v, s := Visit{record: r}, sent(req, -1, navigation)
	r.mu.Lock()
	v.Scripted = r.tracer != nil && r.tracer.Scripted(s.Origin)
	v.Theirs = !v.Scripted && r.visits.origins[cmp.Or(s.Origin, originOf(s.URL))]
	r.mu.Unlock()
	if navigation || !v.Theirs && !allowed {
		v.trace = r.traceOf(ctx, s)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	v.Theirs = v.Theirs || r.byHand(v.trace)
	return v
}

// Redirected hands the visit on to the request that a redirect leads to.
func (v Visit) Redirected(method string, to *url.URL) { v.record.redirect(method, to, v.trace) }

// byHand reports whether a trace leads to the person's real input.
func (r *Record) byHand(trace screen.Trace) bool {
	d := r.deed(trace.Hand)
	return d != nil && d.person && trace.Sure && trace.Handled
}

// Went notes that the person has gone to a site that the run was not granted.
func (r *Record) Went(u *url.URL) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.visits.origins == nil {
		r.visits.origins = map[string]bool{}
	}
	r.visits.origins[originOf(u.String())] = true
}
