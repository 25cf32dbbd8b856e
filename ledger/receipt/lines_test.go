package receipt

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/ledger"
)

func openLedger(t testing.TB) *ledger.Ledger {
	t.Helper()
	l, err := ledger.Open(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func export(t testing.TB, kinds ...string) string {
	t.Helper()
	var out strings.Builder
	x, err := NewLines(&out, openLedger(t), Header{Run: "run_1"})
	for i := 0; err == nil && i < len(kinds); i++ {
		err = x.Add(ledger.Event{Seq: int64(i + 1), Kind: kinds[i], Data: []byte(`{"text":"<é\u2028>"}`)})
	}
	if err == nil {
		err = x.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestCheck(t *testing.T) {
	text := export(t, "call", "write", "reply")
	l := slices.Collect(strings.Lines(text))
	foreign := slices.Collect(strings.Lines(export(t, "call", "write", "reply")))
	for name, c := range map[string]struct{ text, want string }{
		"as written":        {text, ""},
		"through an editor": {"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n", ""},
		"altered":           {strings.Replace(text, "write", "mark", 1), "line 3 "},
		"altered header":    {strings.Replace(text, "run_1", "run_2", 1), "line 1 "},
		"removed":           {l[0] + l[1] + l[3] + l[4], "line 3 "},
		"reordered":         {l[0] + l[2] + l[1] + l[3] + l[4], "line 2 "},
		"cut":               {l[0] + l[1], "ends before its signature"},
		"extended":          {text + l[1], "line 6 "},
		"doubled key":       {strings.Replace(text, `{"event":`, `{"event":{},"event":`, 1), "line 2 "},
		"other signature":   {l[0] + l[1] + l[2] + l[3] + foreign[4][:strings.Index(foreign[4], `"chain"`)] + l[4][strings.Index(l[4], `"chain"`):], "signature does not match"},
		"not an export":     {"<!doctype html>", "not_an_export"},
	} {
		h, events, err := Check(strings.NewReader(c.text))
		if c.want == "" && (err != nil || events != 3 || h.Run != "run_1") {
			t.Errorf("%s: %d events of %q, error %v", name, events, h.Run, err)
		} else if c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func FuzzCheck(f *testing.F) {
	text := export(f, "call")
	f.Add(text)
	f.Add(`{"header":{"format":"belay-export/1"},"chain":""}`)
	f.Fuzz(func(t *testing.T, changed string) {
		if _, events, err := Check(strings.NewReader(changed)); err == nil && events != 1 {
			t.Errorf("accepted %d events where one was signed", events)
		}
	})
}
