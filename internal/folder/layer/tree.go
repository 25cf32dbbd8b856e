// Package layer shows a real folder under a layer of changes, as an overlay file
// system does, but with plain files and on any system.
//
// The layer holds new and changed files whole, and a whiteout for each deleted
// name. Nothing done to a [Tree] changes the real folder. No link is followed, in
// either of them. Names are relative and have slashes.
//
// A tree keeps no content in memory, so either folder may be changed from outside.
package layer

import (
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/folder/nolink"
)

// Tree is the files of a folder. It is safe for concurrent use.
type Tree struct {
	real, layer string

	mu       sync.RWMutex // held for writing by each change; guards the masks
	hidden   map[string]bool
	standIns map[string][]byte

	spellings sync.Map // by real folder, the set of its names
}

// Over returns the tree of the folder real, whose changes go to the folder layer.
// layer+".work" is used as scratch space. With no layer, the tree is read-only.
func Over(real, layer string) *Tree { return &Tree{real: real, layer: layer} }

// Plain returns the tree of a folder as it is, which changes do reach.
func Plain(folder string) *Tree { return &Tree{layer: folder} }

// Mask sets which of the real names are not in the tree, and which real files
// show other content than they have.
func (t *Tree) Mask(hidden []string, standIns map[string][]byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hidden, t.standIns = map[string]bool{}, map[string][]byte{}
	for _, name := range hidden {
		t.hidden[filepath.ToSlash(name)] = true
	}
	for name, content := range standIns {
		t.standIns[filepath.ToSlash(name)] = content
	}
}

// File is an open file, or its stand-in.
type File interface {
	io.ReadCloser
	io.ReaderAt
}

// Lstat describes a name.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	e, err := t.find(name)
	if err != nil {
		return nil, err
	}
	defer e.close()
	return e.info, e.exists()
}

// Readlink returns the target of a link.
func (t *Tree) Readlink(name string) (string, error) {
	if t.real == "" {
		return below(t.layer, name, nolink.Readlink) // the folders on the way need not be readable
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	e, err := t.find(name)
	if err != nil {
		return "", err
	}
	defer e.close()
	if err := e.exists(); err != nil {
		return "", err
	}
	return nolink.Readlink(e.side(), e.base)
}

// Open opens a regular file for reading.
func (t *Tree) Open(name string) (File, fs.FileInfo, error) {
	if t.real == "" {
		var info fs.FileInfo
		f, err := below(t.layer, name, func(root *os.Root, name string) (f File, err error) {
			if f, info, err = nolink.File(root, name); err != nil {
				return nil, err
			}
			return f, nil
		})
		return f, info, err
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	e, err := t.find(name)
	if err != nil {
		return nil, nil, err
	}
	defer e.close()
	return e.open()
}

// List describes what is in a folder, in order of name.
func (t *Tree) List(name string) ([]fs.FileInfo, error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.list(name)
}

func (t *Tree) list(name string) ([]fs.FileInfo, error) {
	f, err := t.enter(name)
	if err != nil {
		return nil, err
	}
	defer f.close()
	merged, err := f.listReal()
	if err != nil {
		return nil, err
	}
	changes, err := describeAll(f.layer)
	for _, info := range changes {
		if merged[info.Name()] = info; f.isWhiteout(info) {
			delete(merged, info.Name())
		}
	}
	return slices.SortedFunc(maps.Values(merged), func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) }), err
}

// folder is one folder of a tree, open on each side that has it.
type folder struct {
	tree        *Tree
	name        string
	real, layer *os.Root
}

func (t *Tree) enter(name string) (f *folder, err error) {
	if err := check(name); err != nil {
		return nil, err
	}
	f = &folder{tree: t, name: name}
	if t.layer != "" {
		// Any other failure means that a whiteout, a file or a link covers the real folder.
		if f.layer, err = below(t.layer, name, nolink.Dir); t.real == "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return f, err
		}
	}
	if f.real, err = t.enterReal(name); f.layer != nil {
		return f, nil
	}
	return f, err
}

