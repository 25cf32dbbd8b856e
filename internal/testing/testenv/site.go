package testenv

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Preamble starts every page that is given as a string. Pages call saw(value)
// to tell the site what really happened in them.
const Preamble = "<!doctype html><meta charset=utf-8><title>Test</title>" +
	"<script>function saw(v){new Image().src='/saw?v='+encodeURIComponent(v)+'&n='+Math.random()}</script>"

// Pages maps a path to HTML, or to a func(http.ResponseWriter, *http.Request).
type Pages map[string]any

// Request is one that a site received.
type Request struct {
	Method, Path string // Path has the query
	Header       http.Header
	Body         string
}

// Site is a web site on loopback.
type Site struct {
	Host, URL string

	t        testing.TB
	mu       sync.Mutex // guards the fields below
	pages    Pages
	requests []Request
	seen     []string
}

// NewSite serves pages until the test ends.
func NewSite(t testing.TB, pages Pages) *Site {
	s := &Site{t: t, pages: Pages{}}
	maps.Copy(s.pages, pages)
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL, s.Host = server.URL, server.Listener.Addr().String()
	return s
}

// AsLocalhost names the site localhost, which makes it another site than
// 127.0.0.1 to a browser.
func (s *Site) AsLocalhost() *Site {
	s.Host = strings.Replace(s.Host, "127.0.0.1", "localhost", 1)
	s.URL = "http://" + s.Host
	return s
}

// Set adds or replaces a page.
func (s *Site) Set(path string, page any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages[path] = page
}

func (s *Site) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the sender gave up, so it never arrived
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.mu.Lock()
	page := s.pages[r.URL.Path]
	switch r.URL.Path {
	case "/saw":
		s.seen = append(s.seen, r.URL.Query().Get("v"))
		fallthrough
	case "/favicon.ico":
		page = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }
	default:
		s.requests = append(s.requests, Request{r.Method, r.URL.RequestURI(), r.Header, string(body)})
	}
	s.mu.Unlock()
	switch page := page.(type) {
	case string:
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, Preamble+page)
	case func(http.ResponseWriter, *http.Request):
		page(w, r)
	case http.Handler:
		page.ServeHTTP(w, r)
	default:
		http.NotFound(w, r)
	}
}

// Requests returns what the site has received, but for saw and its icon.
func (s *Site) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Writes returns the requests that were not GETs.
func (s *Site) Writes() []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool { return r.Method == http.MethodGet })
}

// Seen returns the values that pages have reported, sorted.
func (s *Site) Seen() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(slices.Values(s.seen))
}

// Expect asserts that pages reported exactly these values, in any order.
func (s *Site) Expect(values ...string) {
	s.t.Helper()
	Until(s.t, "the page reports "+strings.Join(values, ", "), func() bool { return len(s.Seen()) >= len(values) })
	if got := s.Seen(); !slices.Equal(got, slices.Sorted(slices.Values(values))) {
		s.t.Fatalf("the page saw %q, want %q", got, values)
	}
}

// Table returns a table of orders, with a link in each row.
func Table(rows int) string {
	var b strings.Builder
	b.WriteString("<table><tr><th>Order<th>Goods<th>Town<th>Price<th>State")
	for i := 1; i <= rows; i++ {
		fmt.Fprintf(&b, `<tr><td><a href="/orders/%d">Lot %[1]d</a><td>Rope, %d m<td>Town %d<td>%d.50<td>sent`, i, 30+i%50, i%97, i%400)
	}
	return b.String() + "</table>"
}
