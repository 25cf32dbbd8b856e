//go:build linux

package reach

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/folder/hostpath"
)

func place(t testing.TB) Place {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	dir += "/my work"
	for _, name := range []string{"a.txt", "b.md", "src/main.c", "build/main.o", ".git/HEAD"} {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(dir+"/"+name), 0o755), os.WriteFile(dir+"/"+name, nil, 0o644))
	}
	if err = errors.Join(err, os.Symlink("..", dir+"/src/up")); err != nil {
		t.Fatal(err)
	}
	return Place{Dir: dir, Home: "/home/agent", Writable: []string{dir}}
}

func TestWipes(t *testing.T) {
	p := place(t)
	for want, commands := range map[bool][]string{
		true: {
			`rm -rf "$PWD"`, `rm -rf *`, `rm -fr ./*`, `rm --recursive -- "../my work"`, `/bin/rm -r /`, `rm -rf .git`, `rm -rf "$(pwd)"/*`,
			`cd src && rm -rf ../*`, `cd src; rm -rf up/`, `d=.; rm -rf $d/*`, `rm -rf "./$UNSET"*`, `rm -rf {a.txt,b.md,src,build}`,
			`sudo -n env X=1 timeout 5 rm -rf *`, `bash -c 'rm -rf *'`, `eval "rm -rf *"`, `echo $(rm -rf *)`, `(cd /tmp); rm -rf *`,
			`find . -delete`, `find -type f -exec rm {} +`, `find . -print0 | xargs -0 rm`, `ls | xargs rm -rf`, `mv * /tmp`,
			`for f in *; do rm -r "$f"; done`, `rm -r src build; rm *`, `git rm -rf .`, `export D=..; cd src; r\m -rf "$D"/*`,
		},
		false: {
			`rm -rf build`, `rm *.txt`, `rm *`, `cd build && rm -rf *`, `cd /tmp && mkdir x && cd x && rm -rf *`, `rm -rf ~/*`, `rm -rf src/up`,
			`echo rm -rf /`, `grep 'rm -rf *' a.txt`, `find . -name '*.o' -delete`, `find build -delete`, `rm -rf "$(mktemp -d)"/*`,
			`cd $(mktemp -d) && rm -rf *`, `mkdir old; mv * old`, `git rm -r --cached .`, "cat <<E\nrm -rf *\nE", `rm -rf '*'`, `rm -rf "$UNSET"`,
		},
	} {
		for _, command := range commands {
			if wipes, err := Script(p, command); err != nil || (len(wipes) > 0) != want {
				t.Errorf("%s: got %v and %v", command, wipes, err)
			}
		}
	}
	if len(Argv(p, []string{"rm", "-rf", p.Dir})) != 1 || len(Argv(p, []string{"rm", "-rf", "*"})) != 0 {
		t.Error("argv is not taken literally")
	}
}

func FuzzScript(f *testing.F) {
	p := place(f)
	for _, seed := range []string{
		`rm -rf *`, `if`, `a=b; a=$a$a$a; rm ${a:1:-9} $((1/0)) ${x?}`, `echo {1..99999999}`, `for a in *; do for b in *; do rm $a; done; done`,
		strings.Repeat("(", 5000), `e='eval $e'; eval $e`, `env "" -`, `rm $(<a) <(b) ~root`, `declare -a x=(1 2); x[1]=3`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		wipes, _ := Script(p, command)
		for _, wipe := range wipes {
			if !hostpath.Within(wipe.Path, p.Dir) {
				t.Errorf("%s is not granted", wipe.Path)
			}
		}
	})
}
