//go:build linux

package faults

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// endless is a page that goes on until its reader gives up.
func endless(zipped bool) func(http.ResponseWriter, *http.Request) {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		var out io.Writer = w
		if zipped {
			w.Header().Set("Content-Encoding", "gzip")
			out, _ = gzip.NewWriterLevel(w, gzip.BestSpeed)
		}
		for piece, err := []byte(strings.Repeat("<p>more", 10_000)), error(nil); err == nil; {
			_, err = out.Write(piece)
		}
	}
}

// flood is a plugin whose answer to a call never ends.
const flood = `import sys
from stdio import serve
def get_all():
    while True: sys.stdout.write("x" * 65536)
serve([get_all])
`

// emptyCall makes the call that costs the host least, so that even a slow
// machine outruns the limit on their rate.
func emptyCall(t *testing.T, h *testenv.Host, a *testenv.Agent) string {
	conn, err := net.Dial("unix", h.Dirs().AgentSocket())
	testenv.Must(t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "POST /agent/call HTTP/1.0\r\nAuthorization: Bearer %s\r\nContent-Length: 0\r\n\r\n", a.Token)
	answer, err := io.ReadAll(conn)
	testenv.Must(t, err)
	return string(answer)
}

// Most inputs here are endless or a terabyte, so that only a refusal can end
// the call, and only one that comes early can leave the host small.
func TestLimits(t *testing.T) {
	host := testenv.NewHost(t)
	host.Belay("runs") // starts it
	work := host.Folder("work", map[string]string{"huge.txt": strings.Repeat("a line\n", 10_000)})
	testenv.Must(t, os.Truncate(work+"/huge.txt", 1<<40))

	t.Run("a call's size and nesting", func(t *testing.T) {
		a := host.In(t).Agent("--write", work)
		a.Do("file_write", "path", "a", "text", strings.Repeat("x", 17<<20)).Has("too_large", "16 MB")
		var step any = map[string]any{"tool": "file_list"}
		for range 5 {
			step = map[string]any{"tool": "batch", "steps": []any{step}}
		}
		a.Do("batch", "steps", []any{step}).Has("too_deep")
		a.Do("batch", "steps", json.RawMessage("["+strings.Repeat(`{"tool":"file_list"},`, 100)+`{"tool":"file_list"}]`)).Has("bad_arguments", "100")
		a.Do("file_list", "path", json.RawMessage(strings.Repeat("[", 9999)+strings.Repeat("]", 9999))).Has("bad_arguments", "depth")
	})
	t.Run("a run's rate", func(t *testing.T) {
		h := host.In(t)
		a, calls := h.Agent(), 0
		for ; !strings.Contains(emptyCall(t, h, a), "too_many_calls"); calls++ {
			if calls > 50_000 {
				t.Fatal("no call was refused")
			}
		}
		if calls < 5000 {
			t.Errorf("only %d calls were taken", calls)
		}
		h.Agent("--read", work).Do("file_list").Worked()
	})
	t.Run("a page", func(t *testing.T) {
		site := testenv.NewSite(t, testenv.Pages{"/": endless(false), "/zipped": endless(true)})
		a := host.In(t).Agent("--site", site.Host)
		a.Do("read", "target", site.URL).Has("too_large", "32 MB")
		a.Do("read", "target", site.URL+"/zipped").Has("too_large", "32 MB")
	})
	t.Run("a file", func(t *testing.T) {
		a := host.In(t).Agent("--write", work)
		a.Do("file_read", "path", "huge.txt").Worked().Has("page 1 of")
		a.Do("file_edit", "path", "huge.txt", "old", "a", "new", "b").Has("too_large", "32 MB")
	})
	t.Run("a command's output", func(t *testing.T) {
		host.In(t).Agent("--shell").Do("shell", "argv", []string{"yes", strings.Repeat("y", 100)}).Among(tool.Error).Has("16 MB")
	})
	t.Run("a task file", func(t *testing.T) {
		h, aliases := host.In(t), "a0: &a0 [x, x]\n"
		for i := range 40 {
			aliases += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
		}
		dir := h.Folder("tasks", map[string]string{
			"huge.yaml": "", "deep.yaml": "steps: " + strings.Repeat("[", 65) + strings.Repeat("]", 65), "aliases.yaml": aliases,
			"bottomless.yaml": "steps: " + strings.Repeat("[", 1<<20),
			"long.yaml":       "steps:\n" + strings.Repeat("  - file_list: {}\n", 2001),
		})
		testenv.Must(t, os.Truncate(dir+"/huge.yaml", 1<<40))
		for name, limit := range map[string]string{"huge.yaml": "4 MiB", "deep.yaml": "64", "bottomless.yaml": "depth", "aliases.yaml": "500", "long.yaml": "2000"} {
			_, said, _ := strings.Cut(h.Refuses("run", dir+"/"+name), name)
			testenv.Says(t, said, limit)
		}
	})
	t.Run("a plugin's reply", func(t *testing.T) {
		h := host.In(t)
		stdio, err := os.ReadFile("../rungs/testdata/stdio.py")
		testenv.Must(t, err)
		dir := h.Folder("code", map[string]string{"flood.py": flood, "stdio.py": string(stdio)})
		h.Belay("plugin", "add", "flood", "--yes", "--read", dir, "--", "python3", dir+"/flood.py")
		h.Agent("--plugin", "flood").Do("call", "capability", "flood.get_all").Has("too_large")
	})

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", host.PID()))
	testenv.Must(t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var peak int // KB
	_, err = fmt.Sscan(line, &peak)
	t.Logf("the host's peak memory was %d MB", peak>>10)
	if err != nil || peak > 2<<20 { // with room for the race detector
		t.Errorf("the host grew to %d MB: %v", peak>>10, err)
	}
}
