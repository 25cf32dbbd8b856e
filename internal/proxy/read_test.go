package proxy_test

import (
	"bufio"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/proxy/proxytest"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

var (
	must     = proxytest.Must
	document = []string{"Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "document"}
)

func sites(hosts ...string) tool.Access { return tool.Access{Sites: hosts} }

func want(t *testing.T, got proxytest.Answer, status int, refusal string) {
	t.Helper()
	if got.Err != nil || got.Status != status || got.Refusal != refusal {
		t.Fatalf("want %d %s, got %d %s %.200q, %v", status, refusal, got.Status, got.Refusal, got.Body, got.Err)
	}
}

func grant(t *testing.T, h *proxytest.Host, b *proxytest.Box, g policy.Grant) {
	t.Helper()
	g.Scope, g.Run = policy.Run, b.Run.ID()
	_, err := h.Gate.AddGrants(t.Context(), "person:test", g)
	must(t, err)
}

func TestTLSIsOpenedOnlyToATrustedServer(t *testing.T) {
	h := proxytest.New(t)
	site := h.SecureSite(nil)
	b := h.Box("shell", sites(site.Host))
	want(t, b.Do("GET", site.URL, ""), 502, "bad_certificate")
	h.Configure("ca_files: [ca.pem]")
	got := b.Do("GET", site.URL+"/a?token=t0k3n", "", "Cookie", "id=c00kie")
	if want(t, got, 200, ""); got.Proto != "HTTP/2.0" || site.Last().Proto != "HTTP/2.0" || len(site.Requests()) != 1 {
		t.Fatalf("%s to the proxy, and the site got %v", got.Proto, site.Requests())
	}
	if !slices.Equal(b.Run.Info().Marks, []policy.Mark{policy.Outside}) {
		t.Fatalf("marks: %v", b.Run.Info().Marks)
	}
	proxytest.Until(t, "it is audited", func() bool { return strings.Contains(h.Events("egress"), `/a?token=","class":"read","status":200`) })
	if all := h.Events(); strings.Contains(all, "t0k3n") || strings.Contains(all, "c00kie") {
		t.Fatalf("the ledger has a token or cookie:\n%s", all)
	}
	h.Configure("ca_files: [ca.pem]\nrulez: []")
	want(t, b.Do("GET", site.URL, ""), 502, "bad_file")
}

func TestResponsesStream(t *testing.T) {
	h := proxytest.New(t)
	next := make(chan string)
	site := h.Site(func(w http.ResponseWriter, _ *http.Request) {
		for ok, line := true, ""; ok; line, ok = <-next {
			fmt.Fprint(w, line)
			_ = http.NewResponseController(w).Flush()
		}
	})
	defer close(next)
	resp, err := (&http.Client{Transport: h.Box("browser", sites(site.Host)).Transport}).Get(site.URL)
	must(t, err)
	defer resp.Body.Close()
	for lines, i := bufio.NewReader(resp.Body), 0; i < 3; i++ {
		next <- fmt.Sprintln(i)
		if got, err := lines.ReadString('\n'); got != fmt.Sprintln(i) {
			t.Fatalf("got %q, %v", got, err)
		}
	}
}

func TestNameIsLookedUpOnceAndOnlyIfAllowed(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(nil)
	named := strings.Replace(site.Host, "127.0.0.1", "wiki.test", 1)
	b := h.Box("shell", sites(named))
	wait := b.Start(t.Context(), "GET", "http://salary-91.other.test/", "")
	h.Deny()
	want(t, wait(), 403, "denied_by_person")
	for range 3 {
		want(t, b.Do("GET", "http://"+strings.ToUpper(named)+"/", ""), 200, "")
	}
	if got := h.Lookups(); !slices.Equal(got, []string{"wiki.test"}) {
		t.Fatalf("looked up %v", got)
	}
}

func TestPrivateAddressNeedsItsName(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(nil)
	disguised := strings.Replace(site.URL, "127.0.0.1", "rebind.test", 1)
	b := h.Box("browser", tool.Access{Sites: []string{"*"}, Allow: []string{"POST *"}})
	want(t, b.Do("GET", site.URL, ""), 403, "not_granted")
	want(t, b.Do("GET", disguised, ""), 403, "not_granted")
	for _, request := range [][]string{{"GET", disguised}, {"POST", disguised}, {"POST", site.URL}} {
		wait := b.Start(t.Context(), request[0], request[1], "", document...)
		h.Deny()
		want(t, wait(), 204, "denied_by_person")
	}
	if got := site.Requests(); len(got) > 0 {
		t.Fatalf("the site got %v", got)
	}
}

func TestOwnPortIsClosedToEveryGrant(t *testing.T) {
	h := proxytest.New(t)
	own := h.Site(nil)
	port := own.Listener.Addr().(*net.TCPAddr).Port
	h.Proxy.Reserve(port)
	for _, name := range []string{"127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "alias.test"} {
		host := fmt.Sprintf("%s:%d", name, port)
		want(t, h.Box("shell", sites(host)).Do("GET", "http://"+host, ""), 403, "own_port")
	}
	if got := own.Requests(); len(got) > 0 {
		t.Fatalf("it got %v", got)
	}
}

func TestNoiseIsDroppedWithNoLookupOrPrompt(t *testing.T) {
	h := proxytest.New(t)
	h.Configure("drop: [beacons.test]")
	b := h.Box("browser", sites("*"))
	for _, address := range []string{"https://region1.google-analytics.com/g/collect", "http://clients2.google.com/time/1/current", "https://eu.beacons.test/"} {
		want(t, b.Do("POST", address, "a=1"), 403, "dropped")
	}
	want(t, b.Do("POST", "https://unlisted.test/", "a=1", "Sec-Fetch-Site", "none", "Sec-Fetch-Mode", "no-cors"), 403, "dropped")
	if got := h.Events("egress"); len(h.Lookups())+len(b.Refusals())+b.Run.Info().Prompts > 0 || strings.Count(got, `"tracker"`) != 2 {
		t.Fatalf("lookups %v, audit %s", h.Lookups(), got)
	}
}

func TestUpstreamProxy(t *testing.T) {
	h := proxytest.New(t)
	upstream := h.Site(nil)
	h.Configure("proxy: http://ana:pw@" + upstream.Host)
	want(t, h.Box("shell", sites("intranet.invalid")).Do("GET", "http://intranet.invalid/a", "", "Proxy-Authorization", "guest"), 200, "")
	if got := upstream.Last(); got.URI != "http://intranet.invalid/a" || got.Header.Get("Proxy-Authorization") != "Basic YW5hOnB3" {
		t.Fatalf("the upstream proxy got %v", got)
	}
	// A name that only the upstream proxy can look up may be private.
	want(t, h.Box("browser", sites("*")).Do("GET", "http://intranet.invalid/a", ""), 403, "not_granted")
}

func TestLimitsCutTraffic(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 300_000)) })
	slow := h.Box("shell", sites(site.Host))
	grant(t, h, slow, policy.Grant{Capability: policy.Limit, Resource: "*", Constraints: policy.Constraints{Rate: 1}})
	want(t, slow.Do("GET", site.URL, ""), 200, "")
	want(t, slow.Do("GET", site.URL, ""), 403, "limit_reached")

	small := h.Box("shell", sites(site.Host))
	grant(t, h, small, policy.Grant{Capability: policy.Limit, Resource: "*", Constraints: policy.Constraints{Bytes: 100_000}})
	if got := small.Do("GET", site.URL, ""); got.Err == nil || len(got.Body) > 100_000 || len(small.Refusals()) != 1 {
		t.Fatalf("got %d bytes, %v", len(got.Body), got.Err)
	}
}

