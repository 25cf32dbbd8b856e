package proxy_test

import (
	"crypto/rand"
	"fmt"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/proxy/proxytest"
	"github.com/belay-host/belay/tool"
)

func TestGitPushIsDestructiveOnlyIfHistoryIsLost(t *testing.T) {
	h := proxytest.New(t)
	program, err := exec.LookPath("git")
	must(t, err)
	site := h.Site((&cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + h.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ana"}}).ServeHTTP)
	b := h.Box("shell", tool.Access{Sites: []string{site.Host}, Allow: []string{"POST " + site.Host + "/delete-me.git/git-receive-pack"}})
	dir := h.Dir
	try := func(args string) error {
		cmd := exec.CommandContext(t.Context(), program, strings.Fields("-c user.name=Ana -c user.email=ana@example.test -c init.defaultBranch=main "+args)...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + h.Dir, "PATH=" + os.Getenv("PATH"), "http_proxy=" + b.ProxyURL.String(), "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("git %s: %w\n%s", args, err, out)
		}
		return nil
	}
	git := func(commands ...string) {
		t.Helper()
		for _, args := range commands {
			must(t, try(args))
		}
	}
	destructive := func(args string) {
		t.Helper()
		err := try(args)
		if refusals := b.Refusals(); err == nil || len(refusals) != 1 || tool.Reason(refusals[0]) != "destructive" {
			t.Fatalf("git %s: %v, refusals %v", args, err, refusals)
		}
	}
	git("init --bare delete-me.git", "clone "+site.URL+"/delete-me.git work")
	dir = filepath.Join(h.Dir, "work")
	commit := "commit --allow-empty -m " + strings.Repeat("alike-", 100) // so that git stores commits as deltas
	git(commit, "push origin main", commit, commit, commit, "push --force origin main", "fetch", "-c protocol.version=0 clone "+site.URL+"/delete-me.git ../old")
	if strings.Count(h.Events("egress"), `"class":"write"`) != 2 {
		t.Fatalf("only the pushes are writes:\n%s", h.Events("egress"))
	}
	// A fast-forward to commits that the server has already carries none of them.
	git("checkout -b topic", commit, commit, "push origin topic", "push origin topic:main")

	// Past git's buffer, a push is preceded by a probe and sent in chunks.
	noise := make([]byte, 2<<20)
	_, _ = rand.Read(noise)
	must(t, os.WriteFile(filepath.Join(dir, "noise"), noise, 0o600))
	git("add noise", commit, "push origin topic", "tag v1", "push origin v1")

	destructive("push --force origin main:topic")
	git("commit --amend -m other", "tag -f v1")
	destructive("push --force origin topic")
	destructive("push --force origin v1")
	destructive("push origin :topic")
	if prompts := b.Run.Info().Prompts; prompts > 0 {
		t.Fatalf("%d prompts", prompts)
	}
}
