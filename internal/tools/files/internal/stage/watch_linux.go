package stage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// watcher hears which names change in the folders of the layers. Unlike fsnotify's,
// it is asked, so it answers for everything that happened before the question.
type watcher struct {
	file    *os.File
	fd      int
	folders map[int32]string // the real path that each watch stands for
	events  [64 << 10]byte
}

// newWatcher returns nil if the kernel has none to spare, or is older than 6.5,
// before which a write through an overlay was not reported for its layer.
func newWatcher() *watcher {
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system)
	if _, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor); major*1000+minor < 6005 {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	return &watcher{file: os.NewFile(uintptr(fd), "inotify"), fd: fd, folders: map[int32]string{}}
}

// add watches a folder of a layer, which stands for the folder real.
func (w *watcher) add(inLayer, real string) bool {
	const what = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE
	id, err := unix.InotifyAddWatch(w.fd, inLayer, what|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW|unix.IN_EXCL_UNLINK)
	if err == nil {
		w.folders[int32(id)] = real //nolint:gosec // the kernel's own type
	}
	return err == nil
}

// drain returns the paths that have changed since it was last called, and whether
// those are all.
func (w *watcher) drain() (paths map[string]bool, all bool) {
	paths, all = map[string]bool{}, true
	for range 100 { // a busy program could keep it here for ever
		n, err := unix.Read(w.fd, w.events[:])
		if err != nil {
			return paths, all && errors.Is(err, unix.EAGAIN)
		}
		for rest := w.events[:n]; len(rest) > 0; {
			id, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:]) //nolint:gosec // as above
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(rest[12:]))
			name := string(bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00"))
			switch rest = rest[end:]; {
			case mask&unix.IN_Q_OVERFLOW != 0:
				all = false
			case mask&unix.IN_IGNORED != 0:
				delete(w.folders, id)
			case mask&unix.IN_ISDIR != 0 && mask&(unix.IN_ATTRIB|unix.IN_MODIFY) != 0: // a folder's own times and mode are no change
			case name != "" && w.folders[id] != "":
				paths[filepath.Join(w.folders[id], name)] = true
			}
		}
	}
	return paths, false
}

func (w *watcher) close() {
	go func() { _ = w.file.Close() }() // the kernel takes tens of milliseconds over it
}

// flushesDisks says whether there is a [flushDisk].
const flushesDisks = true

// flushDisk makes all that was written to a folder's file system durable.
func flushDisk(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(f.Fd())), f.Close())
}
