//go:build linux

package sandbox_test

import (
	"bufio"
	"errors"
	"image"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/sandbox"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// prints checks what a script prints in a box.
func prints(t *testing.T, box *sandbox.Box, script, want string) {
	t.Helper()
	if got, _ := sandboxtest.Shell(t, box, script); strings.TrimSpace(got) != want {
		t.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

func testBox(t *testing.T, rt *sandbox.Runtime) {
	ctx := t.Context()
	box := sandboxtest.Box(t, rt, sandbox.Spec{
		Name: "test", Env: []string{"COLOUR=red"},
		Files: map[string][]byte{"/etc/motto": []byte("hold"), sandbox.Home + "/a/b": []byte("fast")},
	})

	t.Run("has no capabilities", func(t *testing.T) {
		prints(t, box, `grep ^Cap /proc/self/status | cut -f2 | sort -u`, "0000000000000000")
		prints(t, box, `cat /proc/[0-9]*/status 2>/dev/null | grep -E '^Cap(Prm|Eff)' | cut -f2 | sort -u`, "0000000000000000")
		prints(t, box, `id -u; grep -E '^(NoNewPrivs|Seccomp):' /proc/self/status | cut -f2`, "1000\n1\n2")
		prints(t, box, `unshare -U true 2>/dev/null || echo refused`, "refused")
		prints(t, box, `/usr/bin/python3 -c "
import ctypes, platform
clone = {'x86_64': 56, 'aarch64': 220}[platform.machine()]
print(ctypes.CDLL(None).syscall(clone, 0x10000000 | 17, 0, 0, 0, 0))"`, "-1")
	})
	t.Run("has no route", func(t *testing.T) {
		prints(t, box, `ls /sys/class/net/*/flags | xargs grep -l '[13579bdf]$'; tail -n +2 /proc/net/route`, "/sys/class/net/lo/flags")
	})
	t.Run("has nothing of the host's", func(t *testing.T) {
		prints(t, box, `ls /home; ls -d /root /etc/shadow /etc/ssh /run/belay /var/log 2>/dev/null`, "agent")
		prints(t, box, `cat /proc/*/environ 2>/dev/null | grep -c marmot`, "0")
		prints(t, box, `for f in /x /usr/x /etc/x /etc/motto /.belay/guest; do touch $f 2>/dev/null && echo $f; done`, "")
	})
	t.Run("shares nothing with another box", func(t *testing.T) {
		other := sandboxtest.Box(t, rt, sandbox.Spec{Name: "other", NestedSandbox: true})
		prints(t, box, `for d in ~ /tmp /var/tmp /dev/shm; do echo session > $d/Cookies; done`, "")
		prints(t, other, `find ~ /tmp /var/tmp /dev/shm /run -type f`, "")
		prints(t, other, `unshare -U echo nested`, "nested")
	})
	t.Run("files and environment", func(t *testing.T) {
		prints(t, box, `echo $COLOUR $(cat /etc/motto ~/a/b) > /dev/stdout`, "red holdfast")
		large := strings.Repeat("rope", 1<<20)
		if err := box.WriteFile(ctx, "/tmp/in/large", strings.NewReader(large)); err != nil {
			t.Fatal(err)
		}
		f := must(box.OpenFile(ctx, "/tmp/in/large"))
		defer f.Close()
		if got := must(io.ReadAll(f)); string(got) != large {
			t.Errorf("read back %d bytes of %d", len(got), len(large))
		}
		if _, err := box.OpenFile(ctx, "/tmp/none"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a missing file gave %v", err)
		}
		if _, err := box.Exec(ctx, sandbox.Command{Argv: []string{"no-such-program"}}); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a missing program gave %v", err)
		}
	})
	t.Run("pipe", func(t *testing.T) {
		p := must(box.Exec(ctx, sandbox.Command{Argv: []string{"sh", "-c", "read x <&3; echo $x$x >&4; echo oops >&2; exit 7"}, Pipe: true}))
		must(io.WriteString(p.Pipe, "ab\n"))
		got := string(must(io.ReadAll(p.Pipe))) + string(must(io.ReadAll(p.Stderr)))
		if code := must(p.Wait(ctx)); got != "abab\noops\n" || code != 7 {
			t.Errorf("got %q and code %d", got, code)
		}
	})
	t.Run("terminal", func(t *testing.T) {
		script := `stty -echo; trap 'stty size </dev/tty; exit' WINCH; stty size; while :; do sleep 0.02; done`
		p := must(box.Exec(ctx, sandbox.Command{Argv: []string{"sh", "-c", script}, TTY: true}))
		out := bufio.NewReader(p.Stdout)
		first := must(out.ReadString('\n'))
		if err := p.Resize(100, 40); err != nil {
			t.Fatal(err)
		}
		if got := first + string(must(io.ReadAll(out))); got != "24 80\r\n40 100\r\n" {
			t.Errorf("got %q", got)
		}
	})
	t.Run("a terminal has its size from the start", func(t *testing.T) {
		p := must(box.Exec(ctx, sandbox.Command{Argv: []string{"stty", "size"}, TTY: true, Cols: 111, Rows: 31}))
		if got := string(must(io.ReadAll(p.Stdout))); got != "31 111\r\n" {
			t.Errorf("got %q", got)
		}
	})
	t.Run("kill takes the whole tree and no other", func(t *testing.T) {
		bystander := must(box.Exec(ctx, sandbox.Command{Argv: []string{"tail", "-f", "/dev/null"}, Quiet: true}))
		p := must(box.Exec(ctx, sandbox.Command{Argv: []string{"sh", "-c", "setsid env -i sleep 999 & sleep 999 &"}}))
		if must(p.Wait(ctx)); !p.LeftOthers() {
			t.Error("what it left running was not reported")
		}
		_ = p.Kill()
		prints(t, box, `cat /proc/[0-9]*/comm 2>/dev/null | grep -E 'sleep|tail'`, "tail")
		_ = bystander.Kill()
		if code := must(bystander.Wait(ctx)); code != 137 {
			t.Errorf("a killed process has code %d", code)
		}
	})
	t.Run("egress and listeners", func(t *testing.T) {
		echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })
		go http.Serve(box.Egress(), echo)                  //nolint:errcheck // ends with the box
		go http.Serve(must(box.Listen("/tmp/door")), echo) //nolint:errcheck // likewise
		prints(t, box, `curl -s http://site.test/a`, "http://site.test/a")
		prints(t, box, `curl -s --noproxy '*' --unix-socket /tmp/door http://door/b`, "/b")
	})
	t.Run("display and buses", func(t *testing.T) {
		box := sandboxtest.Box(t, rt, sandbox.Spec{Name: "app", Display: image.Pt(800, 600), Bus: true})
		version := make([]byte, 4)
		if must(io.ReadFull(must(box.Dial(ctx, sandbox.VNC)), version)); string(version) != "RFB " {
			t.Errorf("the VNC socket said %q", version)
		}
		for _, addr := range []string{sandbox.X11, sandbox.SessionBus, sandbox.A11yBus} {
			_ = must(box.Dial(ctx, addr)).Close()
		}
		prints(t, box, `cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | awk '$4 == "0A" {print $2}'`, "0100007F:0C38") // only the proxy
	})
	t.Run("limits", func(t *testing.T) {
		box := sandboxtest.Box(t, rt, sandbox.Spec{Name: "small", Limits: sandbox.Limits{Memory: 200 << 20, Processes: 60, Scratch: 1 << 20}})
		prints(t, box, `(/usr/bin/python3 -c 'x = b"x" * (400 << 20)'; exit $?) &>/dev/null || echo refused`, "refused")
		prints(t, box, `head -c 2M /dev/zero >/tmp/big 2>/dev/null || echo full`, "full")
		prints(t, box, `exec /usr/bin/python3 -c "
import subprocess
started = []
try:
    while len(started) < 200: started.append(subprocess.Popen(['sleep', '99']))
except OSError: pass
for p in started: p.kill(); p.wait()
print(0 < len(started) < 60)"`, "True")
	})
}
