//go:build linux

package engines

import (
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/testing/testenv"
)

var roundTrip = flag.Duration("round-trip", 20*time.Millisecond, "what the far engine's link adds")

// delayed returns a port that leads to address, with half a round trip added each way.
func delayed(b *testing.B, address string) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(b, err)
	b.Cleanup(func() { _ = l.Close() })
	carry := func(to io.WriteCloser, from io.Reader) {
		type piece struct {
			data []byte
			due  time.Time
		}
		line := make(chan piece, 4096)
		defer close(line)
		go func() {
			defer to.Close()
			for p := range line {
				time.Sleep(time.Until(p.due))
				_, _ = to.Write(p.data)
			}
		}()
		buffer := make([]byte, 256<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			line <- piece{slices.Clone(buffer[:n]), time.Now().Add(*roundTrip / 2)}
		}
	}
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			if far, err := net.Dial("tcp", address); err == nil {
				go carry(near, far)
				go carry(far, near)
			}
		}
	}()
	_, port, _ := net.SplitHostPort(l.Addr().String())
	return port
}

// BenchmarkCost does the same on three engines in turn, and gives medians.
func BenchmarkCost(b *testing.B) {
	h, sshd := remote(b)
	h.AddEngine("far", sshd.Command("-p", delayed(b, sshd.Address)))
	files := map[string]string{}
	for i := range 10_000 {
		files[fmt.Sprintf("d%d/e%d/f%d.txt", i/500, i/25, i)] = strings.Repeat(strconv.Itoa(i), 200)
	}
	repository := h.Folder("repository", files)
	commit := exec.Command("sh", "-ec", "git init -q; sleep 1; git add .; git -c user.name=a -c user.email=a@b -c gc.auto=0 commit -qm all; git gc -q")
	commit.Dir = repository
	testenv.Must(b, commit.Run())
	site := testenv.NewSite(b, testenv.Pages{"/": `<button onclick="out.textContent = ++window.n">Count</button><p id=out></p><script>n = 0</script>`})

	shell := func(command string) func(*testing.B, string) func() {
		return func(b *testing.B, engine string) func() {
			a := h.In(b).Agent("--engine", engine, "--write", repository, "--shell")
			a.Do("shell", "command", "true").Worked()
			return func() { a.Do("shell", "command", command+` && echo fi"ne"`, "timeout", 170).Has("fine") }
		}
	}
	for _, c := range []struct {
		name  string
		setUp func(b *testing.B, engine string) (act func())
	}{
		{"click", func(b *testing.B, engine string) func() {
			a := h.In(b).Visit(site, "--engine", engine)
			button := a.Do("snapshot").Ref("Count")
			return func() { a.Do("click", "target", button).Worked() }
		}},
		{"true", shell("true")},
		{"git-status", shell(`test -z "$(git status --porcelain)"`)},
		{"write-50-files", shell(`d=$(mktemp -d -p .); for i in $(seq 50); do echo $i > $d/$i; done`)},
	} {
		b.Run(c.name, func(b *testing.B) {
			engines := []string{"local", "box", "far"}
			acts, took := map[string]func(){}, map[string][]float64{}
			timed := func(engine string) float64 {
				began := time.Now()
				acts[engine]()
				return time.Since(began).Seconds() * 1000
			}
			first := map[string]float64{}
			for _, engine := range engines {
				acts[engine] = c.setUp(b, engine)
				first[engine] = timed(engine)
				acts[engine]()
			}
			for b.Loop() {
				for _, engine := range engines {
					took[engine] = append(took[engine], timed(engine))
				}
			}
			median := func(engine string) float64 { return slices.Sorted(slices.Values(took[engine]))[len(took[engine])/2] }
			for _, engine := range engines {
				b.ReportMetric(median(engine), engine+"-ms")
				b.ReportMetric(first[engine], engine+"-first-ms")
			}
			b.ReportMetric(median("box")/median("local"), "box/local")
			b.ReportMetric((median("far")-median("box"))/float64(roundTrip.Milliseconds()), "round-trips")
			b.ReportMetric(0, "ns/op")
		})
	}
}

var proportional = regexp.MustCompile(`(?m)^Pss:\s+(\d+)`)

// memory returns the MB that processes use, with shared pages counted once.
func memory(pids ...int) (mb float64) {
	for _, pid := range pids {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if m := proportional.FindSubmatch(text); m != nil {
			kb, _ := strconv.ParseFloat(string(m[1]), 64)
			mb += kb / 1000
		}
	}
	return mb
}

// BenchmarkMemory starts a run for each iteration and keeps it. It gives what each costs the host and the engine.
func BenchmarkMemory(b *testing.B) {
	for _, kind := range []string{"shell", "browser"} {
		b.Run(kind, func(b *testing.B) {
			h, sshd := remote(b)
			h.Env = append(h.Env, "BELAY_MAX_RUNS=2000")
			site := testenv.NewSite(b, testenv.Pages{"/": "<h1>Hello</h1>"})
			files := map[string]string{}
			for i := range 1000 {
				files[fmt.Sprintf("d%d/f%d", i/25, i)] = "text"
			}
			work := h.Folder("work", files)
			start := func() {
				if kind == "browser" {
					h.Visit(site, "--engine", "box")
				} else {
					h.Agent("--engine", "box", "--write", work, "--shell").Do("shell", "command", "find . | wc -l | tee count").Has("104")
				}
			}
			measure := func() (host, engine, descriptors, ticks float64) {
				for pid := range sandboxtest.Descendants(sshd.PID) {
					engine += memory(pid)
				}
				open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", h.PID()))
				stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", h.PID()))
				for _, field := range strings.Fields(string(stat))[13:15] {
					n, _ := strconv.ParseFloat(field, 64)
					ticks += n
				}
				return memory(h.PID()), engine, float64(len(open)), ticks
			}
			start()
			host, engine, descriptors, _ := measure()
			for b.Loop() {
				start()
			}
			_, _, _, busy := measure()
			time.Sleep(10 * time.Second)
			hostNow, engineNow, descriptorsNow, ticks := measure()
			runs := float64(b.N)
			b.ReportMetric(host, "host-first-MB")
			b.ReportMetric(engine, "engine-first-MB")
			b.ReportMetric((hostNow-host)/runs, "host-MB/run")
			b.ReportMetric((engineNow-engine)/runs, "engine-MB/run")
			b.ReportMetric((descriptorsNow-descriptors)/runs, "host-files/run")
			b.ReportMetric((ticks-busy)/10, "host-idle-%core")
		})
	}
}
