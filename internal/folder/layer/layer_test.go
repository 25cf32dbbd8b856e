package layer

import (
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func contents(t *Tree, dir string) map[string]string {
	all := map[string]string{}
	for _, info := range must(t.List(dir)) {
		name := path.Join(dir, info.Name())
		if all[name] = "folder"; info.IsDir() {
			maps.Copy(all, contents(t, name))
			continue
		}
		f, _, _ := t.Open(name)
		all[name] = string(must(io.ReadAll(f)))
		_ = f.Close()
	}
	return all
}

func filled(t *testing.T) string {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	for _, name := range []string{"a/a", "a/b/a", "a/b/c", "b/a/b", "b/c", "c"} {
		_ = os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o755)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(name), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestALayerActsAsACopyWould(t *testing.T) {
	real := filled(t)
	untouched := contents(Plain(real), ".")
	for seed := range uint64(16) {
		r, copied := rand.New(rand.NewPCG(seed, 0)), filled(t)
		tree := Over(real, filepath.Join(t.TempDir(), "layer"))
		name := func() (name string) {
			for range 1 + r.IntN(3) {
				name = path.Join(name, string("abc"[r.IntN(3)]))
			}
			return name
		}
		for step := range 40 {
			a, b, text := name(), name(), []byte(strconv.Itoa(step))
			at := func(name string) string { return filepath.Join(copied, name) }
			write := func(f *os.File, err error) error {
				if err != nil {
					return err
				}
				_, err = f.Write(text)
				return errors.Join(err, f.Close())
			}
			var got, want error
			op := r.IntN(7)
			switch op {
			case 0, 1:
				flag := []int{os.O_CREATE, os.O_TRUNC, os.O_CREATE | os.O_EXCL}[r.IntN(3)]
				got, want = write(tree.OpenFile(a, flag)), write(os.OpenFile(at(a), os.O_RDWR|flag, 0o644))
			case 2:
				got, want = tree.Mkdir(a), os.Mkdir(at(a), 0o755)
			case 3, 4:
				got, want = tree.Remove(a), os.Remove(at(a))
			case 5:
				if _, err := os.Lstat(at(b)); err != nil { // systems differ on what may be replaced
					got, want = tree.Rename(a, b), os.Rename(at(a), at(b))
				}
			case 6:
				got, want = tree.Put(a, text), errors.Join(os.MkdirAll(at(path.Dir(a)), 0o755), os.WriteFile(at(a), text, 0o644))
			}
			if shown, copy := contents(tree, "."), contents(Plain(copied), "."); (got == nil) != (want == nil) || !maps.Equal(shown, copy) {
				t.Fatalf("seed %d, step %d: operation %d on %s and %s gave %v and\n%v, not %v and\n%v", seed, step, op, a, b, got, shown, want, copy)
			}
		}
	}
	if now := contents(Plain(real), "."); !maps.Equal(now, untouched) {
		t.Errorf("the real folder holds %v", now)
	}
}

func TestWhatIsHiddenStaysBehind(t *testing.T) {
	tree := Over(filled(t), filepath.Join(t.TempDir(), "layer"))
	tree.Mask([]string{"a/b", "b", "c"}, map[string][]byte{"a/a": []byte("masked")})
	if err := errors.Join(tree.Rename("a", "moved"), tree.Mkdir("a"), tree.Mkdir("b"), tree.Put("c", []byte("own"))); err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"a": "folder", "b": "folder", "c": "own", "moved": "folder", "moved/a": "masked"}
	if got := contents(tree, "."); !maps.Equal(got, want) {
		t.Errorf("the tree holds %v", got)
	}
	for _, name := range []string{"a/b/a", "A/B/a", "b/c", "../a", "/c", "moved/../b/c"} {
		if _, _, err := tree.Open(name); err == nil {
			t.Errorf("%s can be read", name)
		}
	}
}
