//go:build linux

package sandbox_test

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/sandbox"
)

var rounds = flag.Int("rounds", 3, "of random changes to a folder")

// staged returns a view of a folder, and what mounts it at /w.
func staged(t *testing.T, rt *sandbox.Runtime, folder string) (*sandbox.View, sandbox.Spec) {
	state := t.TempDir()
	view := rt.View(folder, state+"/upper")
	t.Cleanup(func() { _, _ = view.Close(), exposeAll(state) })
	return view, sandbox.Spec{Name: "test", Mounts: []sandbox.Mount{{Source: folder, View: view, Target: "/w", Writable: true}}}
}

func testProgramsOnFiles(t *testing.T, rt *sandbox.Runtime) {
	folder := t.TempDir()
	put(t, folder+"/old", "one\n")
	put(t, folder+"/caf\xe9 \"a\nb\"", "odd")
	view, spec := staged(t, rt, folder)
	box := sandboxtest.Box(t, rt, spec)
	python := func(code string) string { return "/usr/bin/python3 -c 'import os\n" + code + "'" }
	for _, c := range [][3]string{
		{"any name", `cat caf*; cp caf* $'\xff'; cat $'\xff'`, "oddodd"},
		{"a large file", `head -c 9M /dev/urandom | tee big | cksum >/tmp/sum; dd if=big iflag=direct bs=1M status=none | cksum | cmp - /tmp/sum && stat -c %s big`, "9437184"},
		{"a program", `cp /usr/bin/echo e; ./e ran; printf '#!/bin/sh\necho too' >s; chmod +x s; ./s`, "ran\ntoo"},
		{"times to the nanosecond", `touch -d @1500000000.123456789 t; cp -p t u; stat -c %.9Y u`, "1500000000.123456789"},
		{"modes", `(umask 077; mkdir m; echo >m/f); stat -c %a m m/f; chmod 400 m/f; { echo >m/f; } 2>/dev/null || echo refused`, "700\n600\nrefused"},
		{"errors", `mkdir -p d/e; rmdir d 2>&1 | grep -o 'not empty'; mkdir d 2>&1 | grep -o exists`, "not empty\nexists"},
		{"links", `ln old hard; ln -s old soft; cat hard soft; readlink soft`, "one\none\nold"},
		{"appends from many", `for i in $(seq 20); do echo $i >>log & done; wait; sort -n log | uniq | wc -l`, "20"},
		{"a pipe", `mkfifo p; echo through >p & cat p; rm p`, "through"},
		{"locks", `flock l flock -n l true || echo held`, "held"},
		{"an open file outlasts its name", `echo kept >k; exec 3<k; echo other >k2; mv k2 k; cat - k <&3`, "kept\nother"},
		{"a file with no name", python(`f = os.open("tmp", os.O_RDWR | os.O_CREAT); os.unlink("tmp"); os.write(f, b"abcdef"); os.ftruncate(f, 2); os.ftruncate(f, 3)
print(os.fstat(f).st_size, os.pread(f, 9, 0))`), `3 b'ab\x00'`},
		{"mapped memory", python(`import mmap; f = open("map", "w+b"); f.truncate(4); m = mmap.mmap(f.fileno(), 4); m[:] = b"rope"; m.close(); f.close()`) + "; cat map", "rope"},
		{"a database", python(`import sqlite3; a, b = [sqlite3.connect("db", isolation_level=None) for _ in "ab"]
a.execute("pragma journal_mode=wal"); a.execute("create table t as select 7"); print(b.execute("select * from t").fetchone())`), "(7,)"},
		{"git", `git init -q r && cd r && echo a >a && git add a && git -c user.name=a -c user.email=a@b commit -qm a && git gc -q && git fsck && git status -s; git show HEAD:a`, "a"},
	} {
		t.Run(c[0], func(t *testing.T) { prints(t, box, "cd /w; "+c[1], c[2]) })
	}
	f, _, err := must(view.Files(t.Context())).Open("map")
	testenv.Must(t, err)
	defer f.Close()
	if got := must(io.ReadAll(f)); string(got) != "rope" {
		t.Errorf("the host has %q", got)
	}
	if names := must(os.ReadDir(folder)); len(names) != 2 {
		t.Errorf("the real folder holds %v", names)
	}
}

