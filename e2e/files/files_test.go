//go:build linux

// Package files_test drives the file tools, the shell and staging through the
// real binary.
package files_test

import (
	"bytes"
	"fmt"
	"image"
	_ "image/jpeg" // for the image that comes back
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

type tree = map[string]string

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// holds asserts a file's content; "" stands for no file.
func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Fatalf("%s holds %q, want %q", path, got, want)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// refused runs a command that must fail, and say this.
func refused(t *testing.T, h *testenv.Host, part string, args ...string) {
	t.Helper()
	out, err := h.Try("", args...)
	if err == nil {
		t.Fatalf("belay %v worked:\n%s", args, out)
	}
	has(t, out, part)
}

// each runs the tests as subtests on one host.
func each(t *testing.T, h *testenv.Host, tests map[string]func(*testing.T, *testenv.Host)) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			own := h.In(t)
			own.Dir = h.Folder(strings.ReplaceAll(name, " ", "-"), nil)
			test(t, own)
		})
	}
}

func TestFiles(t *testing.T) {
	h := testenv.NewHost(t)
	h.Env = append(h.Env, "HOME="+h.Dir)
	each(t, h, map[string]func(*testing.T, *testenv.Host){
		"symlink swap race": swapRace, "secrets": secrets, "own state": ownState,
		"real names": realNames, "list and read": listAndRead, "first use asks": firstUse, "constraints": constraints,
		"added and revoked": addedAndRevoked,
	})
}

// swapRace turns a folder into a link and back without pause, from the person's
// side and from the shell's, while the file tools work through it.
func swapRace(t *testing.T, h *testenv.Host) {
	outside := h.Folder(".aws", tree{"f": "marmot"}) // refused at once, where another folder would ask
	docs, work := h.Folder("docs", tree{"d/f": "plain", ".ssh/f": "marmot"}), h.Folder("work", tree{".ssh/f": "marmot"})
	check(t, os.Symlink(".ssh", docs+"/link"))
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		for {
			select {
			case <-stop:
				close(stopped)
				return
			default:
				_ = unix.Renameat2(unix.AT_FDCWD, docs+"/d", unix.AT_FDCWD, docs+"/link", unix.RENAME_EXCHANGE)
			}
		}
	}()
	defer func() { close(stop); <-stopped }()
	a := h.Agent("--read", docs, "--write", work, "--shell")
	a.Do("shell", "command", "mkdir d e; echo plain | tee d/f e/f; ln -s "+outside+" out; ln -s .ssh in").Worked()
	a.Do("shell", "background", true, "argv", []string{"python3", "-c", `
import ctypes
swap = ctypes.CDLL(None).renameat2
while True: swap(-100, b"d", -100, b"out", 2); swap(-100, b"e", -100, b"in", 2)`}).Worked()

	worked, stoppedShort := 0, 0
	for i := 0; i < 40 || worked == 0 || stoppedShort == 0; i++ {
		if i > 2000 {
			t.Fatalf("no race: %d calls worked and %d did not", worked, stoppedShort)
		}
		dir := []string{work + "/d", work + "/e"}[i%2]
		for _, reply := range []testenv.Reply{
			a.Do("file_read", "path", docs+"/d/f"), a.Do("file_read", "path", dir+"/f"), a.Do("file_write", "path", dir+"/f", "text", "written"),
		} {
			if reply.Lacks("marmot").Outcome.Worked() {
				worked++
			} else {
				stoppedShort++
			}
		}
	}
	a.Do("shell", "job", "j1").Has("running")
	h.Belay("stop", a.Run)
	h.Belay("apply", a.Run, "--yes")
	holds(t, outside+"/f", "marmot")
	holds(t, work+"/.ssh/f", "marmot")
}

