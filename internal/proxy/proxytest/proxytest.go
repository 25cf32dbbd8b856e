// Package proxytest runs the real proxy, gate, ledger and secrets in a test's
// process, with an HTTP client in place of a sandbox. Its resolver knows only
// names under .test, which are all 127.0.0.1.
package proxytest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// Host is the parts of a host that a request passes through.
type Host struct {
	Dir     string
	Gate    *gate.Gate
	Ledger  *ledger.Ledger
	Secrets *secrets.Service
	Proxy   *proxy.Proxy
	Skew    atomic.Int64 // nanoseconds that the secrets' clock is ahead

	t       testing.TB
	mu      sync.Mutex // guards lookups
	lookups []string
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Until waits for holds to be true.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// New returns a host whose secrets are in an encrypted file.
func New(t testing.TB) *Host {
	t.Helper()
	h, ctx, redactor := &Host{Dir: t.TempDir(), t: t}, t.Context(), vault.NewRedactor()
	db, err := store.Open(filepath.Join(h.Dir, "state.db"))
	Must(t, err)
	h.Ledger, err = ledger.Open(filepath.Join(h.Dir, "ledger"), redactor)
	Must(t, err)
	t.Cleanup(func() { _, _ = h.Ledger.Close(), db.Close() })
	h.Gate, err = gate.New(ctx, gate.Config{Store: db, Ledger: h.Ledger, Redact: redactor.Redact, Now: time.Now})
	Must(t, err)
	v, err := vault.Open(filepath.Join(h.Dir, "vault"))
	Must(t, err)
	Must(t, v.UseFile(ctx, filepath.Join(h.Dir, "identity"), ""))
	h.Secrets, err = secrets.New(ctx, secrets.Config{
		Vault: v, Redactor: redactor, Store: db, Ledger: h.Ledger, Gate: h.Gate,
		Now: func() time.Time { return time.Now().Add(time.Duration(h.Skew.Load())) },
	})
	Must(t, err)
	t.Cleanup(func() { _ = h.Secrets.Close() })
	h.Proxy, err = proxy.New(proxy.Config{
		Ledger: h.Ledger, Secrets: h.Secrets, Settings: filepath.Join(h.Dir, proxy.SettingsFile), Spool: h.Dir, Lookup: h.lookup,
	})
	Must(t, err)
	return h
}

func (h *Host) lookup(_ context.Context, _, name string) ([]netip.Addr, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lookups = append(h.lookups, name); !strings.HasSuffix(name, ".test") {
		return nil, errors.New("no such host")
	}
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

// Lookups returns the names that have been looked up.
func (h *Host) Lookups() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.lookups)
}

// Configure writes network.yaml.
func (h *Host) Configure(text string) {
	h.t.Helper()
	Must(h.t, os.WriteFile(filepath.Join(h.Dir, proxy.SettingsFile), []byte(text), 0o600))
}

// Events returns the data of the ledger's events of these kinds, one a line.
func (h *Host) Events(kinds ...string) string {
	h.t.Helper()
	var all strings.Builder
	for event, err := range h.Ledger.Events(context.Background(), ledger.Query{Kinds: kinds}) {
		Must(h.t, err)
		all.WriteString(string(event.Data) + "\n")
	}
	return all.String()
}

// Cards returns the pending approvals.
func (h *Host) Cards() []event.Approval {
	h.t.Helper()
	cards, err := h.Gate.Approvals(context.Background())
	Must(h.t, err)
	return cards
}

// Card waits for a pending approval.
func (h *Host) Card() (card event.Approval) {
	h.t.Helper()
	Until(h.t, "the person is asked", func() bool {
		cards := h.Cards()
		if len(cards) > 0 {
			card = cards[0]
		}
		return len(cards) > 0
	})
	return card
}

// Approve answers the next card, with its confirmation, and returns it.
func (h *Host) Approve(answer event.Answer) event.Approval {
	h.t.Helper()
	card := h.Card()
	answer.Confirm = card.Confirm
	Must(h.t, h.Gate.Approve(context.Background(), gate.Owner, card.ID, answer))
	return card
}

// Deny refuses the next card, and returns it.
func (h *Host) Deny() event.Approval {
	h.t.Helper()
	card := h.Card()
	Must(h.t, h.Gate.Deny(context.Background(), gate.Owner, card.ID, false))
	return card
}

// Box stands where a sandbox would: its only way out is the proxy.
type Box struct {
	Run       *gate.Run
	ProxyURL  *url.URL
	Transport *http.Transport
	t         testing.TB
	causes    *cause.Record
}

// Box begins a run, and serves one surface of it.
func (h *Host) Box(surface tool.Surface, access tool.Access) *Box {
	h.t.Helper()
	r, err := h.Gate.Begin(context.Background(), gate.Spec{Name: "test", Door: "do", Access: access})
	Must(h.t, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Must(h.t, err)
	go h.Proxy.Serve(l, r, surface)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(h.Proxy.CA())
	b := &Box{Run: r, ProxyURL: &url.URL{Scheme: "http", Host: l.Addr().String()}, t: h.t}
	b.causes = h.Proxy.Causes(r, surface)
	if b.causes.Call("s0"); surface == tool.BrowserSurface {
		b.causes.Attach(new(worker))
	}
	b.Transport = &http.Transport{Proxy: http.ProxyURL(b.ProxyURL), TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableCompression: true}
	h.t.Cleanup(func() {
		b.Transport.CloseIdleConnections()
		_ = r.End(context.Background(), "host", gate.Stopped)
	})
	return b
}

// Answer is a response that has been read.
type Answer struct {
	Status        int
	Proto         string
	Header        http.Header
	Body, Refusal string
	Err           error
}

// Do sends a request with headers given as name, value. A body with no
// Content-Type is a form.
func (b *Box) Do(method, address, body string, header ...string) Answer {
	return b.Start(b.t.Context(), method, address, body, header...)()
}

// Start is [Box.Do] for a request that may be held. wait returns its answer.
func (b *Box) Start(ctx context.Context, method, address, body string, header ...string) (wait func() Answer) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	r, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	Must(b.t, err)
	if body != "" {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	done := make(chan Answer, 1)
	go func() {
		defer cancel()
		resp, err := b.Transport.RoundTrip(r)
		if err != nil {
			done <- Answer{Err: err}
			return
		}
		defer resp.Body.Close()
		data, err := io.ReadAll(resp.Body)
		done <- Answer{resp.StatusCode, resp.Proto, resp.Header, string(data), resp.Header.Get(proxy.RefusalHeader), err}
	}()
	return sync.OnceValue(func() Answer { return <-done })
}
