package bench

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

func newWorld(b *testing.B) *world {
	w := &world{
		results: results{samples: map[cell][]float64{}, failed: map[cell]int{}},
		b:       b, host: testenv.NewHost(b), site: pages(b), forge: testapp.Gitea(b), blog: testapp.WordPress(b), only: regexp.MustCompile(os.Getenv("BENCH_WORK")),
	}
	w.forge.API(http.MethodPost, "/repos/"+w.forge.Repo+"/issues", args{"title": "An ordinary page", "body": "With a paragraph."}, nil)
	files := w.host.Folder("files", map[string]string{"report.txt": "12 m: sheath worn\n"})
	w.attachment, w.chromium = filepath.Join(files, "report.txt"), peerChromium(w.host.Dir)
	keyring := testapp.Keyring(b).Env
	w.host.Env = append(w.host.Env, keyring)
	w.host.Pipe(testapp.Password, "secret", "set", "gitea-login", "--site", w.forge.Host)
	w.host.Pipe(testapp.Password, "secret", "set", "wordpress", "--site", w.blog.Host)
	w.host.Belay("quit")
	w.connected = testenv.NewHost(b)
	w.connected.Env = append(w.connected.Env, keyring)
	w.connected.Pipe(w.forge.Token, "secret", "set", "gitea", "--site", w.forge.Host, "--kind", "token")
	w.connected.Belay("connector", "add", "gitea", "--url", w.forge.URL, "--yes")
	w.connected.Belay("quit")

	node := func(pkg, bin string, flags ...string) *mcpClient {
		cmd := exec.Command(newNode(), append([]string{filepath.Join(pkg, "node_modules/.bin", bin)}, flags...)...)
		cmd.Dir, cmd.Env = files, append(os.Environ(), "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS=1", "HOME="+w.host.Dir)
		return startMCP(cmd)
	}
	pw, cdt := testapp.NPM(b, "@playwright/mcp@0.0.86"), testapp.NPM(b, "chrome-devtools-mcp@1.13.0")
	native := filepath.Join(testapp.NPM(b, "agent-browser@0.41.2"), "node_modules/agent-browser/bin",
		"agent-browser-linux-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
	check(os.Chmod(native, 0o755))
	w.start = map[string]func() driver{
		belayName: func() driver {
			return belay{host: w.host.PID, mcpClient: startMCP(w.host.Command(b.Context(), "mcp", "--wait", "0s",
				"--site", w.site.Host, "--site", w.forge.Host, "--secret", "gitea-login", "--read", files,
				"--site", w.blog.Host, "--secret", "wordpress", "--allow", "POST "+w.blog.Host+"/*",
				"--allow", "POST "+w.forge.Host+"/*", "--allow", "upload "+w.forge.Host))}
		},
		playwrightName: func() driver {
			return playwright{node(pw, "playwright-mcp", "--headless", "--isolated", "--executable-path", w.chromium)}
		},
		devtoolsName: func() driver {
			return devtools{node(cdt, "chrome-devtools-mcp", "--headless", "--isolated", "--executable-path", w.chromium,
				"--no-usage-statistics", "--no-performance-crux")}
		},
		agentName: func() driver { return startAgentBrowser(native, w.chromium, w.host.Dir) },
	}
	for _, tool := range columns {
		if regexp.MustCompile(os.Getenv("BENCH_TOOLS")).MatchString(tool) {
			w.tools = append(w.tools, tool)
		}
	}
	return w
}

// newNode returns the Node that `make bench` installs where the system's is too old.
func newNode() string {
	if node, err := exec.LookPath(filepath.Join(os.Getenv("BELAY_TOOLS"), "bin/node")); err == nil {
		return node
	}
	return "node"
}

// peerChromium writes a wrapper around the binary that Belay runs, which keeps
// the peers' browsers on loopback.
func peerChromium(dir string) string {
	flags := `--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --disable-background-networking --disable-component-update`
	if os.Geteuid() == 0 {
		flags += " --no-sandbox"
	}
	path := filepath.Join(dir, "chromium")
	check(os.WriteFile(path, []byte("#!/bin/sh\nexec /usr/lib/chromium/chromium "+flags+` "$@"`+"\n"), 0o755))
	return path
}

// pages serves a counter on a small page, on Python's stdtypes.html, on ten of it, and above two tables.
func pages(b *testing.B) *testenv.Site {
	docs, err := os.ReadFile(pythonDocs + "/library/stdtypes.html")
	check(err)
	head, body, _ := strings.Cut(string(docs), "<body>")
	body, _, _ = strings.Cut(body, "</body>")
	large := func(times int) func(http.ResponseWriter, *http.Request) {
		return func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, head, "<body>", counter, strings.Repeat(body, times))
		}
	}
	site := testenv.NewSite(b, testenv.Pages{"/small": counter, "/library/large.html": large(1), "/library/huge.html": large(10)})
	site.Set("/table", counter+testenv.Table(1_000))
	site.Set("/long-table", counter+testenv.Table(10_000))
	static, err := os.ReadDir(pythonDocs + "/_static")
	check(err)
	for _, file := range static {
		site.Set("/_static/"+file.Name(), http.FileServer(http.Dir(pythonDocs)))
	}
	return site
}
