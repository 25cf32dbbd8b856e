package layer

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/belay-host/belay/internal/folder/nolink"
)

// What follows decides how much of the real folder is in a tree.

func (t *Tree) realPath(name string) string { return filepath.Join(t.real, filepath.FromSlash(name)) }

func (t *Tree) enterReal(name string) (*os.Root, error) {
	dir, err := nolink.Real(t.realPath(name))
	if err != nil {
		return nil, err
	}
	for ; name != "."; name = path.Dir(name) {
		if t.hidden[name] || !t.spelledSo(name) {
			_ = dir.Close()
			return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.ENOENT}
		}
	}
	return dir, nil
}

// realInfo describes what the real folder shows at the entry, or returns nil.
func (e *entry) realInfo() fs.FileInfo {
	if e.real == nil {
		return nil
	}
	info, err := e.real.Lstat(e.base)
	if err != nil || e.base != "." && !e.tree.spelledSo(e.path) {
		return nil
	}
	return e.tree.show(e.path, info)
}

// show applies the masks, and leaves out sockets, pipes and devices.
func (t *Tree) show(name string, info fs.FileInfo) fs.FileInfo {
	if t.hidden[name] || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return nil
	}
	if content, ok := t.standIns[name]; ok && info.Mode().IsRegular() {
		return standIn{info, content}
	}
	return info
}

// listReal describes, by name, what the real side of a folder shows.
func (f *folder) listReal() (map[string]fs.FileInfo, error) {
	if f.real == nil {
		return map[string]fs.FileInfo{}, nil
	}
	if err := f.tree.mayList(f.real); err != nil {
		return nil, err
	}
	infos, err := describeAll(f.real)
	shown := make(map[string]fs.FileInfo, len(infos))
	for _, info := range infos {
		name := info.Name()
		if f.name != "." {
			name = f.name + "/" + name
		}
		if info = f.tree.show(name, info); info != nil {
			shown[info.Name()] = info
		}
	}
	return shown, err
}

// spelledSo reports whether the real folder has a name, letter for letter. Some
// file systems also find .env as .ENV or ENV~1, which would pass the masks.
func (t *Tree) spelledSo(name string) bool {
	above, base := path.Dir(name), path.Base(name)
	if known, ok := t.spellings.Load(above); ok && known.(map[string]bool)[base] {
		return true
	}
	dir, err := nolink.Real(t.realPath(above))
	if err != nil {
		return false
	}
	defer dir.Close()
	if t.mayList(dir) != nil {
		return false
	}
	names, _ := nolink.Names(dir) // one that is not listed is not shown
	known := make(map[string]bool, len(names))
	for _, name := range names {
		known[name] = true
	}
	t.spellings.Store(above, known)
	return known[base]
}

// clashes reports whether the real folder has the entry's name in another spelling.
func (e *entry) clashes() bool {
	if e.real == nil {
		return false
	}
	_, err := e.real.Lstat(e.base)
	return err == nil && !e.tree.spelledSo(e.path)
}

func (t *Tree) mayList(dir *os.Root) error {
	if os.Geteuid() != 0 {
		return nil
	}
	info, err := dir.Lstat(".")
	if err == nil && !t.permits(info, 0o5) {
		return syscall.EACCES
	}
	return err
}

// permits reports whether the owner of the real folder has rights, such as 0o4 to
// read, to something in it. The system checks that for anyone but root.
func (t *Tree) permits(info fs.FileInfo, rights fs.FileMode) bool {
	if all := rights * 0o111; os.Geteuid() != 0 || info.Mode()&all == all {
		return true
	}
	top, err := os.Stat(t.real)
	if err != nil {
		return false
	}
	_, _, user, group := nolink.Inode(top)
	switch uid, gid := ownerOf(info); {
	case uid == user:
		rights <<= 6
	case gid == group:
		rights <<= 3
	}
	return info.Mode()&rights == rights
}

func ownerOf(info fs.FileInfo) (uid, gid int) {
	if s, ok := info.(standIn); ok {
		info = s.FileInfo
	}
	_, _, uid, gid = nolink.Inode(info)
	return uid, gid
}
