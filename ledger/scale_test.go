package ledger_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/belay-host/belay/ledger"
)

var decision = map[string]any{
	"verdict": "allow", "capability": "site", "verb": "input", "risk": "R1",
	"target": "https://wiki.example/doku.php?id=start&do=edit", "grant": "grt_01JABCDEFGHJKMNPQRSTVWXYZ0",
}

// TestMain doubles as the process that TestAppendsSurviveAKill kills.
func TestMain(m *testing.M) {
	dir := os.Getenv("LEDGER_TEST_APPEND_TO")
	if dir == "" {
		os.Exit(m.Run())
	}
	l, err := ledger.Open(dir, nil)
	for err == nil {
		var seq int64
		if seq, err = l.Append(context.Background(), ledger.Event{Actor: "host", Kind: "decision"}, decision); err == nil {
			_, err = fmt.Println(seq)
		}
		if err == nil && seq%50 == 0 {
			err = l.Sync(context.Background())
		}
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func TestAppendsSurviveAKill(t *testing.T) {
	dir := t.TempDir()
	for _, count := range []int{1, 49, 130} {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env, child.Stderr = append(os.Environ(), "LEDGER_TEST_APPEND_TO="+dir), os.Stderr
		out, err := child.StdoutPipe()
		if err == nil {
			err = child.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		var acknowledged int64
		for lines := bufio.NewReader(out); count > 0; count-- {
			if _, err := fmt.Fscanln(lines, &acknowledged); err != nil {
				t.Fatal(err)
			}
		}
		_, _ = child.Process.Kill(), child.Wait()

		l := open(t, dir, nil)
		if report, err := l.Verify(t.Context(), nil); err != nil || report.Events < acknowledged {
			t.Fatalf("%d appends had returned; found %d, error %v", acknowledged, report.Events, err)
		}
		if err := l.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

// BenchmarkScale compares a ledger of one run with one of a million events.
func BenchmarkScale(b *testing.B) {
	for _, size := range []int{200, 1_000_000} {
		dir := b.TempDir()
		l := open(b, dir, nil)
		for i := range size {
			add(b, l, fmt.Sprintf("run_%06d", i/200), []string{"call", "decision", "transition", "reply"}[i%4], decision)
		}
		b.Run(fmt.Sprint("read-run/", size), func(b *testing.B) {
			for b.Loop() {
				list(b, l, ledger.Query{Run: "run_000000"})
			}
		})
		b.Run(fmt.Sprint("verify/", size), func(b *testing.B) {
			var peak uint64
			for b.Loop() {
				if _, err := l.Verify(b.Context(), func(e ledger.Event) error {
					if e.Seq%50_000 == 200 {
						var m runtime.MemStats
						runtime.ReadMemStats(&m)
						peak = max(peak, m.HeapInuse)
					}
					return nil
				}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(peak)/1e6, "peak-heap-MB")
		})
		b.Run(fmt.Sprint("append/", size), func(b *testing.B) {
			for b.Loop() {
				add(b, l, "run_new", "decision", decision)
			}
		})
	}
}
