package proxy

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// dropped is the reason for refusing a tracker's or Chromium's own request.
const dropped = "dropped"

// audit gathers what is recorded of one request.
type audit struct {
	event.Egress
	step    string
	started time.Time
}

// auditURL returns u with only the names of its query's parameters.
func auditURL(u *url.URL) string {
	path, _, _ := strings.Cut(u.EscapedPath(), ";") // as in ;jsessionid=
	var names []string
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if name, _, ok := strings.Cut(pair, "="); ok {
			names = append(names, name+"=")
		}
	}
	text := strings.TrimSuffix(u.Scheme+"://"+u.Host+gate.MaskCards(path)+"?"+strings.Join(names, "&"), "?")
	return text[:min(len(text), 1000)]
}

// record writes the audit event. The decision was recorded before anything was
// sent, so a failure here refuses nothing.
func (e *exchange) record(err error) {
	if e.unseen && e.class.Read {
		return
	}
	a := e.audit
	if a.MS = time.Since(a.started).Milliseconds(); err != nil {
		a.Refused = tool.ReplyTo(err).Reason
	}
	entry := ledger.Event{Run: e.run.ID(), Project: e.traffic.project, Step: a.step, Actor: "agent"}
	if e.theirs {
		entry.Actor = gate.Actor(e.run.Info().Person)
	}
	if _, err := e.proxy.config.Ledger.Record(context.Background(), entry, a.Egress); err != nil {
		slog.Warn("record egress", "run", entry.Run, "error", err)
	}
}

func (e *exchange) scrubber() *vault.Redactor {
	if e.proxy.config.Secrets == nil {
		return nil
	}
	return e.proxy.config.Secrets.Scrubber(e.in.URL)
}

// watch counts a response's body against the run's limits, and audits the
// exchange and calls done when the body is closed.
func (e *exchange) watch(resp *http.Response, done func()) {
	m := &meter{e: e, body: resp.Body, url: e.in.URL.String(), done: done}
	if resp.Body = m; resp.StatusCode == http.StatusSwitchingProtocols {
		resp.Body = duplex{m}
	}
}

type meter struct {
	e              *exchange
	body           io.ReadCloser
	url            string
	done           func()
	sent, received atomic.Int64
	closed         sync.Once
}

func (m *meter) count(total *atomic.Int64, n int) error {
	if total.Add(int64(n)); n == 0 || m.e.unseen {
		return nil
	}
	err := m.e.run.Count(m.e.traffic.ctx, m.url, 0, int64(n))
	if err != nil && m.e.in.RequestURI != "" {
		m.e.refused(err)
	}
	return err
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	if over := m.count(&m.received, n); over != nil {
		return 0, over
	}
	return n, err
}

func (m *meter) Close() error {
	err := m.body.Close()
	m.closed.Do(func() {
		m.done()
		m.e.audit.Sent += m.sent.Load()
		m.e.audit.Received = m.received.Load()
		m.e.record(nil)
	})
	return err
}

// duplex is the meter of a connection that has left HTTP behind.
type duplex struct{ *meter }

func (d duplex) Write(p []byte) (int, error) {
	w, ok := d.body.(io.Writer)
	if !ok {
		return 0, io.ErrClosedPipe
	}
	if err := d.count(&d.sent, len(p)); err != nil {
		return 0, err
	}
	return w.Write(p)
}
