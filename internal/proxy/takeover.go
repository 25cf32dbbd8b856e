package proxy

import (
	"cmp"
	"context"
	"net/url"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// In a takeover, what the person causes is not held. Their reads leave no record,
// and their writes only a method and an address. The rest is decided as ever.

// takenOver reports whether the person has this surface.
func (d *door) takenOver() bool { return d.surface.IsScreen() && d.run.Control() == event.TakenOver }

// letPass decides a request of the person's, which only their own prohibitions stop.
func (e *exchange) letPass(ctx context.Context) error {
	if e.run.Prohibits(e.visit(false)) || !e.class.Read && e.run.Prohibits(e.write()) {
		return errProhibited(e.in.URL)
	}
	if e.req != nil && e.navigates() && !e.run.Allows(ctx, e.visit(false)) {
		e.causes.Went(e.in.URL)
	}
	return nil
}

func errProhibited(u *url.URL) error {
	return tool.Deny("prohibited", "A prohibition covers this request to %s. Revoke it with belay grants to go on.", u.Host)
}

// refuseProbe judges a request to a private address that no grant names. The
// person may go there, but a page from elsewhere may not call it unseen.
func (e *exchange) refuseProbe() error {
	h := e.in.Header
	from, err := url.Parse(cmp.Or(h.Get("Origin"), h.Get("Referer")))
	own := h.Get("Sec-Fetch-Site") == "same-origin" || err == nil && from.Host == e.in.URL.Host
	if own || !e.browser() || isDocument(h) {
		return nil
	}
	return tool.Deny("not_granted", "%s is a private address, and another site's page asked for it. Grant the site to allow that.", e.in.URL.Host)
}