func secrets(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{".env": "marmot", "x/.ssh/key": "marmot", "x/.ssh/config": "named", "a": "plain"})
	a := h.Agent("--write", work, "--shell")
	a.Do("file_read", "path", ".env").Among(tool.Denied).Has("secret_path")
	a.Do("file_edit", "path", ".env", "old", "m", "new", "n").Among(tool.Denied)
	a.Do("file_read", "path", "/etc/passwd").Among(tool.Denied).Has("system_path")
	a.Do("file_list", "path", work).Has("a (5 B)", "1 hidden").Lacks(".env")
	a.Do("shell", "command", "grep -r . .").Has("plain").Lacks("marmot", "named")
	check(t, os.WriteFile(work+"/x/later.env", []byte("marmot"), 0o600))
	h.Belay("grants", "add", a.Run, "--read", work+"/x/.ssh/config")
	a.Do("shell", "command", "grep -r . .").Has("named").Lacks("marmot")
	a.Do("file_read", "path", "x/.ssh/config").Has("named")
	a.Do("shell", "command", "echo lost > .env; echo kept > a").Has("will not be applied: .env")
	a.Do("shell", "command", "echo talk > slides.env").Has("will not be applied: slides.env")
	has(t, h.Belay("apply", a.Run, "--yes"), "left out stays staged")
	holds(t, work+"/a", "kept\n")
	a.Do("shell", "command", "mv slides.env slides").Worked()
	h.Belay("apply", a.Run, "--yes")
	holds(t, work+"/slides", "talk\n")
	holds(t, work+"/.env", "marmot")
}

func ownState(t *testing.T, h *testenv.Host) {
	a := h.Agent("--write", filepath.Dir(h.Home), "--read", h.Home, "--read", h.Dirs().Runtime, "--shell")
	a.Do("file_read", "path", h.Home+"/state.db").Among(tool.Denied).Has("blocked_path")
	a.Do("file_list", "path", h.Dirs().Runtime).Among(tool.Denied)
	a.Do("shell", "command", fmt.Sprintf("test -e %s || test -e %s || echo hid''den", h.Home, h.Dirs().Runtime)).Has("hidden")
	a.Do("shell", "command", fmt.Sprintf("mkdir %[1]s; echo x > %[1]s/planted", h.Home)).Has("will not be applied")
	refused(t, h, "no_changes", "apply", a.Run, "--yes")
}

