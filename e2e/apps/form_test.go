// Package apps_test drives desktop apps through the belay binary.
package apps_test

import (
	"bytes"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// form is the order form of testdata, open in one toolkit or in the browser.
type form struct {
	*testenv.Agent
	t    *testing.T
	host *testenv.Host
	rung tool.Rung       // the best that it offers
	log  func() []string // what the form itself saw happen
	seen []string
	dir  string // that holds an app
}

func openForm(t *testing.T, toolkit string, flags ...string) *form {
	t.Helper()
	files := map[string]string{"log.txt": "start\n"}
	paths, _ := filepath.Glob("testdata/*.*")
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(path)] = string(content)
	}
	f := &form{t: t, host: testenv.NewHost(t), rung: tool.A11y}
	if toolkit == "web" {
		var site *testenv.Site
		f.Agent, site = f.host.Page(files["web.html"], flags...)
		f.rung, f.log = tool.DOM, site.Seen
		return f
	}
	if toolkit == "tk" {
		f.rung = tool.Pixel
	}
	dir := f.host.Folder("form", files)
	f.dir = dir
	f.Agent = f.host.Agent(append([]string{"--app", "python3", "--write", dir}, flags...)...)
	f.Do("open", "target", "python3", "file", toolkit+".py").Worked().Has("rung=" + string(f.rung))
	f.log = func() (events []string) {
		_, log, _ := strings.Cut(f.Do("file_read", "path", dir+"/log.txt").Worked().Text+"\n", "start\n")
		for line := range strings.Lines(log) {
			events = append(events, strings.TrimSpace(line))
		}
		return events
	}
	return f
}

// target names a control. Read from pixels, every control is only its label.
func (f *form) target(role, name string) string {
	if f.rung == tool.Pixel {
		role = "text"
	}
	return fmt.Sprintf("%s %q", role, name)
}

func (f *form) click(name string, args ...any) testenv.Reply {
	f.t.Helper()
	return f.Do("click", append([]any{"target", f.target("button", name)}, args...)...)
}

// saw asserts that exactly these events have happened since it was last called.
func (f *form) saw(events ...string) {
	f.t.Helper()
	f.seen = append(f.seen, events...)
	got := f.log()
	for deadline := time.Now().Add(20 * time.Second); len(got) < len(f.seen) && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
		got = f.log()
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(f.seen))) {
		f.t.Fatalf("the form saw %q, want %q", got, f.seen)
	}
}

// await returns the reply of the action that an approval held.
func (f *form) await(approval string) testenv.Reply {
	f.t.Helper()
	r := f.Do("wait", "approval", approval)
	for deadline := time.Now().Add(time.Minute); (r.Outcome == tool.Pending || r.Outcome == tool.Paused) && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
		r = f.Do("wait", "approval", approval)
	}
	return r
}

// point pictures a button, and returns its middle as a point of that picture.
func (f *form) point(name string) string {
	f.t.Helper()
	size := picture(f.t, f.Do("screenshot", "target", f.target("button", name))).Bounds().Size()
	return fmt.Sprintf("@%d,%d", size.X/2, size.Y/2)
}

func picture(t *testing.T, r testenv.Reply) image.Image {
	t.Helper()
	img, _, err := image.Decode(bytes.NewReader(r.Worked().Image.Data))
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func expect(key, value string) map[string]any { return map[string]any{key: value} }
