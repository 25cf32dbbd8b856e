//go:build linux

package scope

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/belay-host/belay/tool"
)

func TestBlocked(t *testing.T) {
	all := []string{"create", "modify", "delete"}
	s := Scope{
		Grants: []Grant{{Path: "/", Writes: all}, {Path: "/h/.aws"}, {Path: "/w/.env"}, {Path: "/etc/fonts"}, {Path: "/h/belay"}, {Path: "/proc"}},
		Own:    []string{"/h/belay"}, Prohibited: []string{"/h/tax"},
	}
	for path, want := range map[string]string{
		"/w/a.txt": "", "/w/.env": "", "/w/.env.example": "", "/w/id_rsa.pub": "", "/w/cacert.pem": "", "/w/environment": "",
		"/h/.aws/credentials": "", "/etc/fonts/fonts.conf": "", "/h/belay-notes": "", "/run/media/me/disk/a": "",
		"/w/sub/.env": "secret_path", "/w/.ENV": "secret_path", "/w/.env.production": "secret_path", "/w/prod.env": "secret_path",
		"/h/.ssh/config": "secret_path", "/h/.config/chromium/Default/History": "secret_path",
		"/h/.local/share/keyrings": "secret_path", "/h/.bash_history": "secret_path", "/etc/shadow": "secret_path",
		"/etc/hosts": "system_path", "/run/user/1000/bus": "system_path",
		"/h/belay/state.db": "blocked_path", "/proc/1/environ": "blocked_path", "/h/tax/2024": "prohibited",
	} {
		if got := tool.Reason(s.Blocked(path, false)); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	if s.Blocked("/w/.env", true) == nil {
		t.Error("a secret that is granted for reading can be written")
	}
}

func TestContentDecides(t *testing.T) {
	const private, public = "-----BEGIN EC PRIVATE KEY-----\nMHcC\n", "-----BEGIN PUBLIC KEY-----\nMFkw\n"
	dir := t.TempDir()
	for _, c := range []struct {
		name, content string
		secret        bool
	}{
		{"talk.key", "PK\x03\x04slides", false}, {"old talk.KEY/Index.zip", "", false}, {"apt.key", public, false}, {"pubkey.pem", public, false},
		{"server.key", private, true}, {"master.key", "0123456789abcdef0123456789abcdef", true}, {"raw.key", "\x00\x9f\x01", true},
		{"server.pem", "-----BEGIN CERTIFICATE-----\nMII\n" + private, true}, {"ca.pem", "-----BEGIN CERTIFICATE-----\nMII\n", false},
		{"deploy_key", private, true}, {"id_rsa_work", private, true}, {"keymap", "a b c", false},
		{"service-account.json", fmt.Sprintf(`{"private_key": %q}`, private), true}, {"accounts.json", "[]", false},
		{"a/.npmrc", "# pinned\nsave-exact=true\n//r.example/:_authToken=${NPM_TOKEN}\n", false},
		{"b/.npmrc", "//r.example/:_authToken=marmot\n", true}, {"c/.npmrc", "registry=https://a:b@r.example\n", true}, {"d/.npmrc", "; _auth=marmot\n", true},
		{"go.env", "GOTOOLCHAIN=auto\n", false}, {"venv/.env/pyvenv.cfg", "", false}, {"dir/.env/production", "", true},
	} {
		path := filepath.Join(dir, c.name)
		if touch(t, path); os.WriteFile(path, []byte(c.content), 0o600) != nil || (Scope{}.Blocked(path, false) != nil) != c.secret {
			t.Errorf("%s: secret is not %t", c.name, c.secret)
		}
	}
}

func TestJudge(t *testing.T) {
	s := Scope{Grants: []Grant{
		{Path: "/a", Writes: []string{"create", "modify"}, Globs: []string{"*.md", "src/**"}},
		{Path: "/b", Writes: []string{"create"}, Files: 1}, {Path: "/c", Writes: []string{"create"}, Bytes: 10},
	}}
	var reasons []string
	for _, err := range s.Judge([]Write{
		{Path: "/a/x/y.md", Verb: "create"}, {Path: "/a/src/m.c", Verb: "modify"}, {Path: "/a/m.c", Verb: "create"}, {Path: "/a/y.md", Verb: "delete"},
		{Path: "/b/1", Verb: "create"}, {Path: "/b/2", Verb: "create"}, {Path: "/c/1", Verb: "create", Bytes: 10}, {Path: "/a/src/.env", Verb: "create"},
	}) {
		reasons = append(reasons, tool.Reason(err))
	}
	if want := []string{"", "", "outside_constraints", "not_granted", "limit_reached", "limit_reached", "", "secret_path"}; !slices.Equal(reasons, want) {
		t.Errorf("got %q, want %q", reasons, want)
	}
}

func touch(t testing.TB, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestHidden(t *testing.T) {
	d := t.TempDir()
	touch(t, d+"/a", d+"/x/.env", d+"/x/.gnupg/k", d+"/.ssh/config", d+"/.ssh/known_hosts", d+"/state/db")
	s := Scope{Grants: []Grant{{Path: d}, {Path: d + "/.ssh/config"}}, Own: []string{d + "/state"}}
	var scanner Scanner
	want := []string{d + "/.ssh/known_hosts", d + "/state", d + "/x/.env", d + "/x/.gnupg"}
	for range 2 {
		if got, err := scanner.Scan(t.Context(), s, d); !slices.Equal(got.Hidden, want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
		touch(t, d+"/y/id_rsa")
		want = append(want, d+"/y/id_rsa")
	}
}

// BenchmarkHidden times the scan that a grant of 100,000 files costs, in turn
// with find over the same files.
func BenchmarkHidden(b *testing.B) {
	dir := b.TempDir()
	for i := range 100_000 {
		touch(b, fmt.Sprintf("%s/%d/%d/file-%d.txt", dir, i/1000, i/20, i))
	}
	var scanning, finding time.Duration
	for b.Loop() {
		start := time.Now()
		_, err := new(Scanner).Scan(b.Context(), Scope{Grants: []Grant{{Path: dir}}}, dir)
		scanned := time.Now()
		if err = errors.Join(err, exec.Command("find", dir).Run()); err != nil {
			b.Fatal(err)
		}
		scanning, finding = scanning+scanned.Sub(start), finding+time.Since(scanned)
	}
	b.ReportMetric(float64(scanning.Milliseconds())/float64(b.N), "scan-ms")
	b.ReportMetric(float64(finding.Milliseconds())/float64(b.N), "find-ms")
}
