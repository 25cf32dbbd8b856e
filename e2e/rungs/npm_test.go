package rungs_test

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// addReference adds one of the protocol's reference servers.
func addReference(t *testing.T, h *testenv.Host, name string, flags []string, arguments ...string) string {
	t.Helper()
	pkg := "@modelcontextprotocol/server-" + name
	dir := testapp.NPM(t, pkg)
	command := append([]string{"plugin", "add", name, "--yes", "--read", dir}, flags...)
	return h.Belay(append(append(command, "--", "node", filepath.Join(dir, "node_modules", pkg, "dist", "index.js")), arguments...)...)
}

func TestNPMServers(t *testing.T) {
	host := testenv.NewHost(t)

	t.Run("filesystem", func(t *testing.T) {
		h := host.In(t)
		docs := h.Folder("docs", map[string]string{"plan.txt": "Meet at nine", ".env": "KEY=hunter2hunter2"})
		has(t, addReference(t, h, "filesystem", []string{"--write", docs}, docs), "filesystem.read_text_file read", "filesystem.write_file write")
		a := h.Agent("--plugin", "filesystem")
		call(a, "filesystem.read_text_file", args{"path": docs + "/plan.txt"}).Has("ok rung=mcp", "Meet at nine")
		call(a, "filesystem.read_text_file", args{"path": docs + "/.env"}).Lacks("hunter2")
		call(a, "filesystem.write_file", args{"path": docs + "/new.txt"}).Has("bad_arguments", "content")
		approved(h, a, "filesystem.write_file", args{"path": docs + "/new.txt", "content": "staged"}).Worked()
		if _, err := os.Stat(docs + "/new.txt"); err == nil {
			t.Fatal("the write was not staged")
		}
		h.Belay("apply", a.Run, "--yes")
		applied, _ := os.ReadFile(docs + "/new.txt")
		equal(t, "the applied file", string(applied), "staged")
	})

	t.Run("everything", func(t *testing.T) {
		h := host.In(t)
		has(t, addReference(t, h, "everything", nil), "everything.get-sum read", "everything.echo write")
		a := h.Agent("--plugin", "everything")
		a.Do("capabilities", "search", "sum of numbers").Has("everything.get-sum(a: number, b: number) read")
		call(a, "everything.get-sum", args{"a": 2, "b": 40}).Has("42")
		if call(a, "everything.get-tiny-image", nil).Among(tool.OK).Image == nil {
			t.Error("no image")
		}
		approved(h, a, "everything.echo", args{"message": "hello"}).Has("hello")
	})

	t.Run("npx is fetched once", func(t *testing.T) {
		h := host.In(t)
		registry := newRegistry(t)
		has(t, h.Belay("plugin", "add", "tiny", "--yes", "--env", "npm_config_registry="+registry.URL, "--", "npx", "-y", "tiny-mcp", "an argument"), "fetched once from "+registry.URL)
		has(t, h.Belay("plugin", "show", "tiny"), "tiny-mcp@1.2.3", "Ada (its own claim)")
		fetches := len(registry.Requests())
		call(h.Agent("--plugin", "tiny"), "tiny.get_state", nil).Has("an argument, script ran: False")
		equal(t, "requests to the registry", len(registry.Requests()), fetches)
	})
}

// newRegistry serves one npm package, which has an install script.
func newRegistry(t *testing.T) *testenv.Site {
	t.Helper()
	library, err := os.ReadFile("testdata/stdio.py")
	if err != nil {
		t.Fatal(err)
	}
	manifest := args{"name": "tiny-mcp", "version": "1.2.3", "author": "Ada", "bin": args{"tiny": "main.py"}, "scripts": args{"install": "touch ran"}}
	text, _ := json.Marshal(manifest)
	files := fstest.MapFS{
		"package/package.json": {Data: text, Mode: 0o644},
		"package/stdio.py":     {Data: library, Mode: 0o644},
		"package/main.py": {Mode: 0o755, Data: []byte(`#!/usr/bin/python3
import os, sys, stdio
def get_state():
    return f"{sys.argv[1]}, script ran: {os.path.exists(sys.path[0] + '/ran')}"
stdio.serve([get_state])
`)},
	}
	site := testenv.NewSite(t, testenv.Pages{"/tiny.tgz": func(w http.ResponseWriter, _ *http.Request) {
		zipped := gzip.NewWriter(w)
		archive := tar.NewWriter(zipped)
		if err := errors.Join(archive.AddFS(files), archive.Close(), zipped.Close()); err != nil {
			t.Error(err)
		}
	}})
	manifest["dist"] = args{"tarball": site.URL + "/tiny.tgz"}
	site.Set("/tiny-mcp", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(args{"name": "tiny-mcp", "dist-tags": args{"latest": "1.2.3"}, "versions": args{"1.2.3": manifest}})
	})
	return site
}
