package ledger_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
)

type mask string

func (m mask) Redact(s string) string { return strings.ReplaceAll(s, string(m), "[masked]") }

func open(t testing.TB, dir string, r ledger.Redactor) *ledger.Ledger {
	t.Helper()
	l, err := ledger.Open(dir, r)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func add(t testing.TB, l *ledger.Ledger, run, kind string, data any) {
	t.Helper()
	if _, err := l.Append(t.Context(), ledger.Event{Run: run, Actor: "agent", Kind: kind}, data); err != nil {
		t.Error(err)
	}
}

func list(t testing.TB, l *ledger.Ledger, q ledger.Query) (events []ledger.Event) {
	t.Helper()
	for e, err := range l.Events(t.Context(), q) {
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, e)
	}
	return events
}

func TestQueries(t *testing.T) {
	l := open(t, t.TempDir()+"/odd ?#% name", nil)
	for i := range 6 {
		add(t, l, []string{"a", "b"}[i%2], []string{"call", "reply", "mark"}[i%3], i)
	}
	for _, c := range []struct {
		q    ledger.Query
		want []int64
	}{
		{ledger.Query{}, []int64{1, 2, 3, 4, 5, 6}},
		{ledger.Query{Run: "a"}, []int64{1, 3, 5}},
		{ledger.Query{Run: "b", Kinds: []string{"call", "mark"}}, []int64{4, 6}},
		{ledger.Query{After: 2, Before: 6, Limit: 2}, []int64{3, 4}},
		{ledger.Query{Newest: true, Limit: 2}, []int64{6, 5}},
		{ledger.Query{Project: "none"}, nil},
	} {
		var got []int64
		for _, e := range list(t, l, c.q) {
			got = append(got, e.Seq)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v, want %v", c.q, got, c.want)
		}
	}
}

func TestConcurrentAppendsVerifyAfterReopening(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir, nil)
	seen := make(chan int64, 1200)
	cancel := l.Subscribe(func(e ledger.Event) { seen <- e.Seq })
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for i := range 300 {
				add(t, l, "a", "call", i)
			}
			if err := l.Sync(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	cancel()
	add(t, l, "a", "call", nil)
	if err := l.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := l.Append(t.Context(), ledger.Event{Kind: "late"}, nil); !errors.Is(err, ledger.ErrClosed) {
		t.Errorf("append after close: %v", err)
	}
	l = open(t, dir, nil)
	report, err := l.Verify(t.Context(), nil)
	if err != nil || report.Events != 1201 || report.Checkpoints < 2 || len(seen) != 1200 {
		t.Errorf("report %+v, error %v, %d notices", report, err, len(seen))
	}
	if n := len(list(t, l, ledger.Query{Newest: true})); n != 1201 {
		t.Errorf("paging backwards gave %d events", n)
	}
}

func TestSecretsAreMaskedWhateverTheirEscaping(t *testing.T) {
	const secret = `p<"\é>&1`
	l := open(t, t.TempDir(), mask(secret))
	add(t, l, "a", "call", map[string]any{"args": []string{"x" + secret, `\`}, secret: 1})
	if got, want := string(list(t, l, ledger.Query{})[0].Data), `{"args":["x[masked]","\\"],"[masked]":1}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := l.Record(t.Context(), ledger.Event{}, event.Mark{Data: event.Facts{Source: secret}}); err != nil {
		t.Fatal(err)
	}
	if got := string(list(t, l, ledger.Query{After: 1})[0].Data); !strings.Contains(got, `"source":"p`) {
		t.Errorf("data that its author had masked became %s", got)
	}
	id, err := l.Put(t.Context(), "text/plain", []byte(secret))
	if _, content, _ := l.Artifact(t.Context(), id); err != nil || string(content) != "[masked]" {
		t.Errorf("artifact holds %q, error %v", content, err)
	}
}

func TestArtifactsExpireOldestFirst(t *testing.T) {
	l, ctx := open(t, t.TempDir(), nil), t.Context()
	if err := l.Retain(ctx, ledger.Retention{Age: time.Hour, Bytes: 25}, time.Now()); err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, c := range "abc" {
		id, err := l.Put(ctx, "image/png", []byte(strings.Repeat(string(c), 10)))
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, id)
	}
	kept := func() (out []bool) {
		for _, id := range ids {
			_, _, err := l.Artifact(ctx, id)
			out = append(out, !errors.Is(err, ledger.ErrNoArtifact))
		}
		return out
	}
	if got := kept(); !slices.Equal(got, []bool{false, true, true}) {
		t.Errorf("over the size limit, kept %v", got)
	}
	if err := l.Retain(ctx, ledger.Retention{Age: time.Hour, Bytes: 25}, time.Now().Add(2*time.Hour)); err != nil {
		t.Fatal(err)
	}
	if got := kept(); slices.Contains(got, true) {
		t.Errorf("past the age limit, kept %v", got)
	}
	if _, _, err := l.Artifact(ctx, "../signing.key"); !errors.Is(err, ledger.ErrNoArtifact) {
		t.Errorf("a path as an id: %v", err)
	}
}

func TestSignatures(t *testing.T) {
	l, other := open(t, t.TempDir(), nil), open(t, t.TempDir(), nil)
	signature, err := l.Sign([]byte("excised"))
	if err != nil {
		t.Fatal(err)
	}
	if err := ledger.CheckSignature(l.PublicKey(), []byte("excised"), signature); err != nil {
		t.Error(err)
	}
	if ledger.CheckSignature(l.PublicKey(), []byte("kept"), signature) == nil ||
		ledger.CheckSignature(other.PublicKey(), []byte("excised"), signature) == nil {
		t.Error("a signature passed for another message or key")
	}
}
