package share

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// maxQueued is how many bytes of one file may be on their way to the host.
const maxQueued = 8 << 20

// content is a file that programs have open. They share one handle on the host,
// which readers get only if the kernel has not kept what they read.
//
// Writes return at once and follow in order. Closing or syncing a file waits for
// them, so what a program has finished writing is on the host.
type content struct {
	using    sync.RWMutex // guards the next three; held for reading while remote is in use
	remote   handle
	writable bool
	opens    int

	queueing sync.Mutex // guards the rest
	queue    []chunk
	queued   int
	sending  chan struct{} // closed when the queue is empty; nil while it is
	failed   syscall.Errno // of a write, until a program has been told
}

type handle interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

type chunk struct {
	offset int64
	data   []byte
}

func (c *content) replace(remote handle, writable bool) {
	if old := c.remote; old != nil {
		go func() { _ = old.Close() }()
	}
	c.remote, c.writable = remote, writable
}

// connect gets a handle from the host. The caller holds using.
func (n *node) connect(flag int) syscall.Errno {
	return n.ask("", func(p string) error {
		f, err := n.client.OpenFile(p, flag)
		if err == nil {
			n.content.replace(f, flag != os.O_RDONLY)
		}
		return err
	})
}

// reopen drops a reader's handle, which may be that of a file since replaced.
func (n *node) reopen() {
	n.content.using.Lock()
	defer n.content.using.Unlock()
	if !n.content.writable {
		n.content.replace(nil, false)
	}
}

// outlast readies a file that is about to lose its name for those who have it open.
func (n *node) outlast() {
	n.content.using.Lock()
	defer n.content.using.Unlock()
	if n.content.opens > 0 && n.content.remote == nil {
		_ = n.connect(os.O_RDONLY) // if this fails, so does their next read
	}
}

func (n *node) Open(_ context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	c, empties, fuseFlags := &n.content, flags&syscall.O_TRUNC != 0, uint32(fuse.FOPEN_KEEP_CACHE)
	if empties {
		c.drain()
	}
	c.using.Lock()
	defer c.using.Unlock()
	var errno syscall.Errno
	switch {
	case empties:
		if errno = n.connect(os.O_RDWR | os.O_TRUNC); errno == 0 {
			n.resized(func(uint64) uint64 { return 0 })
		}
	case flags&syscall.O_ACCMODE == syscall.O_RDONLY:
		fuseFlags |= fuse.FOPEN_NOFLUSH
	case !c.writable:
		errno = n.connect(os.O_RDWR)
	}
	if errno == 0 {
		c.opens++
	}
	return nil, fuseFlags, errno
}

func (n *node) resized(to func(uint64) uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.attr.size, n.attr.modified = to(n.attr.size), time.Now()
	n.outdate()
}

func (n *node) Release(context.Context, fs.FileHandle) syscall.Errno {
	c := &n.content
	c.drain()
	c.using.Lock()
	defer c.using.Unlock()
	if c.opens--; c.opens == 0 {
		c.replace(nil, false)
	}
	return 0
}

// use calls do with the file's handle.
func (n *node) use(do func(handle) error) (errno syscall.Errno) {
	c := &n.content
	for errno == 0 {
		c.using.RLock()
		if c.remote != nil {
			defer c.using.RUnlock()
			return errnoOf(do(c.remote))
		}
		c.using.RUnlock()
		c.using.Lock()
		if c.remote == nil {
			errno = n.connect(os.O_RDONLY)
		}
		c.using.Unlock()
	}
	return errno
}

func (n *node) Read(_ context.Context, _ fs.FileHandle, into []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	n.content.drain()
	n.mu.Lock()
	if size := int64(n.attr.size); n.fresh && offset < size { // asking for more would cost a round trip to hear of the end
		into = into[:min(int64(len(into)), size-offset)]
	}
	n.mu.Unlock()
	errno := n.use(func(h handle) error {
		got, err := h.ReadAt(into, offset)
		if into = into[:got]; errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return fuse.ReadResultData(into), errno
}

func (n *node) Write(_ context.Context, _ fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	c := &n.content
	c.queueing.Lock()
	if last := len(c.queue) - 1; last >= 0 && c.queue[last].offset+int64(len(c.queue[last].data)) == offset {
		c.queue[last].data = append(c.queue[last].data, data...)
	} else {
		c.queue = append(c.queue, chunk{offset, slices.Clone(data)})
	}
	if c.queued += len(data); c.sending == nil {
		c.sending = make(chan struct{})
		go n.send()
	}
	full := c.queued > maxQueued
	c.queueing.Unlock()
	n.resized(func(size uint64) uint64 { return max(size, uint64(offset)+uint64(len(data))) })
	if full {
		c.drain()
	}
	return uint32(len(data)), c.failure()
}

func (n *node) send() {
	c := &n.content
	c.queueing.Lock()
	defer c.queueing.Unlock()
	for len(c.queue) > 0 {
		next := c.queue[0]
		c.queue = c.queue[1:]
		c.queueing.Unlock()
		errno := n.use(func(h handle) error {
			_, err := h.WriteAt(next.data, next.offset)
			return err
		})
		c.queueing.Lock()
		if c.queued -= len(next.data); errno != 0 {
			c.failed = errno
		}
	}
	close(c.sending)
	c.queue, c.sending = nil, nil
}

// drain returns once the host has answered every write so far.
func (c *content) drain() {
	c.queueing.Lock()
	sending := c.sending
	c.queueing.Unlock()
	if sending != nil {
		<-sending
	}
}

func (c *content) failure() (errno syscall.Errno) {
	c.queueing.Lock()
	defer c.queueing.Unlock()
	errno, c.failed = c.failed, 0
	return errno
}

func (n *node) Flush(context.Context, fs.FileHandle) syscall.Errno {
	n.content.drain()
	return n.content.failure()
}

func (n *node) Fsync(ctx context.Context, f fs.FileHandle, _ uint32) syscall.Errno {
	return n.Flush(ctx, f)
}

func (n *node) truncate(size uint64) syscall.Errno {
	errno := n.ask("", func(p string) error { return n.client.Truncate(p, int64(size)) })
	if errno == syscall.ESTALE {
		errno = n.truncateRemoved(int64(size))
	} else {
		n.reopen()
	}
	if errno == 0 {
		n.resized(func(uint64) uint64 { return size })
	}
	return errno
}

// truncateRemoved moves a file that has no name to the engine's own disk, since
// the host knows files to truncate by name.
func (n *node) truncateRemoved(size int64) syscall.Errno {
	c := &n.content
	c.using.Lock()
	defer c.using.Unlock()
	own, moved := c.remote.(*os.File)
	if c.remote == nil {
		return syscall.ESTALE
	} else if !moved {
		var err error
		if own, err = os.CreateTemp("", "belay"); err != nil {
			return errnoOf(err)
		}
		_, err = io.Copy(own, io.NewSectionReader(c.remote, 0, size))
		if err = errors.Join(err, os.Remove(own.Name())); err != nil {
			return errnoOf(errors.Join(err, own.Close()))
		}
		c.replace(own, true)
	}
	return errnoOf(own.Truncate(size))
}
