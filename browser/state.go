package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/storage"

	"github.com/belay-host/belay/browser/internal/devtools"
)

const maxOrigins = 1000

// State is a browser's logins. As JSON it is Playwright's storage state.
type State struct {
	Cookies []Cookie `json:"cookies"`
	Origins []Origin `json:"origins"`
}

// Cookie is one cookie. A Domain that starts with a dot includes its subdomains.
type Cookie struct {
	Name     string  `json:"name"`
	Value    string  `json:"value"`
	Domain   string  `json:"domain"`
	Path     string  `json:"path"`
	Expires  float64 `json:"expires"` // in Unix seconds; not above 0 for one that ends with the browser
	HTTPOnly bool    `json:"httpOnly"`
	Secure   bool    `json:"secure"`
	SameSite string  `json:"sameSite,omitempty"`
}

// Origin is one origin's storage.
type Origin struct {
	Origin       string     `json:"origin"`
	LocalStorage []Item     `json:"localStorage"`
	IndexedDB    []Database `json:"indexedDB,omitempty"`
}

// Empty reports whether the origin stores nothing.
func (o Origin) Empty() bool { return len(o.LocalStorage)+len(o.IndexedDB) == 0 }

// Database is one database of IndexedDB. Only the page's script looks into its stores.
type Database struct {
	Name    string  `json:"name"`
	Version float64 `json:"version"`
	Stores  any     `json:"stores"`
}

// Item is one entry of local storage.
type Item struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Load gives the browser cookies and storage. It sends no request.
func (b *Browser) Load(ctx context.Context, s State) error {
	var stored []*devtools.Reply[cdp.Empty]
	for _, c := range s.Cookies {
		// One at a time, since a cookie that the browser refuses would fail the others.
		stored = append(stored, devtools.Start(b.tabs.root, storage.SetCookies, storage.SetCookiesParams{Cookies: []*network.CookieParam{{
			Name: c.Name, Value: c.Value, Domain: c.Domain, Path: cmp.Or(c.Path, "/"), Expires: cdp.TimeSinceEpoch(max(c.Expires, 0)),
			HTTPOnly: c.HTTPOnly, Secure: c.Secure, SameSite: network.CookieSameSite(c.SameSite),
		}}}))
	}
	for i, r := range stored {
		if _, err := r.Wait(ctx); err != nil {
			b.tabs.record("profile", "the browser refused the cookie "+s.Cookies[i].Name)
		}
	}
	return b.visit(ctx, s.Origins, func(doc *document, o *Origin) error {
		_, err := ask[struct{}](ctx, doc, "restore", o.LocalStorage)
		for _, db := range o.IndexedDB {
			if _, err := ask[struct{}](ctx, doc, "writeDatabase", db); err != nil {
				b.tabs.record("profile", "the browser refused the database "+db.Name)
			}
		}
		return err
	})
}

// Save returns the browser's cookies, and the storage of the origins
// that it has shown and whose host is wanted. It sends no request.
func (b *Browser) Save(ctx context.Context, wanted func(host string) bool) (State, error) {
	var s State
	all, err := devtools.Start(b.tabs.root, storage.GetCookies, storage.GetCookiesParams{}).Wait(ctx)
	if err != nil {
		return s, fmt.Errorf("read the cookies: %w", err)
	}
	for _, c := range all.Cookies {
		if c != nil && c.PartitionKey == nil {
			s.Cookies = append(s.Cookies, Cookie{c.Name, c.Value, c.Domain, c.Path, c.Expires, c.HTTPOnly, c.Secure, string(c.SameSite)})
		}
	}
	for _, origin := range locked(b.tabs, func() []string { return slices.Sorted(maps.Keys(b.tabs.origins)) }) {
		if u, err := url.Parse(origin); err == nil && wanted(u.Hostname()) {
			s.Origins = append(s.Origins, Origin{Origin: origin})
		}
	}
	return s, b.visit(ctx, s.Origins, func(doc *document, o *Origin) (err error) {
		if o.LocalStorage, err = ask[[]Item](ctx, doc, "stored"); err != nil {
			return err
		}
		databases, err := ask[[]string](ctx, doc, "readDatabases")
		return cmp.Or(err, json.Unmarshal([]byte("["+strings.Join(databases, ",")+"]"), &o.IndexedDB))
	})
}