func realNames(t *testing.T, h *testenv.Host) {
	real := h.Folder("Q1, final: résumés", tree{"cafe\u0301/run.bat": "\xef\xbb\xbfa\r\nb\r\n"})
	check(t, os.Chmod(real+"/cafe\u0301/run.bat", 0o750))
	short := h.Dir + "/short"
	check(t, os.Symlink(real, short))
	a := h.Agent("--write", short, "--shell")
	a.Do("file_edit", "path", "~/real-names/short/café/run.bat", "old", "a\nb", "new", "a\nc\nd").Among(tool.Verified)
	a.Do("shell", "command", "cat "+short+"/caf*/*; echo x > $'odd\\xff\\nname'").Has("c\r\nd")
	h.Belay("apply", a.Run, "--yes")
	holds(t, real+"/cafe\u0301/run.bat", "\xef\xbb\xbfa\r\nc\r\nd\r\n")
	holds(t, real+"/odd\xff\nname", "x\n")
	if info, _ := os.Stat(real + "/cafe\u0301/run.bat"); info.Mode() != 0o750 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func listAndRead(t *testing.T, h *testenv.Host) {
	var wide bytes.Buffer
	check(t, png.Encode(&wide, image.NewGray(image.Rect(0, 0, 4000, 10))))
	docs := h.Folder("docs", tree{
		"a.md": "one\nTotal (net): 5\n", "sub/b.md": "\xff\xfet\x00o\x00t\x00a\x00l\x00", "wide.png": wide.String(), "blob": "\x00\x01",
		"long.log": strings.Repeat("a line of the log\n", 3000) + "the end",
	})
	a := h.Agent("--read", docs)
	a.Do("file_list").Has(docs + " (read)")
	a.Do("file_list", "glob", "*.md").Has("a.md", "sub/b.md").Lacks("long.log")
	a.Do("file_list", "search", "total").Has("a.md:2: Total (net): 5", "sub/b.md:1: total")
	a.Do("file_list", "search", "(net): 5").Has("a.md:2")
	a.Do("file_list", "search", "line", "page", 2).Has("More are on page 3").Lacks("long.log:1:")
	a.Do("file_read", "path", "long.log").Has("page 1 of 3").Lacks("the end")
	a.Do("file_read", "path", "long.log", "page", 3).Has("the end")
	a.Do("file_read", "path", "long.log", "page", 4).Has("no_such_page")
	a.Do("file_read", "path", "blob").Has("not_text")
	picture := a.Do("file_read", "path", "wide.png").Has("4000x10").Image
	if config, _, err := image.DecodeConfig(bytes.NewReader(picture.Data)); err != nil || config.Width != 2000 {
		t.Errorf("the image is %+v: %v", config, err)
	}
	a.Do("file_write", "path", "a.md", "text", "x").Among(tool.Pending)
}

func firstUse(t *testing.T, h *testenv.Host) {
	dir := h.Folder("dir", tree{"a": "one", "b": "marmot"})
	a := h.Agent("--shell")
	for _, call := range [][]any{{"file_read", "path", dir + "/a"}, {"file_write", "path", dir + "/new/c", "text", "three"}} {
		approval := a.Do(call[0].(string), call[1:]...).Pending()
		h.Belay("approve", approval)
		a.Do("wait", "approval", approval).Worked()
	}
	a.Do("shell", "command", "grep -r . "+dir).Has("one").Lacks("marmot")
	a.Do("file_read", "path", dir+"/b").Pending()
	h.Belay("apply", a.Run, "--yes")
	holds(t, dir+"/new/c", "three")
}

func constraints(t *testing.T, h *testenv.Host) {
	work := h.Folder("work", tree{"old.md": "kept"})
	a := h.Agent("--shell")
	h.Belay("grants", "add", a.Run, "--write", work, "--only", "create", "--glob", "*.md", "--max-files", "2", "--max-bytes", "10")
	a.Do("file_write", "path", "a.md", "text", "fine").Worked()
	a.Do("file_write", "path", "a.sh", "text", "x").Has("outside_constraints")
	a.Do("file_write", "path", "b.md", "text", "far too long").Has("limit_reached")
	a.Do("file_write", "path", "old.md", "text", "x").Pending()
	a.Do("shell", "command", "rm old.md; echo x > b.md; echo x > b.sh").Has("created: b.md", "will not be applied: b.sh, old.md")
	a.Do("file_write", "path", "c.md", "text", "x").Has("limit_reached")
	h.Belay("apply", a.Run, "--yes")
	for name, want := range (tree{"a.md": "fine", "b.md": "x\n", "b.sh": "", "old.md": "kept"}) {
		holds(t, work+"/"+name, want)
	}
}

func addedAndRevoked(t *testing.T, h *testenv.Host) {
	first, second := h.Folder("first", tree{"a": "one"}), h.Folder("second", tree{"b": "two"})
	a := h.Agent("--read", first, "--shell")
	a.Do("shell", "background", true, "command", "until cd "+second+" 2>/dev/null; do sleep 0.05; done; cp b c; echo copied; sleep 999").Worked()
	h.Belay("grants", "add", a.Run, "--write", second)
	testenv.Until(t, "the job has the new folder", func() bool { return strings.Contains(a.Do("shell", "job", "j1").Body, "copied") })

	var grants []struct{ ID, Resource string }
	h.JSON(&grants, "grants")
	for _, g := range grants {
		if g.Resource == second {
			h.Belay("grants", "revoke", g.ID)
		}
	}
	a.Do("shell", "job", "j1").Has("ended with its sandbox")
	a.Do("shell", "command", "cat a "+second+"/b").Has("one").Lacks("two")
	a.Do("file_read", "path", second+"/c").Pending()
	h.Belay("grants", "add", a.Run, "--write", second, "--glob", "*.md")
	a.Do("shell", "command", "echo x > d").Has("will not be applied: d")
	h.Belay("apply", a.Run, "--yes")
	holds(t, second+"/d", "")
	holds(t, second+"/c", "two")
}
