//go:build linux

package mask

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func TestCredentialsGoAndComeBack(t *testing.T) {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	sh(t, dir, "mkdir .git")
	path := dir + "/.git/config"
	set := Set{Key: "k", Sources: []string{path}}
	for config, sent := range map[string]string{
		"[remote \"o\"]\n\turl = https://sam:marmot%40@git.example/a.git\r\n":                            "marmot@",
		"[remote \"o\"]\n\turl = https://ghp_marmot0123456789@git.example/a.git":                         "ghp_marmot0123456789:",
		"[remote \"o\"]\n\tpushurl = \"https://marmot0123456789:x-oauth-basic@git.example\"\n":           "marmot0123456789:x-oauth-basic",
		"[url \"https://oauth2:mar@mot@git.example/\"]\n\tinsteadOf = git@git.example:\n":                "mar@mot",
		"[http \"https://git.example/\"]\n\textraheader = AUTHORIZATION: basic marmot==\n":               "basic marmot==",
		"[http]\nextraHeader = \"Private-Token: marmot\"\n[remote \"o\"]\nurl = https://git.example/a\n": "marmot",
		"[credential \"https://git.example\"]\nhelper = \"!f() { echo password=marmot; }; f\"\n":         "marmot",
		"# https://git.example\n[sendemail]\nsmtpPass = \"a marmot\"\n":                                  "a marmot",
		"https://sam%40corp.example:marmot@git.example\n":                                                "sam@corp.example:marmot",
	} {
		if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		shown, found := set.Hide([]byte(config))
		if strings.Contains(strings.ReplaceAll(string(shown), "remote", ""), "mot") || len(found) != 1 || found[0].Sent != sent || !slices.Equal(found[0].Sites, []string{"https://git.example"}) {
			t.Errorf("%q is shown as %q, with %+v", config, shown, found)
		}
		const added = "\n[user]\nname = A\n"
		if back, whole := set.Restore(path, append(shown, added...)); !whole || string(back) != config+added {
			t.Errorf("%q came back as %q", config, back)
		}
		if back, _ := set.Restore(dir+"/.gitmodules", shown); !bytes.Equal(back, shown) {
			t.Errorf("a credential went into a tracked file: %q", back)
		}
		moved := bytes.ReplaceAll(shown, []byte("git.example"), []byte("other.example"))
		if back, whole := set.Restore(path, moved); found[0].site != "" && (whole || !bytes.Equal(back, moved)) {
			t.Errorf("a credential went to another site: %q", back)
		}
	}
	const plain = "url = https://sam@git.example/a\nurl = ssh://a-very-long-user-name@git.example/a\nurl = git@git.example:a\naskpass = /bin/x\nhelper = !echo password=$TOKEN\n"
	if shown, _ := set.Hide([]byte(plain)); string(shown) != plain {
		t.Errorf("what is no credential is shown as %q", shown)
	}
}

func TestSkipAgreesWithGit(t *testing.T) {
	for _, kind := range []string{"git init", "git init --object-format=sha256", "git init; git config index.version 4", "git init; git config index.threads 2"} {
		dir := t.TempDir()
		sh(t, dir, kind+`; mkdir d; long=d/$(printf %0200d 1); touch .env d/a d/bc.key $long e own; git add .; git write-tree`)
		index := dir + "/.git/index"
		for _, more := range []string{"true", "git update-index --skip-worktree own"} {
			listed := sh(t, dir, more+"; git ls-files -t --stage --debug")
			shown, names := Skip(must(os.ReadFile(index)), func(name string) bool { return name == ".env" || name == "d/bc.key" || name == "e" })
			if err := os.WriteFile(index, shown, 0o644); err != nil {
				t.Fatal(err)
			}
			if got := sh(t, dir, "git fsck >/dev/null 2>&1; git ls-files -t .env d e | grep ^S"); got != "S .env\nS d/bc.key\nS e\n" {
				t.Errorf("%s: git lists %q", kind, got)
			}
			back, _ := Set{Skipped: names}.Restore(index, shown)
			if err := os.WriteFile(index, back, 0o644); err != nil {
				t.Fatal(err)
			}
			if got := sh(t, dir, "git ls-files -t --stage --debug"); got != listed {
				t.Errorf("%s: the index was\n%s\nand is\n%s", kind, listed, got)
			}
		}
	}
}

func FuzzIndex(f *testing.F) {
	for _, version := range []string{"\x02", "\x04"} {
		f.Add([]byte("DIRC\x00\x00\x00" + version + "\x00\x00\x00\x01" + strings.Repeat("\x01", 62) + "\x00a\x00" + strings.Repeat("\x00", 27)))
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		all := func(string) bool { return true }
		shown, _ := Skip(index, all)
		if _, again := Skip(shown, all); len(again) > 0 {
			t.Errorf("%q were not marked", again)
		}
	})
}
