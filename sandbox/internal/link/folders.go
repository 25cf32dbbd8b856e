package link

import (
	"crypto/rand"
	"net"
	"sync"
	"time"

	"github.com/belay-host/belay/sandbox/internal/share"
	"github.com/belay-host/belay/sandbox/internal/wire"
)

// folders is what an engine may open: the folders of its running tasks.
type folders struct {
	mu       sync.Mutex // guards the rest, and the loans
	lent     map[string]*loan
	sessions int64 // how many it has ever been allowed
}

type loan struct {
	id       string
	folder   share.Folder
	holders  int // attachments of running tasks
	allowed  int // sessions: one for each attachment that there has been
	sessions map[int64][2]net.Conn
}

func (f *folders) lend(folder share.Folder) *loan {
	f.mu.Lock()
	defer f.mu.Unlock()
	l := &loan{id: rand.Text(), folder: folder, sessions: map[int64][2]net.Conn{}}
	for _, other := range f.lent {
		if other.folder == folder {
			l = other
		}
	}
	l.holders++
	l.allowed++
	f.sessions++
	f.lent[l.id] = l
	return l
}

// takeBack returns, for the last holder, once the engine can no longer write the folder.
func (f *folders) takeBack(l *loan) {
	f.mu.Lock()
	l.holders--
	last := l.holders == 0
	if last {
		delete(f.lent, l.id)
	}
	f.mu.Unlock()
	if last {
		for _, ends := range l.sessions {
			_, _ = ends[1].Close(), ends[0].Close()
		}
	}
}

func (f *folders) mostStreams() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return 2 * f.sessions
}

// serve joins a stream to the end of a session that it asks for, if it may.
func (f *folders) serve(stream *wire.Stream) {
	var o opening
	_ = stream.SetReadDeadline(time.Now().Add(patience))
	if wire.Receive(stream, wire.MaxReply, &o) != nil || stream.SetReadDeadline(time.Time{}) != nil {
		return
	}
	if ends, ok := f.session(o); ok && o.Notices {
		splice(stream, ends[1])
	} else if ok {
		splice(stream, ends[0])
	}
}

func (f *folders) session(o opening) (ends [2]net.Conn, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	l := f.lent[o.Folder]
	if l == nil {
		return ends, false
	}
	if ends, ok = l.sessions[o.Session]; ok || len(l.sessions) >= l.allowed {
		return ends, ok
	}
	var err error
	if ends[0], ends[1], err = l.folder.Open(); err == nil {
		l.sessions[o.Session] = ends
	}
	return ends, err == nil
}

// borrowed is a folder of the host's, as the engine has it.
type borrowed struct {
	server *server
	id     string
}

func (b borrowed) Open() (files, notices net.Conn, err error) {
	o := opening{Folder: b.id, Session: b.server.serial.Add(1)}
	first, err := b.server.session.Open(o)
	if err != nil {
		return nil, nil, err
	}
	o.Notices = true
	second, err := b.server.session.Open(o)
	if err != nil {
		_ = first.Close()
		return nil, nil, err
	}
	return first, second, nil
}
