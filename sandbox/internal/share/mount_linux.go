package share

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"path"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/pkg/sftp"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

// forever is how long the kernel may keep what it is told: until a notice.
const forever = 1000 * time.Hour

// mount is the engine's end of a session. Locks are taken in the order: a node's
// own, moving, mu.
type mount struct {
	client *sftp.Client
	owner  fuse.Owner
	root   *node
	ahead  chan struct{} // holds a value for each folder that is being listed before it is asked for

	moving sync.RWMutex // held for reading while a path is in use, and for writing by a rename
	mu     sync.Mutex   // guards the nodes' names and attributes
}

// Mount answers the kernel on device, a descriptor of /dev/fuse that has been
// mounted, with the files of a folder. They seem to belong to uid and gid. It owns
// the descriptor, and serves until the mount has gone. Close ends the session.
func Mount(device int, folder Folder, uid, gid int) (io.Closer, error) {
	files, notices, err := folder.Open()
	if err != nil {
		return nil, errors.Join(err, syscall.Close(device))
	}
	m := &mount{owner: fuse.Owner{Uid: uint32(uid), Gid: uint32(gid)}, ahead: make(chan struct{}, 16)}
	m.client, err = sftp.NewClientPipe(files, files, sftp.MaxPacketUnchecked(packet), sftp.UseConcurrentWrites(true))
	if err != nil {
		return nil, errors.Join(err, files.Close(), notices.Close(), syscall.Close(device))
	}
	m.root = &node{mount: m, attr: attr{mode: syscall.S_IFDIR | 0o755}}
	quiet := log.New(io.Discard, "", 0)
	_, err = fs.Mount(fmt.Sprintf("/dev/fd/%d", device), m.root, &fs.Options{
		EntryTimeout: new(forever), AttrTimeout: new(forever), NegativeTimeout: new(forever),
		NullPermissions: true, FirstAutomaticIno: 2, RootStableAttr: &fs.StableAttr{Ino: 1}, Logger: quiet,
		MountOptions: fuse.MountOptions{
			DisableXAttrs: true, ExplicitDataCacheControl: true, ExtraCapabilities: fuse.CAP_ATOMIC_O_TRUNC,
			MaxBackground: 64, DisableSplice: true, Logger: quiet,
		},
	})
	if err != nil {
		return nil, errors.Join(err, files.Close(), notices.Close())
	}
	go m.heed(notices)
	return files, nil
}

func (m *mount) heed(notices net.Conn) {
	defer notices.Close()
	for {
		var n notice
		if wire.Receive(notices, wire.MaxRequest, &n) != nil {
			return
		}
		for _, news := range n {
			m.forget(string(news.Path), news.Kind)
		}
		if wire.Send(notices, wire.Reply{}) != nil {
			return
		}
	}
}

// forget drops what is known of a path, here and then in the kernel. The kernel
// refuses only where it knows nothing.
func (m *mount) forget(p string, k kind) {
	m.mu.Lock()
	dir, name := m.root, path.Base(p)
	for step := range strings.FieldsFuncSeq(path.Dir(p), func(r rune) bool { return r == '/' }) {
		if dir = dir.children[step]; dir == nil {
			m.mu.Unlock()
			return
		}
	}
	child := dir.children[name]
	if child != nil {
		child.outdate()
	}
	if dir.outdate(); k != modified {
		dir.listed = false
	}
	if k == replaced {
		dir.detach(name)
	}
	dirKnown, childKnown := dir.inKernel || dir == m.root, child != nil && child.inKernel
	m.mu.Unlock()
	if k != modified && dirKnown {
		_, _ = dir.NotifyEntry(name), dir.NotifyContent(0, 0)
	}
	if k != replaced && childKnown {
		child.reopen()
		_ = child.NotifyContent(0, 0)
	}
}

// ask calls the host about a node, or a name in it.
func (n *node) ask(name string, call func(path string) error) syscall.Errno {
	n.moving.RLock()
	defer n.moving.RUnlock()
	p, ok := n.path(name)
	if !ok {
		return syscall.ESTALE
	}
	return errnoOf(call(p))
}

// path returns the host's path for a name in the node, unless that has been removed.
func (n *node) path(name string) (string, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	at := n
	for ; at.parent != nil; at = at.parent {
		name = at.name + "/" + name
	}
	return path.Clean("/" + name), at == n.root
}