func TestPassThroughShowsTheRealCertificate(t *testing.T) {
	h := proxytest.New(t)
	site := h.SecureSite(nil)
	box := func(surface tool.Surface) *proxytest.Box {
		b := h.Box(surface, sites(site.Host))
		grant(t, h, b, policy.Grant{Capability: policy.Site, Resource: site.Host, Constraints: policy.Constraints{PassThrough: true}})
		b.Transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		b.Transport.TLSClientConfig.RootCAs.AddCert(site.Certificate())
		return b
	}
	b := box("browser")
	want(t, b.Do("GET", site.URL, ""), 200, "")
	_, err := h.Gate.Revoke(t.Context(), "person:test", func(policy.Grant) bool { return true })
	must(t, err)
	if got := b.Do("GET", site.URL, ""); got.Err == nil || len(site.Requests()) != 1 {
		t.Fatalf("the tunnel outlived its grant: %v", got)
	}

	wait := box("shell").Start(t.Context(), "POST", site.URL, "a=1")
	if card := h.Approve(event.Answer{}); card.Verb != "CONNECT" {
		t.Fatalf("card: %+v", card)
	}
	want(t, wait(), 200, "")
}

func TestThePersonsWritesAreNotHeldAndLeaveNoValues(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(nil)
	b := h.Box("browser", tool.Access{})
	b.TakeOver()
	want(t, b.Do("POST", site.URL+"/my-login", "password=hunter22", document...), 200, "")
	want(t, b.Do("GET", site.URL+"/my-inbox", "", document...), 200, "")
	proxytest.Until(t, "the write is recorded", func() bool { return strings.Contains(h.Events("egress"), "/my-login") })
	if all := h.Events(); strings.Contains(all, "my-inbox") || strings.Contains(all, "hunter22") || !slices.Contains(b.Run.Info().Marks, policy.Private) {
		t.Fatalf("marks %v, ledger:\n%s", b.Run.Info().Marks, all)
	}
}

func TestATakeoverLetsNoPageProbeOrPassAProhibition(t *testing.T) {
	h := proxytest.New(t)
	site, router := h.Site(nil), h.Site(nil)
	b := h.Box("browser", sites(site.Host))
	grant(t, h, b, policy.Grant{Capability: policy.External, Actions: []string{"POST"}, Resource: site.Host + "/pay", Deny: true})
	b.TakeOver()
	want(t, b.Do("POST", site.URL+"/note", "a=1"), 200, "")
	want(t, b.Do("POST", site.URL+"/pay", "a=1"), 403, "prohibited")
	want(t, b.Do("POST", router.URL+"/reset", "a=1", "Origin", site.URL), 403, "not_granted")
	want(t, b.Do("GET", router.URL+"/logo", "", "Referer", router.URL+"/"), 200, "")
}

// BenchmarkRead compares a 20 KB GET through the proxy with a direct one.
func BenchmarkRead(b *testing.B) {
	h := proxytest.New(b)
	page := make([]byte, 20_000)
	site := h.SecureSite(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) })
	h.Configure("ca_files: [ca.pem]")
	for name, client := range map[string]*http.Client{"direct": site.Client(), "proxied": {Transport: h.Box("browser", sites(site.Host)).Transport}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				resp, err := client.Get(site.URL)
				must(b, err)
				_, err = io.Copy(io.Discard, resp.Body)
				must(b, err)
				must(b, resp.Body.Close())
			}
		})
	}
}
