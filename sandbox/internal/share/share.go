// Package share shows a host's folder on an engine that cannot see the host's disk.
//
// The host serves it by SFTP, and the engine mounts that with FUSE. The host
// believes nothing that the engine asks: hidden paths, links and the right to
// write are all settled on its side, and each write lands on its disk.
//
// The engine keeps all that it has read, names and attributes too, until it is
// told otherwise. So the host notes what it has shown, compares that with the
// disk before each command and now and then during one, and sends a notice of
// what differs over a second connection.
package share

import (
	"errors"
	"io/fs"
	"net"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/pkg/sftp"
)

// Folder is something that a host serves. Its values can be compared.
type Folder interface {
	// Open starts a session, which ends when files is closed.
	Open() (files, notices net.Conn, err error)
}

// notice lists paths that are not as they were shown. The engine answers it, once
// it has forgotten them. Paths are bytes because they need not be UTF-8.
type notice []news

type news struct {
	Path []byte `json:"path"`
	Kind kind   `json:"kind"`
}

type kind int

const (
	added    kind = iota
	modified      // the same file, with other content or attributes
	replaced      // by another, or by nothing
)

// packet is the most data in one read or write.
const packet = 128 << 10

// SFTP's own times are whole seconds, which is too coarse for build tools.
const timeExtension = "mtime-nanoseconds@belay"

func extendedTime(t time.Time) []sftp.StatExtended {
	return []sftp.StatExtended{{ExtType: timeExtension, ExtData: strconv.FormatInt(t.UnixNano(), 10)}}
}

func timeIn(stat *sftp.FileStat) (time.Time, bool) {
	for _, e := range stat.Extended {
		if nanoseconds, err := strconv.ParseInt(e.ExtData, 10, 64); e.ExtType == timeExtension && err == nil {
			return time.Unix(0, nanoseconds), true
		}
	}
	return time.Time{}, false
}

// SFTP has few error codes, and systems number theirs differently, so a failure's
// message is one of these names. It tells the engine no path of the host's.
var failures = []struct {
	name  string
	errno syscall.Errno
	also  error
}{
	{"ENOTEMPTY", syscall.ENOTEMPTY, nil}, {"ENOTDIR", syscall.ENOTDIR, nil}, {"EISDIR", syscall.EISDIR, nil}, {"EPERM", syscall.EPERM, nil},
	{"ENOENT", syscall.ENOENT, fs.ErrNotExist}, {"EEXIST", syscall.EEXIST, fs.ErrExist}, {"EACCES", syscall.EACCES, fs.ErrPermission},
	{"EROFS", syscall.EROFS, nil}, {"ENOSPC", syscall.ENOSPC, nil}, {"EDQUOT", syscall.EDQUOT, nil}, {"EFBIG", syscall.EFBIG, nil},
	{"EINVAL", syscall.EINVAL, nil}, {"ELOOP", syscall.ELOOP, nil}, {"EBUSY", syscall.EBUSY, nil}, {"EMFILE", syscall.EMFILE, nil},
	{"ENAMETOOLONG", syscall.ENAMETOOLONG, nil}, {"ESTALE", syscall.ESTALE, nil},
}

// named returns what the host sends for an error.
func named(err error) error {
	if err == nil {
		return nil
	}
	for _, f := range failures {
		if errors.Is(err, f.errno) || f.also != nil && errors.Is(err, f.also) {
			return errors.New(f.name)
		}
	}
	return errors.New("EIO")
}

// errnoOf returns what the engine tells a program for an error.
func errnoOf(err error) syscall.Errno {
	if err == nil {
		return 0
	}
	status, fromHost := errors.AsType[*sftp.StatusError](err)
	for _, f := range failures {
		if fromHost && strings.Contains(status.Error(), strconv.Quote(f.name)) || errors.Is(err, f.errno) {
			return f.errno
		}
	}
	return syscall.EIO
}