func testChangesFromOutside(t *testing.T, rt *sandbox.Runtime) {
	ctx, folder, plain := t.Context(), t.TempDir(), t.TempDir()
	put(t, folder+"/d/a", "one")
	put(t, folder+"/d/gone", "")
	put(t, plain+"/single", "first")
	put(t, plain+"/beside", "")
	testenv.Must(t, os.Chmod(plain, 0o755))
	view, spec := staged(t, rt, folder)
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: plain, Target: "/plain"}, sandbox.Mount{Source: plain + "/single", Target: "/one/file"})
	box := sandboxtest.Box(t, rt, spec)
	const look = `cd /w/d; ls; cat a; cat new 2>/dev/null`
	prints(t, box, look, "a\ngone\none")

	t.Run("in place, added and removed", func(t *testing.T) {
		was := must(os.Stat(folder + "/d/a"))
		testenv.Must(t, os.WriteFile(folder+"/d/a", []byte("two"), 0o644))
		testenv.Must(t, os.Chtimes(folder+"/d/a", was.ModTime(), was.ModTime()))
		testenv.Must(t, os.Remove(folder+"/d/gone"))
		put(t, folder+"/d/new", "!")
		testenv.Must(t, view.Refresh(ctx))
		prints(t, box, look, "a\nnew\ntwo!")
	})
	t.Run("a stand-in comes, changes and goes", func(t *testing.T) {
		for _, text := range []string{"masked", "MASKED"} {
			testenv.Must(t, view.Mask(ctx, nil, map[string][]byte{"d/a": []byte(text)}))
			prints(t, box, `cat /w/d/a`, text)
		}
		testenv.Must(t, view.Hide(ctx, "d/new"))
		prints(t, box, look, "a\ntwo")
	})
	t.Run("a running program sees the host's write", func(t *testing.T) {
		p := must(box.Exec(ctx, sandbox.Command{Dir: "/w/d", Argv: []string{"sh", "-c", "cat a; echo; read x; cat a $(pwd -P)/e/f"}}))
		out := bufio.NewReader(p.Stdout)
		must(out.ReadString('\n'))
		testenv.Must(t, view.Put(ctx, "d/a", []byte("three")))
		testenv.Must(t, view.Put(ctx, "d/e/f", []byte("four")))
		testenv.Must(t, p.Stdin.Close())
		if got := must(io.ReadAll(out)); string(got) != "threefour" {
			t.Errorf("it read %q", got)
		}
	})
	t.Run("and in time the person's", func(t *testing.T) {
		put(t, plain+"/flag", "down")
		testenv.Must(t, box.Mount(ctx, spec.Mounts...))
		p := must(box.Exec(ctx, sandbox.Command{Argv: []string{"timeout", "90", "sh", "-c", "cat /plain/flag; until grep -q up /plain/flag; do sleep 0.05; done"}}))
		must(p.Stdout.Read(make([]byte, 4)))
		put(t, plain+"/flag", "up")
		if code := must(p.Wait(ctx)); code != 0 {
			t.Error("it never did")
		}
	})
	t.Run("with no view", func(t *testing.T) {
		prints(t, box, `ls /one /plain | xargs; cat /one/file; touch /plain/x 2>/dev/null && echo wrote`, "/one: file /plain: beside flag single\nfirst")
		put(t, plain+"/download", "fresh")
		testenv.Must(t, box.Mount(ctx, spec.Mounts...))
		prints(t, box, `cat /plain/download`, "fresh")
	})
}

// testRandomChanges does the same to a view and to a copy in /tmp.
func testRandomChanges(t *testing.T, rt *sandbox.Runtime) {
	const dump = `find . -mindepth 1 -type f -printf '%p %m %s ' -exec cat {} \; -printf '\n' -o -printf '%p %y %l\n' | sort`
	for seed := range uint64(*rounds) {
		r, folder := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		for _, name := range []string{"a/a", "a/b/a", "a/b/c", "b/a/b", "b/c", "c"} {
			put(t, folder+"/"+name, name)
		}
		name := func() string {
			return strings.Join(strings.Split(string([]byte{"abc"[r.IntN(3)], "abc"[r.IntN(3)], "abc"[r.IntN(3)]})[:1+r.IntN(3)], ""), "/")
		}
		var script strings.Builder
		for range 30 {
			forms := []string{
				"printf %[3]d > %[1]s", "printf %[3]d >> %[1]s", "mkdir -p %[1]s", "rm -rf %[1]s", "rm -rf %[1]s; mkdir %[1]s", "rmdir %[1]s", "mv -T %[1]s %[2]s",
				"mv -T %[1]s %[2]s", "ln -s x%[3]d %[1]s", "test -f %[1]s && chmod 750 %[1]s", "cp -rT %[1]s %[2]s", "test -f %[1]s && truncate -s 1 %[1]s", "cat %[1]s", "ls %[1]s",
			}
			fmt.Fprintf(&script, "{ "+forms[r.IntN(len(forms))]+"; } 2>/dev/null; echo $?\n", name(), name(), r.IntN(100))
		}
		view, spec := staged(t, rt, folder)
		box := sandboxtest.Box(t, rt, spec)
		want, _ := sandboxtest.Shell(t, box, "cp -r /w /tmp/w; cd /tmp/w\n"+script.String()+dump)
		prints(t, box, "cd /w\n"+script.String()+dump, strings.TrimSpace(want))
		want, _ = sandboxtest.Shell(t, box, "cd /tmp/w; "+dump)
		testenv.Must(t, view.Refresh(t.Context()))
		prints(t, box, "cd /w; "+dump, strings.TrimSpace(want))
		_ = box.Close()
		next := sandboxtest.Box(t, rt, spec) // which has only what the host has
		prints(t, next, "cd /w; "+dump, strings.TrimSpace(want))
		_ = next.Close()
	}
}
