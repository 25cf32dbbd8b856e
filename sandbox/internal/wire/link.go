package wire

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// link is the connection under a session. When it ends, it ends its streams' reads.
//
// The multiplexer's own reads spin from the start of its shutdown until it has
// closed every stream, and a thousand of them starve it for minutes. So they are
// expired by the goroutine that notices the end, before they wake if possible.
type link struct {
	io.ReadWriteCloser
	mu      sync.Mutex
	ended   bool
	reading map[net.Conn]bool
}

var past = time.Unix(1, 0)

func (l *link) Read(p []byte) (int, error) {
	n, err := l.ReadWriteCloser.Read(p)
	if err != nil {
		l.end()
	}
	return n, err
}

func (l *link) Close() error {
	l.end()
	return l.ReadWriteCloser.Close()
}

func (l *link) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	for stream := range l.reading {
		_ = stream.SetReadDeadline(past)
	}
}

// linked is a stream whose Read returns when its link ends. It has one reader at a time.
type linked struct {
	net.Conn
	link *link
}

func (s linked) Read(p []byte) (int, error) {
	l := s.link
	l.mu.Lock()
	if l.reading[s.Conn] = true; l.ended {
		_ = s.SetReadDeadline(past)
	}
	l.mu.Unlock()

	n, err := s.Conn.Read(p)

	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.reading, s.Conn)
	if l.ended && errors.Is(err, yamux.ErrTimeout) {
		err = io.EOF
	}
	return n, err
}
