//go:build linux

package sandbox_test

import (
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

func put(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	// As an editor saves: a new file takes the old one's name.
	if err := os.WriteFile(path+"~", []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+"~", path); err != nil {
		t.Fatal(err)
	}
}

func testView(t *testing.T, rt *sandbox.Runtime) {
	ctx := t.Context()
	work, docs := filepath.Join(t.TempDir(), "Q1, a:b"), t.TempDir()
	put(t, work+"/a", "one")
	put(t, work+"/deep/key", "marmot")
	put(t, docs+"/b", "kept")
	socket := must(net.Listen("unix", docs+"/socket"))
	defer socket.Close()

	// The staging folder is inside the folder, as it is when a home is granted.
	if err := os.Mkdir(work+"/state", 0o700); err != nil {
		t.Fatal(err)
	}
	view := rt.View(work, work+"/state/upper")
	defer view.Close()
	t.Cleanup(func() { _ = exposeAll(work) })
	if err := view.Hide(ctx, "deep/key", "state"); err != nil {
		t.Fatal(err)
	}
	spec := sandbox.Spec{Name: "test", Mounts: []sandbox.Mount{{Source: work, View: view, Target: "/srv/work", Writable: true}}}
	first, second := sandboxtest.Box(t, rt, spec), sandboxtest.Box(t, rt, spec)

	t.Run("writes are shared and staged", func(t *testing.T) {
		prints(t, first, `echo two > /srv/work/a`, "")
		prints(t, second, `cat /srv/work/a`, "two")
		f, _, err := must(view.Files(ctx)).Open("a")
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		if seen, real := must(io.ReadAll(f)), must(os.ReadFile(work+"/a")); string(seen) != "two\n" || string(real) != "one" {
			t.Errorf("the host sees %q in the view and %q in the folder", seen, real)
		}
		if err := view.Put(ctx, "deep/c", []byte("three")); err != nil {
			t.Fatal(err)
		}
		prints(t, first, `cat /srv/work/deep/c`, "three")
	})
	t.Run("hidden paths stay hidden when replaced", func(t *testing.T) {
		put(t, work+"/deep/key", "new marmot")
		put(t, work+"/later", "marmot")
		if err := view.Hide(ctx, "deep/key", "state", "later"); err != nil {
			t.Fatal(err)
		}
		prints(t, first, `cd /srv/work; find . -type f | sort`, "./a\n./deep/c")
	})
	t.Run("a hidden path stays hidden when the folder above it comes back", func(t *testing.T) {
		for _, names := range [][]string{{"deep", "deep/key"}, {"deep/key"}} {
			if err := view.Hide(ctx, append(names, "state", "later")...); err != nil {
				t.Fatal(err)
			}
		}
		prints(t, first, `ls /srv/work/deep`, "c")
	})
	t.Run("a refresh shows the person's edits", func(t *testing.T) {
		for _, text := range []string{"first", "second"} {
			put(t, work+"/theirs", text)
			if err := view.Refresh(ctx); err != nil {
				t.Fatal(err)
			}
			prints(t, first, `cat /srv/work/theirs`, text)
		}
	})
	t.Run("a folder of the person's is renamed", func(t *testing.T) {
		put(t, work+"/old/in/f", "moved")
		if err := view.Refresh(ctx); err != nil {
			t.Fatal(err)
		}
		prints(t, first, `cd /srv/work; python3 -c "import os; os.rename('old', 'new')"; cat new/in/f; test ! -e old`, "moved")
	})
	t.Run("a folder is added to a running box", func(t *testing.T) {
		view := rt.View(docs, "")
		defer view.Close()
		if err := view.Refresh(ctx); err != nil {
			t.Fatal(err)
		}
		if err := first.Mount(ctx, sandbox.Mount{Source: docs, View: view}); err != nil {
			t.Fatal(err)
		}
		prints(t, first, `cd `+docs+`; { echo lost > b; } 2>/dev/null; cat b`, "kept")
		prints(t, first, `cd `+docs+`; curl -sm 5 --noproxy '*' --unix-socket socket http://x/; echo $?`, "7") // refused
		prints(t, second, `test -e `+docs+` || echo absent`, "absent")
	})
	t.Run("a mount cannot be misled or cover the guest", func(t *testing.T) {
		prints(t, first, `ln -s /srv/work /tmp/bait; ln -s /etc /srv/work/out`, "")
		for _, m := range []sandbox.Mount{
			{Source: docs, Target: "/tmp/bait/x"}, {Source: work + "/out", View: view, Target: "/mnt"},
			{Source: docs, Target: "/"}, {Source: docs, Target: "/proc/1"}, {Source: docs, Target: "/.belay"}, {Source: docs, Target: "/run"},
		} {
			if err := first.Mount(ctx, m); tool.Reason(err) != "cannot_mount" {
				t.Errorf("mounting %s at %s gave %v", m.Source, m.Target, err)
			}
		}
	})
}

func testHomeAndPorts(t *testing.T, rt *sandbox.Runtime) {
	ctx, home := t.Context(), t.TempDir()
	put(t, home+"/cache/old", "kept")
	box := sandboxtest.Box(t, rt, sandbox.Spec{Name: "test", Home: home})
	prints(t, box, `cp ~/cache/old ~/cache/new`, "")
	if got := must(os.ReadFile(home + "/cache/new")); string(got) != "kept" {
		t.Errorf("the home holds %q", got)
	}

	l := must(box.ListenPort(netip.MustParseAddrPort("127.1.2.3:80"), "db.example"))
	go func() { // leads the box's connection to that address back to a server of its own
		if conn, err := l.Accept(); err == nil {
			sandbox.Join(conn, must(box.DialPort(ctx, 81)))
		}
	}()
	server := must(box.Exec(ctx, sandbox.Command{Argv: []string{"python3", "-um", "http.server", "81"}}))
	must(server.Stdout.Read(make([]byte, 1)))
	prints(t, box, `curl -s --noproxy '*' db.example/cache/new`, "kept")
	if ports := must(box.Ports(ctx)); !slices.Equal(ports, []int{81}) {
		t.Errorf("the box listens on %v", ports)
	}
}

// exposeAll lets an ordinary user remove an overlay's work folder.
func exposeAll(dir string) error {
	return filepath.WalkDir(dir, func(path string, d os.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}
