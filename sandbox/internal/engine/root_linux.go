package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

// hostPaths returns what a sandbox sees of the host, read-only: its programs,
// and the settings without which they do not start. None of it is personal.
func hostPaths() []string {
	paths := []string{"/usr"}
	for _, pattern := range []string{
		"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime",
		"/etc/os-release", "/etc/mime.types", "/etc/protocols", "/etc/services", "/etc/ssl/openssl.cnf",
		"/etc/fonts", "/var/cache/fontconfig", "/etc/xdg", "/etc/X11/app-defaults", "/etc/gtk-[34].0",
		"/etc/libreoffice", "/var/lib/libreoffice", "/var/spool/libreoffice", "/etc/papersize",
		"/etc/python3*", "/etc/perl", "/etc/java-*", "/etc/ImageMagick-*",
	} {
		found, _ := filepath.Glob(pattern)
		for _, path := range found {
			if _, err := os.Stat(path); err == nil && usrLink(path) == "" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// usrLink returns the target of a link such as /bin, on a system with merged /usr.
func usrLink(path string) string {
	if target, _ := os.Readlink(path); filepath.Dir(path) == "/" && strings.HasPrefix(strings.TrimPrefix(target, "/"), "usr/") {
		return target
	}
	return ""
}

// writeRoot fills the folder that stands in for an image.
func writeRoot(root string, extra map[string][]byte) error {
	id := make([]byte, 16)
	_, _ = rand.Read(id)
	files := map[string][]byte{
		"/etc/passwd":        []byte("agent:x:1000:1000:Agent:" + wire.Home + ":/bin/bash\nnobody:x:65534:65534::/:/bin/false\n"),
		"/etc/group":         []byte("agent:x:1000:\nnogroup:x:65534:\n"),
		"/etc/hosts":         []byte("127.0.0.1 localhost belay\n::1 localhost\n"),
		"/etc/nsswitch.conf": []byte("passwd: files\ngroup: files\nhosts: files\n"),
		"/etc/machine-id":    fmt.Appendf(nil, "%x\n", id),
		wire.GuestPath:       nil,
		wire.ControlPath:     nil,
	}
	maps.Copy(files, extra)
	for path, content := range files {
		if err := writeFile(filepath.Join(root, path), content); err != nil {
			return err
		}
	}
	for _, path := range []string{"/bin", "/sbin", "/lib", "/lib32", "/lib64"} {
		// Relative, so that nothing written through the link can reach the host.
		if target := strings.TrimPrefix(usrLink(path), "/"); target != "" {
			if err := os.Symlink(target, root+path); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeFile and mkdirAll set modes whatever the host's umask: the sandbox's user
// may be another.
func writeFile(path string, content []byte) error {
	if err := mkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(path, content, 0o644), os.Chmod(path, 0o644))
}

func mkdirAll(path string) error {
	err := os.Mkdir(path, 0o755)
	if errors.Is(err, fs.ErrNotExist) {
		if err = mkdirAll(filepath.Dir(path)); err == nil {
			err = os.Mkdir(path, 0o755)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(path, 0o755)
}

// AddHost adds a line to the container's /etc/hosts.
func (t *task) AddHost(line string) error {
	f, err := os.OpenFile(t.engine.Path(t.dir+"/root/etc/hosts"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line)
	return errors.Join(err, f.Close())
}
