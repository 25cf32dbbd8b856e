package share

import (
	"context"
	iofs "io/fs"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/pkg/sftp"
)

// node is a file, a folder or a link, as the engine last knew it.
type node struct {
	fs.Inode
	*mount
	listing sync.Mutex // one request for its names at a time
	content content

	// The mount's mu guards the rest.
	parent   *node // nil for the root, and once removed
	name     string
	attr     attr
	fresh    bool // attr is the host's
	age      int  // counts changes, so that an answer which one overtook is not kept
	inKernel bool
	children map[string]*node
	listed   bool   // children is the host's
	target   string // of a link, once read
}

type attr struct {
	mode     uint32
	size     uint64
	modified time.Time
}

func (a attr) kind() uint32 { return a.mode & syscall.S_IFMT }

// local reports whether it is a socket or a pipe, which exist only on the engine.
func (a attr) local() bool { return a.kind() == syscall.S_IFSOCK || a.kind() == syscall.S_IFIFO }

func attrOf(info iofs.FileInfo) attr {
	stat := info.Sys().(*sftp.FileStat)
	modified, _ := timeIn(stat)
	return attr{stat.Mode, stat.Size, modified}
}

func (n *node) outdate() {
	n.fresh = false
	n.age++
}

// fill tells the kernel of a node. A folder's one link tells find that it cannot count subfolders by it.
func (n *node) fill(out *fuse.Attr) {
	n.mu.Lock()
	defer n.mu.Unlock()
	out.Mode, out.Size, out.Owner, out.Nlink = n.attr.mode, n.attr.size, n.owner, 1
	out.Blksize, out.Blocks = packet, (n.attr.size+511)/512
	out.SetTimes(&n.attr.modified, &n.attr.modified, &n.attr.modified)
}

// update asks the host for the node's attributes, unless they are known.
func (n *node) update() syscall.Errno {
	n.mu.Lock()
	known, age := n.fresh || n.attr.local(), n.age
	n.mu.Unlock()
	if known {
		return 0
	}
	n.content.drain()
	errno := n.ask("", func(p string) error {
		info, err := n.client.Lstat(p)
		n.mu.Lock()
		defer n.mu.Unlock()
		if err == nil && n.age == age && attrOf(info).kind() == n.attr.kind() {
			n.attr, n.fresh = attrOf(info), true
		}
		return err
	})
	if errno == syscall.EIO {
		return errno
	}
	return 0 // it has gone, and stays as it was for those who have it open
}

func (n *node) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	errno := n.update()
	n.fill(&out.Attr)
	return errno
}

// Setattr ignores the owner, since a sandbox has only one user.
func (n *node) Setattr(ctx context.Context, f fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) (errno syscall.Errno) {
	n.content.drain()
	if size, ok := in.GetSize(); ok {
		errno = n.truncate(size)
	}
	if mode, ok := in.GetMode(); ok && errno == 0 {
		errno = n.chmod(mode)
	}
	if modified, ok := in.GetMTime(); ok && errno == 0 {
		errno = n.set(func(p string) error { return n.client.SetExtendedData(p, extendedTime(modified)) }, func(a *attr) { a.modified = modified })
	}
	if errno != 0 {
		return errno
	}
	return n.Getattr(ctx, f, out)
}

func (n *node) chmod(mode uint32) syscall.Errno {
	return n.set(func(p string) error { return n.client.Chmod(p, iofs.FileMode(mode).Perm()) }, func(a *attr) { a.mode = a.kind() | mode&0o777 })
}

// set changes an attribute on the host, if that has the node, and here.
func (n *node) set(there func(path string) error, here func(*attr)) syscall.Errno {
	if !n.isLocal() {
		if errno := n.ask("", there); errno != 0 && errno != syscall.ESTALE {
			return errno
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	here(&n.attr)
	n.age++
	return 0
}

func (n *node) isLocal() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.attr.local()
}

func (n *node) Readlink(context.Context) ([]byte, syscall.Errno) {
	n.mu.Lock()
	target, known := n.target, n.fresh && n.target != ""
	n.mu.Unlock()
	if known {
		return []byte(target), 0
	}
	errno := n.ask("", func(p string) (err error) {
		target, err = n.client.ReadLink(p)
		return err
	})
	n.mu.Lock()
	defer n.mu.Unlock()
	n.target = target
	return []byte(target), errno
}

// Statfs claims room, since installers check for it. A full disk shows when it is written to.
func (n *node) Statfs(_ context.Context, out *fuse.StatfsOut) syscall.Errno {
	const blocks = 1 << 28
	*out = fuse.StatfsOut{Bsize: 4096, Frsize: 4096, NameLen: 255, Blocks: blocks, Bfree: blocks, Bavail: blocks, Files: blocks, Ffree: blocks}
	return 0
}
