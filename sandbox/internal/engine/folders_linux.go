package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/sandbox/internal/keeper"
	"github.com/belay-host/belay/sandbox/internal/share"
	"github.com/belay-host/belay/sandbox/internal/wire"
)

// served is a host's folder, mounted once for all the containers that have it.
// So they share its locks, and each sees the others' writes at once.
type served struct {
	point string // in the keeper's namespace
	tasks map[*task]bool

	mounting sync.Once
	session  io.Closer
	err      error
}

// hold returns where a folder is mounted, which it stays until the task stops.
func (t *task) hold(folder share.Folder) (point string, err error) {
	e := t.engine
	e.holding.Lock()
	if t.released {
		e.holding.Unlock()
		return "", net.ErrClosed
	}
	s := e.served[folder]
	if s == nil {
		s = &served{point: keeper.Dir + "/served/" + rand.Text(), tasks: map[*task]bool{}}
		e.served[folder] = s
	}
	s.tasks[t] = true
	e.holding.Unlock()
	s.mounting.Do(func() {
		var device int
		if device, s.err = e.fuse(s.point); s.err == nil {
			s.session, s.err = share.Mount(device, folder, t.uid, t.gid)
		}
	})
	return s.point, s.err
}

// release unmounts the folders that no other task has.
func (t *task) release() {
	e := t.engine
	e.holding.Lock()
	defer e.holding.Unlock()
	t.released = true
	for folder, s := range e.served {
		if delete(s.tasks, t); len(s.tasks) > 0 {
			continue
		}
		delete(e.served, folder)
		go func() {
			if s.mounting.Do(func() { s.err = net.ErrClosed }); s.session != nil {
				_ = s.session.Close()
			}
			_ = e.Ask(keeper.Request{Op: keeper.Unmount, Target: s.point}) // it may never have been mounted
			_ = os.Remove(e.Path(s.point))
		}()
	}
}

// fuse has the keeper mount a FUSE file system, and returns the device to serve it on.
func (e *Daemon) fuse(point string) (device int, err error) {
	if err := os.MkdirAll(e.Path(point), 0o700); err != nil {
		return 0, err
	}
	e.asking.Lock()
	defer e.asking.Unlock()
	_ = wire.Send(e.link, keeper.Request{Op: keeper.Fuse, Target: point}) // if this fails, so does the reply
	rights := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, _ := e.link.(*net.UnixConn).ReadMsgUnix(make([]byte, 1), rights)
	if err := e.reply(); err != nil {
		return 0, fmt.Errorf("the engine cannot use FUSE: %w", err)
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) == 0 {
		return 0, errors.Join(err, errors.New("too many files are open"))
	}
	devices, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	return devices[0], nil
}
