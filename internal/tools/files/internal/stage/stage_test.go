//go:build linux

package stage

import (
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/belay-host/belay/internal/folder/layer"
	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// contents describes every path in a tree.
func contents(tree *layer.Tree) map[string]string {
	all := map[string]string{}
	var walk func(string)
	walk = func(dir string) {
		all[dir] = "folder"
		for _, info := range must(tree.List(dir)) {
			switch path := filepath.Join(dir, info.Name()); info.Mode().Type() {
			case fs.ModeDir:
				walk(path)
			case fs.ModeSymlink:
				all[path] = "-> " + must(tree.Readlink(path))
			default:
				f, _, _ := tree.Open(path)
				all[path] = fmt.Sprint(info.Mode(), " ", string(must(io.ReadAll(f))))
				_ = f.Close()
			}
		}
	}
	walk(".")
	return all
}

// bench is a folder staged through a real overlay, in a real sandbox.
type bench struct {
	*Stage
	t      *testing.T
	folder string
	view   *sandbox.View
	box    *sandbox.Box
}

func newBench(t *testing.T, rt *sandbox.Runtime, setUp string, hidden ...string) *bench {
	t.Helper()
	b := &bench{t: t, folder: must(filepath.EvalSymlinks(t.TempDir()))}
	sh(t, b.folder, setUp)
	b.Stage = must(Open(t.TempDir()+"/stage", nil))
	t.Cleanup(func() { _ = removeAll(b.dir) })
	check(t, b.Allow(scope.Scope{Grants: []scope.Grant{{Path: b.folder, Writes: []string{"create", "modify", "delete"}}}}))
	b.view = rt.View(b.folder, must(b.Layer(b.folder)))
	check(t, b.view.Hide(t.Context(), hidden...))
	b.box = sandboxtest.Box(t, rt, sandbox.Spec{Name: "test", Mounts: []sandbox.Mount{{Source: b.folder, View: b.view, Target: "/w", Writable: true}}})
	return b
}

func (b *bench) run(script string) string {
	release := must(b.Hold())
	check(b.t, b.view.Refresh(b.t.Context()))
	out, _ := sandboxtest.Shell(b.t, b.box, "cd /w; "+script)
	check(b.t, release())
	return out
}

func (b *bench) real() map[string]string { return contents(layer.Plain(b.folder)) }

func (b *bench) staged() map[string]string {
	check(b.t, b.view.Refresh(b.t.Context()))
	return contents(must(b.view.Files(b.t.Context())))
}

func (b *bench) apply() error {
	_, err := b.Apply(Consent{Confirm: filepath.Base(b.folder)})
	return err
}

func (b *bench) undo() error {
	_, err := b.Undo(func([]string) error { return nil })
	return err
}

func same(t *testing.T, what string, want, got map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func randomScript(r *rand.Rand) string {
	path := func() string {
		parts := []string{"a", "b", "c"}
		r.Shuffle(3, func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		return strings.Join(parts[:1+r.IntN(3)], "/")
	}
	var script strings.Builder
	for range 12 {
		format := []string{
			"echo %[3]d > %[1]s", "echo %[3]d >> %[1]s", "mkdir -p %[1]s", "mkdir -p %[1]s; echo %[3]d > %[1]s/a", "rm -rf %[1]s", "rm -rf %[1]s; mkdir %[1]s",
			"rm -rf %[1]s; echo %[3]d > %[1]s", "mv -T %[1]s %[2]s", "ln -s %[2]s %[1]s", "test -f %[1]s && chmod 750 %[1]s", "touch -c %[1]s",
		}[r.IntN(11)]
		fmt.Fprintf(&script, format+"\n", path(), path(), r.IntN(3))
	}
	return script.String()
}

func TestApplyGivesWhatTheRunSaw(t *testing.T) {
	b := newBench(t, sandboxtest.Runtime(t), "mkdir -p a/b b; echo 1 > a/b/c; echo 2 > b/a; echo 3 > c")
	r := rand.New(rand.NewPCG(4, 5))
	for round := range 30 {
		script, before := randomScript(r), b.real()
		release := func() error { return nil }
		if round%5 == 4 { // an app is open
			release = must(b.Hold())
		}
		b.run(script)
		same(t, "the folder changed before the apply", before, b.real())
		want := b.staged()
		if round%7 == 6 {
			check(t, b.Discard())
			want = before
		} else if err := b.apply(); tool.Reason(err) != "no_changes" {
			check(t, err)
		}
		same(t, "the folder after\n"+script, want, b.real())
		same(t, "the view after\n"+script, want, b.staged())
		check(t, release())
		if left := must(b.Review()).Changes; len(left) > 0 {
			t.Fatalf("still staged: %+v", left)
		}
		if b.run("true"); round%3 == 2 && !cmp.Equal(before, want) {
			check(t, b.undo())
			same(t, "the folder after undoing\n"+script, before, b.real())
			same(t, "the view after undoing\n"+script, want, b.staged())
			check(t, b.apply())
			same(t, "the folder after applying again\n"+script, want, b.real())
		}
	}
}

func TestAGlanceSeesWhatASurveyDoes(t *testing.T) {
	b := newBench(t, sandboxtest.Runtime(t), "mkdir -p a/b b; echo 1 > a/b/c; echo 2 > b/a; echo 3 > c")
	r := rand.New(rand.NewPCG(8, 9))
	describe := func(s *Stage) map[string]string {
		all := map[string]string{}
		for i, c := range must(s.Glance()) {
			all[c.Path] = fmt.Sprint(i, c.Verb, c.After.Type, c.After.Size(), c.Stale, c.Refusal)
		}
		return all
	}
	caughtUp := 0
	for round := range 150 {
		script := strings.Join(strings.Split(randomScript(r), "\n")[:1+round%3], "\n")
		switch round % 25 {
		case 7:
			script = "echo > a/.env"
		case 11:
			script = "rm -f a/.env"
		case 24:
			check(t, b.Discard())
		}
		saves := b.state.Saves
		if b.run(script); b.state.Saves == saves {
			caughtUp++
		}
		reopened := must(Open(b.dir, nil))
		if diff := cmp.Diff(fmt.Sprint(b.state.Bases), fmt.Sprint(reopened.state.Bases)); diff != "" {
			t.Fatalf("the stored bases after\n%s\n%s", script, diff)
		}
		same(t, "the changes after\n"+script, describe(reopened), describe(b.Stage))
		if reopened.state.Saves != b.state.Saves {
			t.Fatalf("a survey found other bases after\n%s", script)
		}
	}
	if b.watch.whole && caughtUp < 100 {
		t.Errorf("only %d commands did without a survey", caughtUp)
	}
}

func TestManyFilesApplyAndUndo(t *testing.T) {
	b := newBench(t, sandboxtest.Runtime(t), "mkdir old gone; for i in $(seq 60); do echo $i | tee old/$i > gone/$i; done")
	before := b.real()
	b.run("rm -r gone; mkdir -m 750 shut; for i in $(seq 150); do mkdir -p new/$i; echo new $i | tee old/$i > new/$i/f; done")
	want := b.staged()
	check(t, b.apply())
	same(t, "the folder", want, b.real())
	same(t, "the view", want, b.staged())
	if left := must(b.Glance()); len(left) > 0 {
		t.Fatalf("%d changes are still staged", len(left))
	}
	check(t, b.undo())
	same(t, "the folder after undoing", before, b.real())
	same(t, "the view after undoing", want, b.staged())
}

func TestUndoKeepsNewerWork(t *testing.T) {
	b := newBench(t, sandboxtest.Runtime(t), "mkdir -p a/b b; echo 1 > a/b/c; echo 2 > b/a; echo 3 > c")
	r := rand.New(rand.NewPCG(6, 7))
	for round := range 30 {
		release := func() error { return nil }
		if round%3 == 2 { // an app is open
			release = must(b.Hold())
		}
		first, second, before := randomScript(r), randomScript(r), b.real()
		b.run(first)
		if err := b.apply(); tool.Reason(err) != "no_changes" {
			check(t, err)
			b.run(second)
			want, both := b.staged(), first+"and then\n"+second
			check(t, b.undo())
			same(t, "the folder after undoing\n"+both, before, b.real())
			same(t, "the view after undoing\n"+both, want, b.staged())
			if err := b.apply(); tool.Reason(err) != "no_changes" {
				check(t, err)
			}
			same(t, "the folder after applying again\n"+both, want, b.real())
		}
		check(t, release())
	}
}

func TestStale(t *testing.T) {
	b := newBench(t, sandboxtest.Runtime(t), "true")
	for _, c := range []struct{ name, agent, person, reason string }{
		{"both edit", "echo x > a", "echo y > a", "stale"},
		{"same size and time", "echo x > a", "touch -r a t; echo 2 > a; touch -r t a", "stale"},
		{"the person deletes", "echo x > a", "rm a", "stale"},
		{"both create", "echo x > n", "echo y > n", "stale"},
		{"the person edits what is deleted", "rm a", "echo y > a", "stale"},
		{"the person adds to a deleted folder", "rm -r d", "echo y > d/new", "stale"},
		{"the person only touches", "echo x > a", "touch a", ""},
		{"the person edits another", "echo x > a", "echo y > d/b", ""},
		{"the agent only touches", "touch a; echo x > n", "echo y > a", ""},
	} {
		check(t, b.Discard())
		sh(t, b.folder, "rm -rf ./*; mkdir d; echo 1 > a; echo 1 > d/b")
		b.state.Since = now()
		clear(b.own)
		b.run(c.agent + "; echo z > other")
		// The file system's clock ticks more slowly than the host's.
		sh(t, b.folder, "sleep 0.02; "+c.person)
		b.run("true")
		before := b.real()
		if err := b.apply(); tool.Reason(err) != c.reason || c.reason == "" && err != nil {
			t.Errorf("%s: got %v", c.name, err)
		} else if err != nil {
			same(t, c.name, before, b.real())
		}
	}

	t.Run("while a program has the file", func(t *testing.T) {
		release := must(b.Hold())
		sh(t, b.folder, "sleep 0.02; echo person > a")
		b.run("echo agent > a")
		check(t, release())
		if err := b.apply(); tool.Reason(err) != "stale" {
			t.Fatalf("got %v", err)
		}
		must(b.Apply(Consent{Overwrite: true}))
		sh(t, b.folder, "echo later > a")
		if err := b.undo(); tool.Reason(err) != "stale" {
			t.Errorf("undo over a later edit gave %v", err)
		}
	})
	t.Run("after the review", func(t *testing.T) {
		b.state.Since = now()
		clear(b.own)
		b.run("echo shown > a")
		digest := must(b.Review()).Digest
		b.run("echo other > a")
		if _, err := b.Apply(Consent{Digest: digest}); tool.Reason(err) != "stale" {
			t.Errorf("got %v", err)
		}
	})
	t.Run("in the middle of the apply", func(t *testing.T) {
		b.run("echo x > a; echo x > other")
		want := b.real()
		want["other"] = "-rw-r--r-- person\n"
		b.Progress = func() {
			if string(must(os.ReadFile(b.folder+"/a"))) == "x\n" {
				sh(t, b.folder, "echo person > other")
			}
		}
		if err := b.apply(); tool.Reason(err) != "stale" {
			t.Errorf("got %v", err)
		}
		same(t, "the folder", want, b.real())
	})
}

func TestHiddenFilesAreNeverTouched(t *testing.T) {
	b := newBench(t, sandboxtest.Runtime(t), "mkdir -p d/.ssh e; echo k | tee .env d/.ssh/k d/a e/.env >/dev/null", ".env", "d/.ssh", "e/.env")
	want := b.real()
	delete(want, "d/a")
	want["s"] = "-rwxr-xr-x "
	b.run("rm -r d e; echo x > .env; echo x > e; mkdir .ssh; echo x > .ssh/authorized_keys; mkfifo p; touch s; chmod 4755 s")
	check(t, b.apply())
	same(t, "the folder", want, b.real())
}

func TestWhatIsLeftOutStaysStaged(t *testing.T) {
	b := newBench(t, sandboxtest.Runtime(t), "true")
	b.state.Scope.Grants[0].Globs = []string{"a*", "new"}
	for _, appIsOpen := range []bool{false, true} {
		sh(t, b.folder, "rm -rf ./*; mkdir d e; for f in a b c f d/a d/f e/a e/f; do echo $f > $f; done")
		release := func() error { return nil }
		if appIsOpen {
			release = must(b.Hold())
		}
		b.run("mkdir new; mv a new/a.env; rm -r f d e; mkdir d; echo 1 > d/new")
		view, want := b.staged(), Names(must(b.Review()).LeftOut())
		_, err := b.Apply(Consent{Overwrite: true})
		check(t, err)
		check(t, release())
		b.run("true")
		same(t, "the view", view, b.staged())
		if left := must(b.Review()); Names(left.Changes) != want || len(left.LeftOut()) != 5 {
			t.Fatalf("staged: %+v, want %s", left.Changes, want)
		}
		sh(t, b.folder, "test -f f -a -f d/f -a -f e/f -a -f d/new -a ! -e a -a ! -e e/a -a ! -e new/a.env")
		check(t, b.Discard())
		same(t, "the view after a discard", b.real(), b.staged())
	}
}

// TestMain is also the process that TestKilledAtEachStep kills.
func TestMain(m *testing.M) {
	steps, err := strconv.Atoi(os.Getenv("DIE_AT_STEP"))
	if err != nil {
		os.Exit(m.Run())
	}
	s := must(Open(os.Args[1], nil))
	s.Progress = func() {
		if steps--; steps < 0 {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}
	must(s.Apply(Consent{}))
	must(s.Undo(func([]string) error { return nil }))
}

func TestKilledAtEachStep(t *testing.T) {
	const setUp = "mkdir -p gone/deep dir keep; for f in edit gone/deep/f dir/f file keep/1 keep/2 keep/3; do echo old > $f; done; ln -s keep link"
	b := newBench(t, sandboxtest.Runtime(t), setUp)
	b.run("echo new > edit; rm -r gone dir file link; echo new > dir; mkdir -p file link new/deep; echo new | tee file/f link/1 new/deep/f; ln -s edit fresh")
	old, fresh := b.real(), b.staged()
	_, _ = b.box.Close(), b.view.Close()
	check(t, b.Tidy())

	outcomes := map[string]int{}
	for step := 0; ; step++ {
		dir := t.TempDir() + "/stage"
		sh(t, "/", "cp -a "+b.dir+" "+dir)
		cmd := exec.Command(must(os.Executable()), dir)
		cmd.Env = append(os.Environ(), fmt.Sprint("DIE_AT_STEP=", step))
		out, err := cmd.CombinedOutput()
		if err == nil {
			break
		} else if !strings.Contains(err.Error(), "killed") {
			t.Fatalf("step %d: %v\n%s", step, err, out)
		}
		if got := b.real(); !cmp.Equal(got, old) && !cmp.Equal(got, fresh) {
			outcomes["caught half-way"]++
		}
		restarted := must(Open(dir, nil))
		if Unfinished(dir) {
			must(restarted.Recover())
		}
		if cmp.Equal(b.real(), fresh) {
			outcomes["new"]++
			must(restarted.Undo(func([]string) error { return nil }))
		}
		same(t, fmt.Sprint("killed at step ", step), old, b.real())
		// The files that were put back are the bases from now on.
		b.state.Bases = nil
		b.state.Since = now()
		must(b.survey())
	}
	if t.Log(outcomes); outcomes["caught half-way"] < 20 || outcomes["new"] == 0 {
		t.Errorf("the kills missed the apply: %v", outcomes)
	}
}
