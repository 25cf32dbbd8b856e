package testapp

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed gitea.ini
var giteaConfig string

// Forge is a running Gitea. People sign in at /user/login.
type Forge struct {
	Server
	Token string // an API token of [User], with every scope
	Repo  string // "alice/site": public, with a README.md on the branch main
	t     testing.TB
}

// Issue is an issue as Gitea's API shows it.
type Issue struct {
	Number   int
	Title    string
	Body     string
	State    string
	Comments int
	Assets   []struct{ Name string }
}

// Gitea starts the gitea on PATH. Debian does not package it, so without one
// the test is skipped, unless the variable CI is set.
func Gitea(t testing.TB) *Forge {
	t.Helper()
	binary, err := exec.LookPath("gitea")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("this test needs gitea on PATH")
	}
	must(t, err)
	dir := tempDir(t)
	must(t, os.CopyFS(dir, os.DirFS(giteaDatabase(t, binary))))
	token, err := os.ReadFile(filepath.Join(dir, "token"))
	must(t, err)
	f := &Forge{Token: string(token), t: t}
	f.Server = serve(t, "/api/v1/version", func(s Server) *exec.Cmd {
		_, port, _ := strings.Cut(s.Host, ":")
		return gitea(t, binary, dir, port, "web")
	})
	f.Repo = f.NewRepo("site", false)
	return f
}

// giteaDatabase returns a folder with a migrated database and the user's token.
func giteaDatabase(t testing.TB, binary string) string {
	t.Helper()
	info, err := os.Stat(binary)
	must(t, err)
	version := sha256.Sum256(fmt.Append(nil, info.Size(), info.ModTime().Unix(), giteaConfig, Password))
	return cached(t, fmt.Sprintf("gitea-%x", version[:6]), func(cache string) {
		dir := tempDir(t)
		run := func(args ...string) string { return output(t, gitea(t, binary, dir, "0", args...)) }
		run("migrate")
		run("admin", "user", "create", "--username", User, "--password", Password, "--email", "alice@example.test", "--admin", "--must-change-password=false")
		words := strings.Fields(run("admin", "user", "generate-access-token", "--username", User, "--scopes", "all", "--raw"))
		write(t, filepath.Join(cache, "token"), words[len(words)-1])
		files, err := filepath.Glob(filepath.Join(dir, "gitea.db*"))
		must(t, err)
		for _, file := range files {
			content, err := os.ReadFile(file)
			must(t, err)
			write(t, filepath.Join(cache, filepath.Base(file)), string(content))
		}
	})
}

func gitea(t testing.TB, binary, dir, port string, args ...string) *exec.Cmd {
	t.Helper()
	config := filepath.Join(dir, "app.ini")
	write(t, config, strings.NewReplacer("$DIR", dir, "$PORT", port).Replace(giteaConfig))
	cmd := command(t, binary, append([]string{"--config", config, "--work-path", dir}, args...)...)
	cmd.Env = append(os.Environ(), "HOME="+dir)
	return cmd
}

// API calls a path under /api/v1 as [User] and returns the status. In is sent
// as JSON, and a successful reply is decoded into out; either may be nil.
func (f *Forge) API(method, path string, in, out any) int {
	f.t.Helper()
	var body bytes.Buffer
	if in != nil {
		must(f.t, json.NewEncoder(&body).Encode(in))
	}
	status, reply, err := send(context.Background(), method, f.URL+"/api/v1"+path, "token "+f.Token, &body)
	must(f.t, err)
	if out != nil && status < http.StatusMultipleChoices {
		must(f.t, json.Unmarshal(reply, out))
	}
	return status
}

// NewRepo creates a repository with a README.md and returns its full name.
func (f *Forge) NewRepo(name string, private bool) string {
	f.t.Helper()
	options := map[string]any{"name": name, "private": private, "auto_init": true, "readme": "Default", "default_branch": "main"}
	if status := f.API(http.MethodPost, "/user/repos", options, nil); status != http.StatusCreated {
		f.t.Fatalf("create the repository %s: status %d", name, status)
	}
	return User + "/" + name
}

// HasRepo reports whether the repository with this full name exists.
func (f *Forge) HasRepo(repo string) bool {
	f.t.Helper()
	return f.API(http.MethodGet, "/repos/"+repo, nil, nil) == http.StatusOK
}

// Issues returns all of a repository's issues, newest first.
func (f *Forge) Issues(repo string) []Issue {
	f.t.Helper()
	var all []Issue
	for page := 1; ; page++ {
		var issues []Issue
		path := fmt.Sprintf("/repos/%s/issues?state=all&type=issues&limit=50&page=%d", repo, page)
		if status := f.API(http.MethodGet, path, nil, &issues); status != http.StatusOK {
			f.t.Fatalf("list the issues of %s: status %d", repo, status)
		}
		if len(issues) == 0 {
			return all
		}
		all = append(all, issues...)
	}
}