// BeforeClose sets what Close calls while the browser can still be read.
func (b *Browser) BeforeClose(last func()) { b.last.Store(&last) }

// Knows reports whether the browser may be signed in at an address: it has
// cookies for its host, or shows a page of its origin that has local storage.
func (b *Browser) Knows(ctx context.Context, address *url.URL) (bool, error) {
	host := address.Hostname()
	s, err := b.Save(ctx, func(string) bool { return false })
	if err != nil || slices.ContainsFunc(s.Cookies, func(c Cookie) bool {
		return strings.TrimPrefix(c.Domain, ".") == host || strings.HasPrefix(c.Domain, ".") && strings.HasSuffix(host, c.Domain)
	}) {
		return true, err
	}
	page, err := b.tabs.itemOf(nil)
	if err != nil || !strings.HasPrefix(locked(b.tabs, func() string { return page.doc.frame.url }), address.Scheme+"://"+address.Host+"/") {
		return false, ctx.Err()
	}
	items, _ := ask[[]Item](ctx, page.doc, "stored") // a page that cannot answer shows no login
	return len(items) > 0, ctx.Err()
}

// visit shows an empty page at each origin, in a tab whose requests never leave the browser.
func (b *Browser) visit(ctx context.Context, origins []Origin, do func(*document, *Origin) error) error {
	if len(origins) == 0 {
		return ctx.Err()
	}
	t, err := b.tabs.newTab(ctx)
	if err != nil {
		return err
	}
	defer t.discard(ctx)
	devtools.Start(t.session, network.SetBypassServiceWorker, network.SetBypassServiceWorkerParams{Bypass: true})
	if _, err := devtools.Start(t.session, fetch.Enable, fetch.EnableParams{}).Wait(ctx); err != nil {
		return err
	}
	for i := range origins {
		doc := locked(b.tabs, func() *document { return t.main.doc })
		devtools.Start(t.session, cdppage.Navigate, cdppage.NavigateParams{URL: origins[i].Origin + "/"})
		arrived, err := b.tabs.until(ctx, answerPatience, func() bool {
			if now := t.main.doc; now == nil || now == doc || now.blocked() {
				return false
			}
			doc = t.main.doc
			return true
		})
		if arrived {
			err = do(doc, &origins[i])
		}
		if !arrived || err != nil {
			return fmt.Errorf("reach the storage of %s: %w", origins[i].Origin, cmp.Or(err, errOverdue))
		}
	}
	return nil
}

func answerBlank(s devtools.Session, params jsonv2.Value) {
	on(params, func(e *fetch.EventRequestPaused) {
		devtools.Start(s, fetch.FulfillRequest, fetch.FulfillRequestParams{
			RequestID: e.RequestID, ResponseCode: 200, Body: []byte(`<link rel=icon href="data:,">`),
			ResponseHeaders: []*fetch.HeaderEntry{{Name: "Content-Type", Value: "text/html"}, {Name: "Cache-Control", Value: "no-store"}},
		})
	})
}

// howToSignIn says what to do about HTTP authentication, whose prompt is no part of the page.
func howToSignIn(challenge string) string {
	switch {
	case challenge == "":
		return ""
	case strings.Contains(strings.ToLower(challenge), "basic"):
		return " The site wants HTTP authentication. Request a secret of the kind basic for it, which Belay then sends by itself, and open it again;" +
			" if you have one, the site refused it. Or request a takeover."
	}
	return " The site wants a kind of HTTP authentication that only the person can answer: request a takeover."
}
