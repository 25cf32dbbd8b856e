//go:build linux && kubernetes

package kubernetes

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

var (
	conformance = flag.String("conformance", "", "the test program of package sandbox")
	only        = flag.String("only", "", "run the parts whose names hold this")
)

// command returns the engine's, with flags that replace the usual ones.
func (n *node) command(flags ...string) []string {
	program := filepath.Join(filepath.Dir(testenv.Binary(n.t)), "belay-kubernetes")
	return append([]string{program, "--kubeconfig", n.cluster.dir + "/config", "--context", "ana", "--image", image}, flags...)
}

func (n *node) host(t *testing.T, flags ...string) *testenv.Host {
	h := testenv.NewHost(t)
	h.Env = append(h.Env, "BELAY_WARM_BROWSER=0s")
	h.Belay(append([]string{"engine", "add", "cluster", "--"}, n.command(flags...)...)...)
	h.Belay("engine", "use", "cluster")
	return h
}

func (n *node) phases() (all []string) {
	for _, p := range n.pods() {
		all = append(all, p.Status.Phase)
	}
	return all
}

const form = `<form method=post action=/note><input name=note aria-label=Note><button>Send</button></form>`

func TestKubernetes(t *testing.T) {
	if !testenv.InNamespace(t, unix.CLONE_NEWNET, "-test.v", "-rootfs", *rootfs, "-conformance", *conformance, "-only", *only) {
		return
	}
	n := newNode(newCluster(t))
	for _, part := range []struct {
		name string
		test func(*testing.T, *node)
	}{
		{"a run", testRun}, {"rows", testRows}, {"refusals", testRefusals}, {"deaths", testDeaths}, {"conformance", testConformance},
	} {
		if strings.Contains(part.name, *only) {
			t.Run(part.name, func(t *testing.T) { part.test(t, n) })
			testenv.Until(t, "no pod is left after "+part.name, func() bool { return len(n.pods()) == 0 })
		}
	}
}

func testRun(t *testing.T, n *node) {
	n.do("POST", "/apis/node.k8s.io/v1/runtimeclasses", "{metadata: {name: apart}, handler: runc}", nil)
	h, site := n.host(t, "--fuse", fuse, "--runtime-class", "apart"), testenv.NewSite(t, testenv.Pages{"/": form, "/note": "Noted"})
	work := h.Folder("work", map[string]string{"a.txt": "one"})
	a := h.Agent("--site", site.Host, "--write", work, "--shell")
	a.Do("open", "target", site.URL).Worked()
	a.On("Note", "type", "text", "rope").Worked()
	held := a.On("Send", "click").Pending()
	site.Wrote()
	h.Belay("approve", held)
	a.Do("wait", "approval", held).Worked().Has("Noted")
	site.Wrote("/note note=rope")
	a.Do("shell", "command", "cat a.txt; echo two >b.txt; ls /sys/class/net; curl -s "+site.URL).Worked().Has("onelo\n<", "created: b.txt")

	all := n.pods()
	for _, p := range all {
		c := p.Spec.Containers[0]
		if len(all) != 2 || len(p.Spec.Volumes) != 1 || p.Spec.RuntimeClassName != "apart" || c.SecurityContext.Privileged || c.Resources.Limits["cpu"] == "" {
			t.Errorf("one of %d pods, for a browser and a shell, is %+v", len(all), p.Spec)
		}
	}
	h.Belay("stop", a.Run)
	testenv.Until(t, "the run's pods have gone", func() bool { return len(n.pods()) == 0 })
	h.Belay("apply", a.Run, "--yes")
	testenv.Holds(t, work+"/b.txt", "two\n")
	testenv.Says(t, h.Belay("doctor", "--engine", "cluster"), "was staged here")
}