func (f *folder) close() {
	for _, root := range []*os.Root{f.real, f.layer} {
		if root != nil {
			_ = root.Close()
		}
	}
}

func (f *folder) isWhiteout(info fs.FileInfo) bool {
	return f.tree.real != "" && IsWhiteout(f.layer, info)
}

// entry is a name in a folder, at which there may be nothing.
type entry struct {
	*folder
	path, base string
	info       fs.FileInfo // nil if there is nothing
	staged     bool        // the layer has the name, if only as a whiteout
}

func (t *Tree) find(name string) (*entry, error) {
	if err := check(name); err != nil {
		return nil, err
	}
	f, err := t.enter(path.Dir(name))
	if err != nil {
		return nil, err
	}
	e := &entry{folder: f, path: name, base: path.Base(name)}
	if err = fs.ErrNotExist; f.layer != nil {
		e.info, err = f.layer.Lstat(e.base)
	}
	switch e.staged = err == nil; {
	case errors.Is(err, fs.ErrNotExist):
		e.info = e.realInfo()
	case err != nil:
		f.close()
		return nil, err
	case f.isWhiteout(e.info):
		e.info = nil
	}
	return e, nil
}

func (e *entry) exists() error {
	if e.info == nil {
		return &fs.PathError{Op: "open", Path: e.path, Err: syscall.ENOENT}
	}
	return nil
}

// side returns the folder that holds the entry.
func (e *entry) side() *os.Root {
	if e.staged {
		return e.layer
	}
	return e.real
}

func (e *entry) open() (File, fs.FileInfo, error) {
	if err := e.exists(); err != nil {
		return nil, nil, err
	}
	if !e.staged && !e.tree.permits(e.info, 0o4) {
		return nil, nil, syscall.EACCES
	}
	if s, ok := e.info.(standIn); ok {
		return inMemory{bytes.NewReader(s.content)}, s, nil
	}
	f, info, err := nolink.File(e.side(), e.base)
	if err != nil {
		return nil, nil, err
	}
	return f, info, nil
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// standIn describes a real file that shows other content.
type standIn struct {
	fs.FileInfo
	content []byte
}

func (s standIn) Size() int64 { return int64(len(s.content)) }

// Stamp is a value that changes whenever a file does, or what it shows.
type Stamp struct {
	Mode                    fs.FileMode
	Inode                   uint64
	Size, Modified, Changed int64
	standIn                 uint64
}

var seed = maphash.MakeSeed()

// StampOf returns the stamp of what a tree described.
func StampOf(info fs.FileInfo) Stamp {
	stamp := Stamp{Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime().UnixNano()}
	if s, ok := info.(standIn); ok {
		stamp.standIn, info = maphash.Bytes(seed, s.content), s.FileInfo
	}
	stamp.Inode, stamp.Changed, _, _ = nolink.Inode(info)
	return stamp
}

// check refuses a name that leaves the tree, or that this system would read as another.
func check(name string) error {
	if !filepath.IsLocal(name) || path.Clean(name) != name || filepath.ToSlash(name) != name || strings.ContainsRune(name, 0) || hostpath.Fault(name) != "" {
		return &fs.PathError{Op: "open", Path: name, Err: syscall.EINVAL}
	}
	return nil
}

// below calls open for a name below a folder that is trusted.
func below[T any](top, name string, open func(*os.Root, string) (T, error)) (none T, err error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return none, err
	}
	defer root.Close()
	return open(root, filepath.FromSlash(name))
}

func describeAll(dir *os.Root) (infos []fs.FileInfo, err error) {
	if dir == nil {
		return nil, nil
	}
	entries, err := nolink.List(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // or it has just gone
			infos = append(infos, info)
		}
	}
	return infos, err
}
