package stage

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/folder/layer"
	"github.com/belay-host/belay/internal/folder/nolink"
)

// Type is what is at a path.
type Type string

// The types. Absent is the zero value.
const (
	Absent Type = ""
	File   Type = "file"
	Folder Type = "folder"
	Link   Type = "link"
	Other  Type = "other" // a socket, pipe or device, which is never staged
)

// Entry is the state of one path.
type Entry struct {
	Type     Type
	Mode     fs.FileMode // permission bits only: set-user-id never leaves a sandbox
	Sum      string      // SHA-256 of a file, once computed
	Target   string      // of a link
	UID, GID int
	Links    int // how many names a file has
	Stamp    stamp
}

// stamp changes whenever a file does.
type stamp struct {
	Inode                   uint64
	Size, Modified, Changed int64
}

// Size returns the length of a file, and 0 for anything else.
func (e Entry) Size() int64 {
	if e.Type != File {
		return 0
	}
	return e.Stamp.Size
}

// same compares contents. Files are the same only if both sums are known.
func (e Entry) same(other Entry) bool {
	if e.Type == File {
		return other.Type == File && e.Mode == other.Mode && e.Sum != "" && e.Sum == other.Sum
	}
	return e.Type == other.Type && e.Target == other.Target
}

func describe(dir *os.Root, name string) (Entry, error) {
	if dir == nil {
		return Entry{}, nil
	}
	info, err := dir.Lstat(name)
	if missing(err) {
		return Entry{}, nil
	} else if err != nil || layer.IsWhiteout(dir, info) {
		return Entry{}, err
	}
	e := Entry{Type: Other, Mode: info.Mode().Perm(), Stamp: stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}}
	e.Stamp.Inode, e.Stamp.Changed, e.UID, e.GID = nolink.Inode(info)
	switch info.Mode().Type() {
	case 0:
		e.Type, e.Links = File, nolink.Links(info)
	case fs.ModeDir:
		e.Type = Folder
	case fs.ModeSymlink:
		e.Type = Link
		e.Target, _ = dir.Readlink(name) // fails only if it has just changed
	}
	return e, nil
}

// missing reports whether err means that nothing is at a path, because it is not
// there or because something above it is not a folder.
func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

// inspect describes a path below a trusted folder, with its checksum if asked.
func (s *Stage) inspect(top, rel string, withSum bool) (Entry, error) {
	var c cursor
	defer c.close()
	return s.look(&c, top, rel, withSum)
}

// look is inspect for one of many paths.
func (s *Stage) look(c *cursor, top, rel string, withSum bool) (Entry, error) {
	dir, name, err := c.at(top, rel)
	if missing(err) {
		return Entry{}, nil
	} else if err != nil {
		return Entry{}, err
	}
	e, err := describe(dir, name)
	if err == nil && withSum {
		err = s.sum(dir, name, &e)
	}
	return e, err
}

// cursor keeps a folder open while the paths that are asked for are in it.
type cursor struct {
	top, rel string
	dir      *os.Root
	err      error
}

// at returns the folder that holds rel, as [parent] does, and rel's name in it.
func (c *cursor) at(top, rel string) (dir *os.Root, name string, err error) {
	if above := filepath.Dir(rel); top != c.top || above != c.rel {
		c.close()
		c.top, c.rel = top, above
		c.dir, c.err = parent(top, rel)
	}
	return c.dir, filepath.Base(rel), c.err
}

func (c *cursor) open(top, rel string) (io.ReadCloser, error) {
	dir, name, err := c.at(top, rel)
	if err != nil {
		return nil, err
	}
	f, _, err := nolink.File(dir, name)
	return f, err
}

func (c *cursor) close() {
	if c.dir != nil {
		_ = c.dir.Close()
	}
}

func (s *Stage) inspectReal(path string, withSum bool) (Entry, error) {
	top, rel := hostpath.Split(path)
	return s.inspect(top, rel, withSum)
}

// parent opens the folder that holds rel, following no link below top.
func parent(top, rel string) (*os.Root, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return nolink.Dir(root, filepath.Dir(rel))
}

func openFile(top, rel string) (*os.File, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, _, err := nolink.File(root, rel)
	return f, err
}

// sum fills in a file's checksum, reading it only if it has changed since last time.
func (s *Stage) sum(dir *os.Root, name string, e *Entry) error {
	if e.Type != File || s.recall(e) {
		return nil
	}
	f, _, err := nolink.File(dir, name)
	if err != nil {
		return err
	}
	defer f.Close()
	settled := now()-e.Stamp.Changed > 50e6 // or a second write could get the same stamp
	if e.Sum, err = copySum(io.Discard, f); err == nil && settled {
		s.sums.Store(e.Stamp, e.Sum)
	}
	return err
}

// recall fills in a file's checksum if that is known.
func (s *Stage) recall(e *Entry) bool {
	known, ok := s.sums.Load(e.Stamp)
	if ok {
		e.Sum, _ = known.(string)
	}
	return ok
}

func copySum(to io.Writer, from io.Reader) (string, error) {
	hash := sha256.New()
	_, err := pour(io.MultiWriter(to, hash), from)
	return hex.EncodeToString(hash.Sum(nil)), err
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// pour is [io.Copy] without a new buffer for each of thousands of small files.
func pour(to io.Writer, from io.Reader) (int64, error) {
	buffer, _ := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, buffer[:])
}
