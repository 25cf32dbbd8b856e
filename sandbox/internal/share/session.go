package share

import (
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/pkg/sftp"
)

// What one session may cost the host.
const (
	maxOpen = 4096
	maxPath = 4096
	maxKept = 64 << 20 // bytes of files that are being rewritten
)

// A batch of names is a round trip. ListAt keeps it within a packet.
func init() { sftp.MaxFilelist = 1000 }

// session answers one engine's requests for one part.
type session struct {
	part
	files, notices net.Conn
	open, kept     atomic.Int64

	telling sync.Mutex // one refresh at a time
	// acting is held for writing from a change until it is noted, so that the
	// engine's own work is not taken for news.
	acting sync.RWMutex

	mu     sync.Mutex // guards the rest
	root   *shown
	unsent notice
}

// name returns the tree's name for a path, which the server has made clean and absolute.
func (s *session) name(p string, write bool) (string, error) {
	switch {
	case len(p) > maxPath:
		return "", syscall.ENAMETOOLONG
	case !path.IsAbs(p) || path.Clean(p) != p:
		return "", syscall.EINVAL
	case write && !s.writable:
		return "", syscall.EROFS
	case s.only != "" && p != "/"+s.only && (write || p != "/"):
		return "", syscall.ENOENT
	}
	return path.Join(s.top, p), nil
}

// list returns what the engine may see in a folder.
func (s *session) list(p string) ([]fs.FileInfo, error) {
	name, err := s.name(p, false)
	if err != nil {
		return nil, err
	}
	if s.only != "" {
		info, err := s.source.Lstat(path.Join(name, s.only))
		if err != nil || !info.Mode().IsRegular() {
			return nil, nil //nolint:nilerr // the folder is there, and empty
		}
		return []fs.FileInfo{info}, nil
	}
	infos, err := s.source.List(name)
	return slices.DeleteFunc(infos, func(info fs.FileInfo) bool { return info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }), err
}

func (s *session) lstat(p string) (fs.FileInfo, error) {
	name, err := s.name(p, false)
	if err != nil {
		return nil, err
	}
	return s.source.Lstat(name)
}

// take counts something that the engine holds open, until release.
func (s *session) take() (release func(), err error) {
	if s.open.Add(1) > maxOpen {
		s.open.Add(-1)
		return nil, syscall.EMFILE
	}
	return sync.OnceFunc(func() { s.open.Add(-1) }), nil
}

func (s *session) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	if r.Method != "List" {
		info, err := s.lstat(r.Filepath)
		return listing{[]fs.FileInfo{info}, func() {}}, named(err)
	}
	release, err := s.take()
	if err != nil {
		return nil, named(err)
	}
	infos, err := s.look(r.Filepath, true)
	if err != nil {
		release()
	}
	return listing{infos, release}, named(err)
}

func (s *session) Readlink(p string) (target string, err error) {
	name, err := s.name(p, false)
	if err == nil {
		target, err = s.source.Readlink(name)
	}
	return target, named(err)
}

type listing struct {
	infos   []fs.FileInfo
	release func()
}

func (l listing) ListAt(into []fs.FileInfo, offset int64) (n int, err error) {
	rest := l.infos[min(offset, int64(len(l.infos))):]
	for size := 0; n < min(len(into), len(rest)) && size < packet; n++ {
		into[n] = described{rest[n]}
		size += 2*len(rest[n].Name()) + 160
	}
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (l listing) Close() error {
	l.release()
	return nil
}

// described is what the engine is told of a file. It leaves out the owner.
type described struct{ fs.FileInfo }

func (described) Sys() any { return nil }

func (d described) Extended() []sftp.StatExtended { return extendedTime(d.ModTime()) }

func (d described) Mode() fs.FileMode {
	mode := d.FileInfo.Mode() & (fs.ModeType | fs.ModePerm)
	if runtime.GOOS == "windows" { // where nothing says whether a file may be run
		mode = mode&^0o022 | 0o111
	}
	return mode
}

func (s *session) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	name, err := s.name(r.Filepath, false)
	if err != nil {
		return nil, named(err)
	}
	release, err := s.take()
	if err != nil {
		return nil, named(err)
	}
	f, _, err := s.source.Open(name)
	if err != nil {
		release()
		return nil, named(err)
	}
	return reader{f, func() error { release(); return f.Close() }}, nil
}

type reader struct {
	from  io.ReaderAt
	close func() error
}

