package share

import (
	"cmp"
	"context"
	iofs "io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// list makes sure that a folder's names are known. One request brings their
// attributes too, and answers for every name that is not there.
func (n *node) list() (errno syscall.Errno) {
	n.listing.Lock()
	defer n.listing.Unlock()
	for errno == 0 {
		n.mu.Lock()
		listed, age := n.listed, n.age
		n.mu.Unlock()
		if listed {
			break
		}
		errno = n.ask("", func(p string) error {
			infos, err := n.client.ReadDir(p)
			n.mu.Lock()
			defer n.mu.Unlock()
			if err == nil && n.age == age {
				n.merge(infos)
			}
			return err
		})
	}
	return errno
}

// merge keeps the children that it has as they are: a change to one comes as a notice.
func (n *node) merge(infos []iofs.FileInfo) {
	there := make(map[string]bool, len(infos))
	for _, info := range infos {
		a, name := attrOf(info), info.Name()
		if there[name] = true; n.children[name] == nil || n.children[name].attr.kind() != a.kind() {
			n.attach(name, &node{mount: n.mount, attr: a, fresh: true})
		}
	}
	for name, child := range n.children {
		if !there[name] && !child.attr.local() {
			n.detach(name)
		}
	}
	n.listed = true
}

func (n *node) attach(name string, child *node) {
	if n.detach(name); n.children == nil {
		n.children = map[string]*node{}
	}
	n.children[name], child.parent, child.name = child, n, name
}

func (n *node) detach(name string) {
	if child := n.children[name]; child != nil {
		child.parent = nil
		delete(n.children, name)
	}
}

// touch notes that the engine has changed a folder's names.
func (n *node) touch() {
	n.attr.modified = time.Now()
	n.age++
}

func (n *node) child(name string) (*node, syscall.Errno) {
	if errno := n.list(); errno != 0 {
		return nil, errno
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if child := n.children[name]; child != nil {
		return child, 0
	}
	return nil, syscall.ENOENT
}

// entry hands a child to the kernel.
func (n *node) entry(ctx context.Context, child *node, out *fuse.EntryOut) *fs.Inode {
	n.mu.Lock()
	inode := n.NewInode(ctx, child, fs.StableAttr{Mode: child.attr.kind()})
	child.inKernel = true
	n.mu.Unlock()
	child.fill(&out.Attr)
	return inode
}

func (n *node) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	child, errno := n.child(name)
	if errno == 0 {
		errno = child.update()
	}
	if errno != 0 {
		return nil, errno
	}
	return n.entry(ctx, child, out), 0
}

func (n *node) OpendirHandle(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return &cursor{dir: n}, fuse.FOPEN_CACHE_DIR | fuse.FOPEN_KEEP_CACHE, 0
}

// cursor is an open folder. The kernel reads it only if it has not kept the names.
type cursor struct {
	dir     *node
	entries []fuse.DirEntry
	next    uint64
}

func (c *cursor) Readdirent(ctx context.Context) (*fuse.DirEntry, syscall.Errno) {
	if c.next == 0 || c.entries == nil {
		if errno := c.dir.list(); errno != 0 {
			return nil, errno
		}
		c.entries = c.dir.entries(ctx)
	}
	if c.next >= uint64(len(c.entries)) {
		return nil, 0
	}
	entry := c.entries[c.next]
	c.next++
	entry.Off = c.next
	return &entry, 0
}

func (c *cursor) Seekdir(_ context.Context, offset uint64) syscall.Errno {
	c.next = offset
	return 0
}

// entries returns a folder's names. Whoever reads them is likely to go on to
// its subfolders, so it starts to list those.
func (n *node) entries(ctx context.Context) []fuse.DirEntry {
	n.mu.Lock()
	defer n.mu.Unlock()
	entries := []fuse.DirEntry{{Name: ".", Mode: syscall.S_IFDIR, Ino: n.StableAttr().Ino}, {Name: "..", Mode: syscall.S_IFDIR, Ino: 1}}
	var unlisted []*node
	for name, child := range n.children {
		inode := n.NewInode(ctx, child, fs.StableAttr{Mode: child.attr.kind()})
		if entries = append(entries, fuse.DirEntry{Name: name, Mode: child.attr.kind(), Ino: inode.StableAttr().Ino}); inode.IsDir() && !child.listed {
			unlisted = append(unlisted, child)
		}
	}
	slices.SortFunc(entries[2:], func(a, b fuse.DirEntry) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(unlisted, func(a, b *node) int { return cmp.Compare(a.name, b.name) })
	go func() {
		for _, dir := range unlisted {
			n.ahead <- struct{}{}
			go func() {
				_ = dir.list()
				<-n.ahead
			}()
		}
	}()
	return entries
}

// add has the host make a name, and then gives it to a new child.
func (n *node) add(name string, child *node, create func(path string) error) syscall.Errno {
	child.mount, child.attr.modified = n.mount, cmp.Or(child.attr.modified, time.Now())
	return n.ask(name, func(p string) error {
		err := create(p)
		n.mu.Lock()
		defer n.mu.Unlock()
		if err == nil {
			n.attach(name, child)
			n.touch()
		}
		return err
	})
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	child := &node{attr: attr{mode: syscall.S_IFDIR | 0o755, size: 4096}, fresh: true, listed: true}
	errno := n.add(name, child, n.client.Mkdir)
	if errno == 0 && mode&0o777 != 0o755 {
		errno = child.chmod(mode)
	}
	return n.entry(ctx, child, out), errno
}

func (n *node) Symlink(ctx context.Context, target, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	child := &node{attr: attr{mode: syscall.S_IFLNK | 0o777, size: uint64(len(target))}, fresh: true, target: target}
	errno := n.add(name, child, func(p string) error { return n.client.Symlink(target, p) })
	return n.entry(ctx, child, out), errno
}

func (n *node) Mknod(ctx context.Context, name string, mode, _ uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	child := &node{attr: attr{mode: mode}}
	if child.attr.kind() == syscall.S_IFREG {
		inode, f, _, errno := n.Create(ctx, name, syscall.O_EXCL, mode, out)
		if errno == 0 {
			errno = inode.Operations().(*node).Release(ctx, f)
		}
		return inode, errno
	} else if !child.attr.local() {
		return nil, syscall.EPERM
	}
	errno := n.add(name, child, func(string) error { return nil })
	return n.entry(ctx, child, out), errno
}

// Link gives the new name a node of its own. What is written through one name
// shows under the other at the host's next notice.
func (n *node) Link(ctx context.Context, target fs.InodeEmbedder, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	old := target.(*node)
	old.content.drain()
	n.mu.Lock()
	child := &node{attr: old.attr, fresh: old.fresh}
	n.mu.Unlock()
	errno := n.add(name, child, func(p string) error {
		from, ok := old.path("")
		if !ok {
			return syscall.ENOENT
		}
		return n.client.Link(from, p)
	})
	if errno == 0 {
		errno = child.update()
	}
	return n.entry(ctx, child, out), errno
}

func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	child := &node{attr: attr{mode: syscall.S_IFREG | 0o644}, fresh: true}
	errno := n.add(name, child, func(p string) error {
		// Exclusive, so that on a host that ignores case it empties no other file.
		f, err := n.client.OpenFile(p, os.O_RDWR|os.O_CREATE|os.O_EXCL)
		child.content.remote, child.content.writable, child.content.opens = f, true, 1
		return err
	})
	if errno == syscall.EEXIST && flags&syscall.O_EXCL == 0 {
		return n.openNew(ctx, name, flags, out)
	}
	if errno == 0 && mode&0o777 != 0o644 {
		if errno = child.chmod(mode); errno != 0 {
			_ = child.Release(ctx, nil)
		}
	}
	return n.entry(ctx, child, out), nil, fuse.FOPEN_KEEP_CACHE, errno
}

// openNew opens a file that the host has gained, and has not yet told of.
func (n *node) openNew(ctx context.Context, name string, flags uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	n.mu.Lock()
	n.listed = false
	n.mu.Unlock()
	child, errno := n.child(name)
	if errno != 0 {
		return nil, nil, 0, syscall.EEXIST
	}
	f, fuseFlags, errno := child.Open(ctx, flags)
	return n.entry(ctx, child, out), f, fuseFlags, errno
}

func (n *node) Unlink(_ context.Context, name string) syscall.Errno {
	return n.remove(name, n.client.Remove)
}

func (n *node) Rmdir(_ context.Context, name string) syscall.Errno {
	return n.remove(name, n.client.RemoveDirectory)
}

func (n *node) remove(name string, there func(path string) error) syscall.Errno {
	child, errno := n.child(name)
	if errno != 0 {
		return errno
	}
	child.outlast()
	return n.ask(name, func(p string) (err error) {
		if !child.isLocal() {
			err = there(p)
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		if err == nil {
			n.detach(name)
			n.touch()
		}
		return err
	})
}

func (n *node) Rename(_ context.Context, name string, newParent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	if flags&^unix.RENAME_NOREPLACE != 0 { // which the kernel has checked
		return syscall.EINVAL
	}
	dir := newParent.(*node)
	child, errno := n.child(name)
	if errno != 0 {
		return errno
	}
	victim, _ := dir.child(newName)
	if victim != nil {
		victim.outlast()
	}
	child.content.drain() // so that a broken link leaves the old file or the new, and not half of it
	n.moving.Lock()
	defer n.moving.Unlock()
	from, fromOK := n.path(name)
	to, toOK := dir.path(newName)
	switch {
	case !fromOK || !toOK:
		errno = syscall.ESTALE
	case !child.isLocal():
		errno = errnoOf(n.client.PosixRename(from, to))
	case victim != nil && !victim.isLocal():
		errno = errnoOf(n.client.Remove(to))
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if errno == 0 {
		n.detach(name)
		dir.attach(newName, child)
		n.touch()
		dir.touch()
	}
	return errno
}
