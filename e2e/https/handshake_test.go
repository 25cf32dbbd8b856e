package https

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/testing/testenv"
)

// A site tells clients apart by their handshake, their HTTP/2 settings and the
// order of their headers. By those, Belay's browser must be a plain Chromium.
func TestSiteSeesChromiumsOwnHandshake(t *testing.T) {
	h, cert := testenv.NewHost(t), localhostCertificate(t)
	testenv.Must(t, os.MkdirAll(h.Home, 0o700))
	testenv.Must(t, os.WriteFile(filepath.Join(h.Home, "ca.der"), cert.Certificate[0], 0o600))
	testenv.Must(t, os.WriteFile(filepath.Join(h.Home, "network.yaml"), []byte("ca_files: [ca.der]"), 0o600))
	program, err := browser.Find()
	testenv.Must(t, err)
	for _, protocol := range []string{"h2", "http/1.1"} {
		direct, proxied := newObserver(t, cert, protocol), newObserver(t, cert, protocol)
		ctx, release := chromedp.NewExecAllocator(t.Context(), chromedp.ExecPath(program), chromedp.Headless, chromedp.NoFirstRun, chromedp.DisableGPU,
			chromedp.IgnoreCertErrors, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("password-store", "basic"),
			chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost"),
			chromedp.Flag("disable-field-trial-config", true), chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true))
		t.Cleanup(release)
		ctx, closeBrowser := chromedp.NewContext(ctx)
		t.Cleanup(closeBrowser)
		testenv.Must(t, chromedp.Do(ctx, chromedp.Navigate("https://"+direct.host)))
		h.Agent("--site", proxied.host, "--allow", "POST "+proxied.host).Do("open", "target", "https://"+proxied.host).Worked()
		testenv.Until(t, "both forms arrive", func() bool { return proxied.seen()["POST /form"] != "" && direct.seen()["POST /form"] != "" })
		want := direct.seen()
		if diff := cmp.Diff(want, proxied.seen()); diff != "" {
			t.Errorf("over %s, a plain Chromium (-) and Belay's (+) differ:\n%s", protocol, diff)
		}
		t.Log(protocol, want["JA4"], want["SETTINGS"])
	}
}

const observedPage = `<link rel=icon href="data:,"><script src=/script></script><form method=post action=/form><input name=a value=b></form>
<script>fetch('/get').then(() => fetch('/post', {method: 'POST', body: 'a'})).then(() => document.forms[0].submit())</script>`

// observer is an HTTPS site that keeps what its clients wrote.
type observer struct {
	net.Listener
	host   string
	config *tls.Config

	mu      sync.Mutex // guards the fields below
	hellos  []string
	streams []*bytes.Buffer
}

func newObserver(t *testing.T, cert tls.Certificate, protocol string) *observer {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	o := &observer{Listener: l, host: strings.Replace(l.Addr().String(), "127.0.0.1", "localhost", 1)}
	o.config = &tls.Config{NextProtos: []string{protocol}, SessionTicketsDisabled: true, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.hellos = append(o.hellos, ja4(hello))
		return &cert, nil
	}}
	server := &http.Server{Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Set-Cookie", "a=b"); r.URL.Path == "/" {
			_, _ = io.WriteString(w, "<!doctype html>"+observedPage)
		}
	})}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(o) }()
	t.Cleanup(func() { _ = server.Close() })
	return o
}

func (o *observer) Accept() (net.Conn, error) {
	conn, err := o.Listener.Accept()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.streams = append(o.streams, new(bytes.Buffer))
	return &tapped{tls.Server(conn, o.config), o, o.streams[len(o.streams)-1]}, err
}

type tapped struct {
	net.Conn
	o    *observer
	copy *bytes.Buffer
}

func (c *tapped) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.o.mu.Lock()
	defer c.o.mu.Unlock()
	c.copy.Write(p[:n])
	return n, err
}

var (
	requestHead = regexp.MustCompile(`(?s)((?:GET|POST) \S+) HTTP/1.1(.*?)\r\n\r\n`)
	headerName  = regexp.MustCompile(`\r\n[^:]+`)
)

// seen returns the fingerprints, and each request's header names in order.
func (o *observer) seen() map[string]string {
	o.mu.Lock()
	defer o.mu.Unlock()
	seen := map[string]string{"JA4": strings.Join(slices.Compact(slices.Sorted(slices.Values(o.hellos))), " ")}
	for _, stream := range o.streams {
		frames, isH2 := strings.CutPrefix(stream.String(), http2.ClientPreface)
		for _, m := range requestHead.FindAllStringSubmatch(frames, -1) {
			seen[m[1]] = strings.Join(strings.Fields(strings.Join(headerName.FindAllString(m[2], -1), "")), " ")
		}
		framer := http2.NewFramer(nil, strings.NewReader(frames))
		framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
		for frame, err := framer.ReadFrame(); isH2 && err == nil; frame, err = framer.ReadFrame() {
			var parts []string
			switch f := frame.(type) {
			case *http2.SettingsFrame:
				for i := range f.NumSettings() {
					parts = append(parts, f.Setting(i).String())
					seen["SETTINGS"] = strings.Join(parts, " ")
				}
			case *http2.WindowUpdateFrame:
				seen["WINDOW_UPDATE"] = fmt.Sprint(f.Increment)
			case *http2.MetaHeadersFrame:
				for _, field := range f.Fields {
					parts = append(parts, field.Name)
				}
				seen[f.PseudoValue("method")+" "+f.PseudoValue("path")] = strings.Join(parts, " ")
			}
		}
	}
	return seen
}

// ja4 returns a hello's JA4 fingerprint, for a client that offers TLS 1.3.
func ja4(hello *tls.ClientHelloInfo) string {
	hex := func(values []uint16) (list []string) {
		for _, v := range values {
			if v&0x0f0f != 0x0a0a { // GREASE
				list = append(list, fmt.Sprintf("%04x", v))
			}
		}
		return list
	}
	var schemes []uint16
	for _, s := range hello.SignatureSchemes {
		schemes = append(schemes, uint16(s))
	}
	ciphers, extensions, alpn := hex(hello.CipherSuites), hex(hello.Extensions), hello.SupportedProtos[0]
	head := fmt.Sprintf("t%d%s%02d%02d%c%c", map[bool]int{true: 13, false: 12}[slices.Contains(hello.SupportedVersions, tls.VersionTLS13)],
		map[bool]string{true: "d", false: "i"}[hello.ServerName != ""], len(ciphers), len(extensions), alpn[0], alpn[len(alpn)-1])
	extensions = slices.DeleteFunc(extensions, func(e string) bool { return e == "0000" || e == "0010" })
	slices.Sort(ciphers)
	slices.Sort(extensions)
	b, c := sha256.Sum256([]byte(strings.Join(ciphers, ","))), sha256.Sum256([]byte(strings.Join(extensions, ",")+"_"+strings.Join(hex(schemes), ",")))
	return fmt.Sprintf("%s_%x_%x", head, b[:6], c[:6])
}

func localhostCertificate(t *testing.T) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testenv.Must(t, err)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = "localhost"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testenv.Must(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}
