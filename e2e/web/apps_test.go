package web_test

import (
	"bytes"
	"flag"
	"image"
	"image/png"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

var all = flag.Bool("all", false, "also run the examples on the apps of `scripts/deps prompts`")

// TestLargeApps runs a task file on each app, and checks the result on its server.
func TestLargeApps(t *testing.T) {
	if !*all {
		t.Skip("make apps runs it")
	}
	shared := testenv.NewHost(t)
	shared.Env = append(shared.Env, testapp.Keyring(t).Env)
	holds := func(t *testing.T, got string, parts ...string) {
		for _, part := range parts {
			if !strings.Contains(got, part) {
				t.Errorf("%q is missing from %q", part, got)
			}
		}
	}

	t.Run("WordPress", func(t *testing.T) {
		h, blog := shared.In(t), testapp.WordPress(t)
		var picture bytes.Buffer
		if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 200, 100))); err != nil {
			t.Fatal(err)
		}
		folder := h.Folder("pictures", map[string]string{"loaf.png": picture.String()})
		h.Pipe(testapp.Password, "secret", "set", "wordpress", "--site", blog.URL)
		runExample(t, h, "wordpress-post.yaml", "site="+blog.Host, "url="+blog.URL, "user="+testapp.User, "folder="+folder, "file=loaf.png")
		holds(t, blog.SQL("SELECT post_title, post_content FROM wp_posts WHERE post_status = 'publish' AND post_title LIKE 'Rye%'"),
			"Rye & caraway", "<p>Baked on *Fridays*.<br>Order by noon.</p>", "loaf.png")
	})

	t.Run("phpMyAdmin", func(t *testing.T) {
		h, db := shared.In(t), testapp.PHPMyAdmin(t)
		h.Pipe(testapp.Password, "secret", "set", "mysql", "--site", db.URL)
		runExample(t, h, "phpmyadmin-sql.yaml", "site="+db.Host, "url="+db.URL, "user="+testapp.User, "database=shop")
		holds(t, db.SQL("SELECT GROUP_CONCAT(name ORDER BY id) FROM loaf"), "rye (dark),spelt")
	})

	t.Run("JupyterLab", func(t *testing.T) {
		lab := testapp.JupyterLab(t)
		runExample(t, shared.In(t), "jupyterlab-notebook.yaml", "site="+lab.Host)
		notebook, _ := lab.File("Untitled.ipynb")
		count, _ := lab.File("count.txt")
		holds(t, notebook+count, `"    print(f\"loaves {n * 7}\")"`, "loaves 49", "42\n")
	})

	t.Run("code-server", func(t *testing.T) {
		editor := testapp.CodeServer(t)
		editor.SetFile("plan.py", strings.Repeat("step()\n", 200))
		runExample(t, shared.In(t), "code-server-edit.yaml", "site="+editor.Host, "file=plan.py")
		if got, _ := editor.File("plan.py"); got != "def bake(loaves):\n    if loaves[\"rye\"]:\n        return (1,\n          2)\n" {
			t.Errorf("the file reads %q", got)
		}
	})
}

func runExample(t *testing.T, h *testenv.Host, name string, vars ...string) {
	t.Helper()
	args := []string{"run", filepath.Join(testenv.Root(t), "examples", name), "--yes", "--wait", "0s"}
	for _, v := range vars {
		args = append(args, "--var", v)
	}
	h.Belay(args...)
}