func (r reader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.from.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, named(err)
}

func (r reader) Close() error { return named(r.close()) }

func (s *session) Filewrite(r *sftp.Request) (io.WriterAt, error) { return s.OpenFile(r) }

func (s *session) OpenFile(r *sftp.Request) (sftp.WriterAtReaderAt, error) {
	flags, flag := r.Pflags(), 0
	for bit, set := range map[int]bool{os.O_CREATE: flags.Creat, os.O_EXCL: flags.Excl, os.O_TRUNC: flags.Trunc} {
		if set {
			flag |= bit
		}
	}
	release, err := s.take()
	if err != nil {
		return nil, named(err)
	}
	w := &writer{session: s}
	noted, err := s.change(r.Filepath, func(name string) (err error) {
		if w.name = name; flags.Trunc {
			w.keep()
		}
		w.file, err = s.source.OpenFile(name, flag)
		return err
	})
	if err != nil {
		w.drop()
		release()
		return nil, named(err)
	}
	closed := s.writing(noted)
	w.reader = reader{w.file, func() error {
		defer release()
		w.drop()
		info, _ := w.file.Stat()
		closed(info)
		return w.file.Close()
	}}
	return w, nil
}

// writer is a file that the engine has open for writing.
type writer struct {
	reader
	session *session
	name    string
	file    *os.File
	before  atomic.Pointer[[]byte] // what it held, from being emptied until it is written
}

func (w *writer) keep() {
	f, info, err := w.session.source.Open(w.name)
	if err != nil {
		return
	}
	defer f.Close()
	if size := info.Size(); size > 0 && w.session.kept.Load()+size <= maxKept {
		content := make([]byte, size)
		if _, err := io.ReadFull(f, content); err == nil {
			w.session.kept.Add(size)
			w.before.Store(&content)
		}
	}
}

func (w *writer) drop() {
	if content := w.before.Swap(nil); content != nil {
		w.session.kept.Add(-int64(len(*content)))
	}
}

func (w *writer) WriteAt(p []byte, offset int64) (int, error) {
	w.drop()
	n, err := w.file.WriteAt(p, offset)
	return n, named(err)
}

// TransferError is called if the session ends with the file open. A file that
// was emptied to be rewritten, and whose new content never came, gets its old back.
func (w *writer) TransferError(error) {
	if content := w.before.Load(); content != nil {
		if info, err := w.file.Stat(); err == nil && info.Size() == 0 {
			_, _ = w.file.WriteAt(*content, 0)
		}
	}
}

func (s *session) Filecmd(r *sftp.Request) (err error) {
	tree := s.source.Tree
	if r.Method != "Setstat" && (s.only != "" || r.Filepath == "/" && r.Method != "Symlink" || r.Target == "/") {
		return named(syscall.EBUSY) // the part itself stays where it is
	}
	switch r.Method {
	case "Setstat":
		_, err = s.change(r.Filepath, func(name string) error { return s.setstat(name, r) })
	case "Mkdir":
		_, err = s.change(r.Filepath, tree.Mkdir)
	case "Remove", "Rmdir":
		_, err = s.change(r.Filepath, tree.Remove)
	case "Symlink":
		if len(r.Filepath) > maxPath || strings.ContainsRune(r.Filepath, 0) {
			return named(syscall.EINVAL)
		}
		_, err = s.change(r.Target, func(name string) error { return tree.Symlink(r.Filepath, name) })
	case "Link":
		err = s.changeBoth(r.Filepath, r.Target, false, tree.Link)
	case "Rename":
		err = s.changeBoth(r.Filepath, r.Target, true, tree.Rename)
	default:
		return sftp.ErrSSHFxOpUnsupported
	}
	return named(err)
}

func (s *session) setstat(name string, r *sftp.Request) error {
	flags, stat := r.AttrFlags(), r.Attributes()
	if stat == nil {
		return syscall.EINVAL
	}
	var errs []error
	if flags.Size {
		f, err := s.source.OpenFile(name, 0)
		if err != nil {
			return err
		}
		errs = append(errs, f.Truncate(int64(stat.Size)), f.Close())
	}
	if flags.Permissions {
		errs = append(errs, s.source.Chmod(name, stat.FileMode()))
	}
	if modified, ok := timeIn(stat); ok {
		errs = append(errs, s.source.Chtimes(name, modified))
	}
	return errors.Join(errs...)
}
