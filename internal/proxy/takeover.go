package proxy

import (
	"cmp"
	"net/url"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/tool"
)

// In a takeover no request is held or recorded. A page's scripts run on, though,
// and a page can bring a takeover about, so what the person cannot have meant is refused.

// byHand reports whether the person is working this surface.
func (d *door) byHand() bool {
	return d.surface.IsScreen() && d.run.Control() == gate.TakenOver
}

func (e *exchange) refuseProhibited() error {
	if e.run.Prohibits(e.visit(false)) || !e.class.Read && e.run.Prohibits(e.write()) {
		return tool.Deny("prohibited", "A prohibition covers this request to %s. Revoke it with belay grants to go on.", e.in.URL.Host)
	}
	return nil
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
