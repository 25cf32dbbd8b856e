//go:build linux

package scale_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// BenchmarkGrowthRead times the second page of a table.
func BenchmarkGrowthRead(b *testing.B) {
	h, times := testenv.NewHost(b), timings{}
	agents := map[int]*testenv.Agent{}
	for _, rows := range []int{1_000, 10_000} {
		agents[rows], _ = h.Page(testenv.Table(rows))
		times.take(fmt.Sprint("page1-", rows), func() { agents[rows].Do("read").Has("Lot 1") })
	}
	for range 15 {
		for rows, a := range agents {
			times.take(fmt.Sprint("page2-", rows), func() { a.Do("read", "page", 2).Has("page 2 of") })
		}
	}
	times.report(b)
}

// withRuns returns a host that has had so many runs, each of another client's.
func withRuns(t testing.TB, count int) *testenv.Host {
	h := testenv.NewHost(t)
	h.Belay("runs")
	h.Belay("quit")
	db, err := store.Open(filepath.Join(h.Home, "state.db"))
	testenv.Must(t, err)
	defer db.Close()
	runs := map[string]*event.Run{}
	for i := range count {
		id := fmt.Sprintf("run_00%024d", i)
		runs[id] = &event.Run{
			ID: id, Name: fmt.Sprint("Errand ", i), Door: "mcp", Project: "default", Person: "owner", Client: fmt.Sprint("client ", i), Status: "ended",
			Causes: []event.Cause{{Mark: "outside", Source: "https://wiki.example/start", Site: "wiki.example", Run: id}}, Access: tool.Access{Sites: []string{"wiki.example"}},
		}
	}
	testenv.Must(t, store.NewTable[event.Run](db, "runs").Change(t.Context(), runs))
	return h
}

// BenchmarkGrowthRuns times an MCP connection, from its start to its first answer, and `belay runs`.
func BenchmarkGrowthRuns(b *testing.B) {
	const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"wait","arguments":{}}}
`
	hosts, times := map[int]*testenv.Host{500: withRuns(b, 500), 5_000: withRuns(b, 5_000)}, timings{}
	for range 15 {
		for count, h := range hosts {
			times.take(fmt.Sprint("runs-", count), func() { h.Belay("runs") })
			times.take(fmt.Sprint("connect-", count), func() { testenv.Says(b, h.Pipe(hello, "mcp"), "nothing to wait for") })
		}
	}
	times.report(b)
}

// peakMemory returns the host's peak memory since this was last called, in MB.
func peakMemory(t testing.TB, h *testenv.Host) int {
	_, rest, _ := strings.Cut(proc(h.PID(), "status"), "VmHWM:")
	testenv.Must(t, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", h.PID()), []byte("5"), 0))
	return field(rest, 0) >> 10
}

// download has a page give the run a file, and returns by how many MB the host grew.
func download(t testing.TB, h *testenv.Host, megabytes int) (a *testenv.Agent, grew int) {
	a = h.Visit(testenv.NewSite(t, testenv.Pages{"/": `<a href=/film.bin download>Film</a>`, "/film.bin": func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(megabytes<<20))
		_, _ = io.CopyN(w, rand.NewChaCha8([32]byte{}), int64(megabytes)<<20)
	}}))
	peakMemory(t, h)
	before := peakMemory(t, h)
	reply := a.Do("click", "target", `link "Film"`)
	for tries := 0; strings.Contains(reply.Text, "under way") && tries < 3; tries++ {
		reply = a.Do("wait", "timeout", 40)
	}
	reply.Has(fmt.Sprintf("downloaded film.bin (%d bytes", megabytes<<20))
	return a, peakMemory(t, h) - before
}

func BenchmarkGrowthDownload(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for _, megabytes := range []int{15, 150} {
		_, grew := download(b, testenv.NewHost(b), megabytes)
		b.ReportMetric(float64(grew), fmt.Sprint("more-MB-", megabytes))
	}
}

// BenchmarkGrowthLedger reports the bytes that a step adds to the ledger, on Gitea's pages.
// In the first round each step is left time for its picture, as a model's thinking would.
func BenchmarkGrowthLedger(b *testing.B) {
	h, forge := testenv.NewHost(b), testapp.Gitea(b)
	forge.API(http.MethodPost, "/repos/"+forge.Repo+"/issues", map[string]any{"title": "Worn sheath", "body": "At 12 m."}, nil)
	a, steps := h.Agent("--site", forge.Host), 0
	round := func(n int, think time.Duration) {
		for _, path := range []string{"/explore/repos", "/" + forge.Repo, "/" + forge.Repo + "/issues/1", "/" + forge.Repo + "/issues", "/user/login"} {
			a.Do("open", "target", forge.URL+path).Worked()
			time.Sleep(think)
		}
		for i := range 4 {
			a.Do("type", "target", `textbox "Username"`, "text", fmt.Sprint("climber", n*10+i)).Worked()
			time.Sleep(think)
			a.Do("click", "target", `checkbox "Remember"`).Worked()
			time.Sleep(think)
		}
		steps += 13
	}
	// With the host gone, SQLite's log is folded in.
	stored := func() float64 {
		time.Sleep(1500 * time.Millisecond)
		h.Belay("quit")
		a = h.Agent("--site", forge.Host)
		info, err := os.Stat(filepath.Join(h.Home, "ledger", "ledger.db"))
		testenv.Must(b, err)
		return float64(info.Size())
	}
	round(0, 400*time.Millisecond)
	pictures, _ := os.ReadDir(filepath.Join(h.Home, "ledger", "artifacts"))
	total := 0.0
	for _, picture := range pictures {
		info, err := picture.Info()
		testenv.Must(b, err)
		total += float64(info.Size())
	}
	b.ReportMetric(total/float64(steps)/1000, "picture-KB/step")
	for steps < 200 {
		round(steps, 0)
	}
	first, from := stored(), steps
	for steps < 650 {
		round(steps, 0)
	}
	b.ReportMetric((stored()-first)/float64(steps-from), "B/step")
	b.ReportMetric(0, "ns/op")
}
