package testapp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

// pins gives the exact version of the packages that tests name loosely.
var pins = map[string]string{
	"node-red":   "node-red@4.1.18",
	"node-red@4": "node-red@4.1.18",
	"@modelcontextprotocol/server-filesystem": "@modelcontextprotocol/server-filesystem@2026.8.31",
	"@modelcontextprotocol/server-everything": "@modelcontextprotocol/server-everything@2026.8.31",
}

// NPM installs an npm package, once for all tests, and returns the folder that
// holds its node_modules. Pkg is NAME@VERSION, or a name that this package pins.
// Install scripts are not run.
func NPM(t testing.TB, pkg string) string {
	t.Helper()
	if pinned, ok := pins[pkg]; ok {
		pkg = pinned
	}
	if strings.LastIndex(pkg, "@") <= 0 {
		t.Fatalf("pin the npm package: %s@VERSION", pkg)
	}
	return cached(t, "npm-"+strings.NewReplacer("/", "-", "@", "-").Replace(strings.TrimPrefix(pkg, "@")), func(dir string) {
		write(t, filepath.Join(dir, "package.json"), `{"private": true}`)
		install := command(t, "npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", "--save-exact", pkg)
		install.Dir = dir
		output(t, install)
	})
}

// cached returns a folder of the user's cache that build has filled. Test
// binaries run side by side, so it builds under a lock, and out of sight.
func cached(t testing.TB, name string, build func(dir string)) string {
	t.Helper()
	root, err := os.UserCacheDir()
	must(t, err)
	dir := filepath.Join(root, "belay-test", name)
	must(t, os.MkdirAll(filepath.Dir(dir), 0o750))
	lock := flock.New(dir + ".lock")
	must(t, lock.Lock())
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	partial := dir + ".partial"
	must(t, os.RemoveAll(partial))
	must(t, os.Mkdir(partial, 0o755)) //nolint:gosec // Sandboxes read it as another user.
	build(partial)
	must(t, os.Rename(partial, dir))
	return dir
}