// Each row is held at the site until three are there.
func testRows(t *testing.T, n *node) {
	h := n.host(t)
	var site *testenv.Site
	site = testenv.NewSite(t, testenv.Pages{"/": form, "/note": func(w http.ResponseWriter, r *http.Request) {
		for len(site.Writes()) < 3 && r.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		_, _ = fmt.Fprint(w, "Noted")
	}})
	h.Folder("", map[string]string{"r.csv": "note\na\nb\nc\nd\ne\n", "t.yaml": `{vars: {site: , note: }, grants: {sites: '${site}', allow: 'POST ${site}/note'}, steps: [
		{open: 'http://${site}/'}, {type: textbox "Note", text: '${note}'}, {click: button "Send"}, {wait: Noted, timeout: 60}]}`})
	testenv.Says(t, h.Belay("run", "t.yaml", "--each", "r.csv", "--parallel", "3", "--var", "site="+site.Host, "--yes"), "5 of 5 rows are done")
	var sent []string
	for _, w := range site.Writes() {
		sent = append(sent, w.Body)
	}
	if slices.Sort(sent); strings.Join(sent, " ") != "note=a note=b note=c note=d note=e" {
		t.Errorf("the site got %q", sent)
	}
}

func testRefusals(t *testing.T, n *node) {
	refused := func(why []string, flags ...string) {
		t.Helper()
		h := n.host(t, flags...)
		h.Agent("--shell").Do("shell", "command", "true").Among(tool.Error).Has(why...)
		h.Belay("quit")
	}
	refused([]string{"nowhere", "get-contexts"}, "--context", "nowhere")
	refused([]string{"forbidden", "belay-kubernetes namespace"}, "--context", "bo")
	refused([]string{"ErrImagePull"}, "--image", "registry.example/other")
	refused([]string{`RuntimeClass "missing" not found`}, "--runtime-class", "missing")
	refused([]string{"--fuse"})

	n.do("POST", policies, "{metadata: {name: open}, spec: {podSelector: {}, policyTypes: [Egress], egress: [{}]}}", nil)
	refused([]string{"NetworkPolicy open would let"})
	n.do("DELETE", policies+"/open", "", nil)

	n.careless.Store(true)
	defer n.careless.Store(false)
	refused([]string{"reached 127.0.0.1:6443", "nothing was run"}, "--fuse", fuse)
}

func testDeaths(t *testing.T, n *node) {
	h := n.host(t, "--fuse", fuse)
	site := testenv.NewSite(t, testenv.Pages{"/": func(http.ResponseWriter, *http.Request) {
		n.do("DELETE", pods+"/"+n.pods()[0].Metadata.Name, "", nil)
	}})
	a := h.Agent("--write", h.Folder("work", nil), "--shell", "--site", site.Host)
	a.Do("shell", "command", "echo kept >a.txt; curl -s "+site.URL+"; sleep 40").Among(tool.Error).Has("sandbox_died", "its pod was deleted")
	a.Do("shell", "command", "cat a.txt").Worked().Has("kept")

	h.Kill()
	testenv.Until(t, "a killed host's pods have gone", func() bool { return len(n.pods()) == 0 })

	// As when the host's machine is switched off, this pod's connection only falls silent.
	pid := filepath.Join(h.Dir, "pid")
	h.Belay(append([]string{"engine", "add", "silent", "--", "sh", "-c", `echo $$ >` + pid + `; exec "$@"`, "sh"}, n.command("--fuse", fuse)...)...)
	h.Agent("--shell", "--engine", "silent").Do("shell", "command", "true").Worked()
	text, _ := os.ReadFile(pid)
	var engine int
	_, err := fmt.Sscan(string(text), &engine)
	testenv.Must(t, err)
	testenv.Must(t, syscall.Kill(engine, syscall.SIGSTOP))
	defer func() { _ = syscall.Kill(engine, syscall.SIGKILL) }()
	h.Kill()
	testenv.Until(t, "it ends by itself", func() bool { return slices.Equal(n.phases(), []string{"Succeeded"}) })
	h.Agent("--shell").Do("shell", "command", "true").Worked()
	testenv.Until(t, "the next host has swept it up", func() bool { return slices.Equal(n.phases(), []string{"Running"}) })
}

func testConformance(t *testing.T, n *node) {
	cmd := exec.CommandContext(t.Context(), *conformance, "-test.run=^TestConformance$")
	cmd.Dir, cmd.Env = testenv.Root(t)+"/sandbox", append(os.Environ(), testenv.EngineVariable+"="+strings.Join(n.command("--fuse", fuse), " "))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
