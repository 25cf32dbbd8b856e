package share

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/pkg/sftp"

	"github.com/belay-host/belay/internal/folder/layer"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// source serves a folder that has a secret in it, a link to that, and a link out.
func source(t *testing.T) (s *Source, top string) {
	top = must(filepath.EvalSymlinks(t.TempDir()))
	for name, text := range map[string]string{"outside": "marmot", "real/.env": "marmot", "real/.ssh/key": "marmot", "real/a": "plain", "real/sub/b": "plain"} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o755)
		if err := os.WriteFile(filepath.Join(top, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for name, target := range map[string]string{"real/secret": ".env", "real/keys": ".ssh", "real/out": top, "real/sub/up": ".."} {
		if err := os.Symlink(target, filepath.Join(top, name)); err != nil {
			t.Fatal(err)
		}
	}
	s = NewSource(layer.Over(filepath.Join(top, "real"), filepath.Join(top, "layer")))
	s.Mask([]string{".env", ".ssh"}, nil)
	return s, top
}

// engine asks for files as no kernel would.
func engine(t *testing.T, s *Source, name string, writable bool) (*sftp.Client, io.Closer) {
	folder, _, err := s.Part(name, writable)
	if err != nil {
		t.Fatal(err)
	}
	files, _, _ := folder.Open()
	t.Cleanup(func() { _ = files.Close() })
	return must(sftp.NewClientPipe(files, files)), files
}

func read(c *sftp.Client, path string) string {
	f, err := c.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := io.ReadAll(f)
	return string(text)
}

func TestAnEngineGetsOnlyWhatWasMounted(t *testing.T) {
	s, top := source(t)
	whole, _ := engine(t, s, ".", true)
	_, _ = whole.Symlink(top, "/mine"), whole.Symlink("../real", "/back")
	for _, c := range []struct {
		part, shown string
		refused     []string
	}{
		{".", "/a", []string{"/.env", "/.ENV", "/.ssh/key", "/sub/../.env", "../outside", top + "/outside", "/secret", "/keys/key", "/out/outside", "/mine/outside", "/back/.env"}},
		{"sub", "/b", []string{"../a", "/../a", "/up/a"}},
		{"a", "/a", []string{"/sub/b", "/.env"}},
	} {
		client, _ := engine(t, s, c.part, true)
		if read(client, c.shown) != "plain" {
			t.Errorf("%s does not show %s", c.part, c.shown)
		}
		for _, path := range c.refused {
			for way, try := range map[string]func() string{
				"read":   func() string { return read(client, path) },
				"linked": func() string { _ = client.Link(path, "/got"); return read(client, "/got") },
				"moved":  func() string { _ = client.PosixRename(path, "/got"); return read(client, "/got") },
				"opened to write": func() string {
					if _, err := client.OpenFile(path, os.O_RDWR); err == nil {
						return "a handle"
					}
					return ""
				},
			} {
				if got := try(); got != "" {
					t.Errorf("in %s, %s %s gives %q", c.part, path, way, got)
				}
			}
			_, _ = client.Chmod(path, 0), client.Truncate(path, 0)
		}
	}
	for _, name := range []string{"outside", "real/.env", "real/.ssh/key"} {
		if info := must(os.Stat(filepath.Join(top, name))); info.Size() != 6 || info.Mode()&0o400 == 0 {
			t.Errorf("%s is now %v", name, info)
		}
	}
	one, _ := engine(t, s, "a", false)
	if names := must(one.ReadDir("/")); len(names) != 1 {
		t.Errorf("a single file comes with %v", names)
	}
}

func TestAnEngineWritesOnlyWhereItMay(t *testing.T) {
	s, top := source(t)
	c, _ := engine(t, s, ".", false)
	_, created := c.Create("/new")
	for i, err := range []error{
		created, c.Mkdir("/d"), c.Remove("/a"), c.PosixRename("/a", "/z"), c.Link("/a", "/z"), c.Symlink("a", "/z"), c.Chmod("/a", 0o777), c.Truncate("/a", 0),
	} {
		if err == nil {
			t.Errorf("change %d worked in a read-only mount", i)
		}
	}
	if _, err := os.Stat(filepath.Join(top, "layer")); err == nil {
		t.Error("something was staged")
	}
	c, _ = engine(t, s, "sub", true)
	if c.PosixRename("/", "/x") == nil || c.RemoveDirectory("/") == nil {
		t.Error("a mount's own folder was moved or removed")
	}
	if err := c.Chmod("/b", os.ModeSetuid|0o755); err != nil || must(s.Lstat("sub/b")).Mode()&os.ModeSetuid != 0 {
		t.Errorf("set-user-id gave %v, %v", must(s.Lstat("sub/b")).Mode(), err)
	}
}

func TestOpenFilesAreLimited(t *testing.T) {
	s, _ := source(t)
	s.Mask(nil, map[string][]byte{"a": []byte("takes no descriptor")})
	c, _ := engine(t, s, ".", false)
	var last *sftp.File
	for range maxOpen {
		last = must(c.Open("/a"))
	}
	if _, err := c.Open("/a"); err == nil {
		t.Error("there is no limit")
	}
	if _ = last.Close(); read(c, "/a") == "" {
		t.Error("closing one made no room")
	}
}

func TestAFileThatWasOnlyEmptiedComesBack(t *testing.T) {
	s, _ := source(t)
	c, link := engine(t, s, ".", true)
	must(c.Create("/a"))
	_ = must(c.Create("/sub/b")).Close()
	_ = link.Close()
	if c, _ = engine(t, s, ".", false); read(c, "/a") != "plain" || read(c, "/sub/b") != "" {
		t.Errorf("the open file has %q, and the closed one %q", read(c, "/a"), read(c, "/sub/b"))
	}
}
