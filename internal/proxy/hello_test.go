package proxy_test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/belay-host/belay/internal/proxy/proxytest"
)

// A browser's requests are encoded a second time on their way out.
func TestRearrangedRequestsArriveWhole(t *testing.T) {
	for name, serve := range map[string]func(*proxytest.Site){
		"HTTP/2.0": func(s *proxytest.Site) { s.EnableHTTP2 = true },
		"HTTP/2.0 small table": func(s *proxytest.Site) {
			s.EnableHTTP2, s.Config.HTTP2 = true, &http.HTTP2Config{MaxDecoderHeaderTableSize: 100}
		},
		"HTTP/1.1 old TLS": func(s *proxytest.Site) { s.TLS = &tls.Config{MaxVersion: tls.VersionTLS12} },
	} {
		h := proxytest.New(t)
		site := h.SecureSite(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/lose" {
				panic(http.ErrAbortHandler)
			}
			_, _ = fmt.Fprint(w, r.Proto, " ", r.Header.Get("X-Long"), r.Header.Get("X-Short"))
		}, serve)
		b := h.Box("browser", anyPost(site))
		want(t, b.Do("GET", site.URL, ""), 502, "bad_certificate")
		h.Configure("ca_files: [ca.pem]")
		want(t, b.Do("GET", site.URL, ""), 200, "") // a Go server allows no time for its SETTINGS to arrive
		var requests sync.WaitGroup
		for i := range 12 {
			requests.Go(func() {
				long, short := strings.Repeat(fmt.Sprint("~", i), 2000*i), fmt.Sprint(i%2)
				if got := b.Do("GET", site.URL, "", "X-Long", long, "X-Short", short); got.Body != name[:8]+" "+long+short {
					t.Errorf("%s: request %d got %d %.60q, %v", name, i, got.Status, got.Body, got.Err)
				}
			})
		}
		requests.Wait()
		body := "text=" + strings.Repeat("a\r\n\r\nb", 100_000)
		if want(t, b.Do("POST", site.URL, body), 200, ""); site.Last().Body != body {
			t.Errorf("%s: the body changed", name)
		}
		if want(t, b.Do("POST", site.URL+"/lose", ""), 502, "fate_unknown"); len(site.Requests()) != 15 {
			t.Errorf("%s: the site got %d requests", name, len(site.Requests()))
		}
	}
}
