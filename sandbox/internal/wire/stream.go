package wire

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// MaxStreams is the most streams that one sandbox may have open.
const MaxStreams = 1024

// Session is the streams of one connection.
type Session struct {
	mux  *yamux.Session
	link *link
}

// NewSession starts the host's or the guest's end of a connection.
func NewSession(conn net.Conn, host bool) (*Session, error) {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false // an idle sandbox uses no CPU
	config.ConnectionWriteTimeout = time.Minute
	return newSession(conn, host, config)
}

// NewLink is [NewSession] for a connection to an engine, which may be far away,
// and may die without a word.
func NewLink(conn io.ReadWriteCloser, host bool) (*Session, error) {
	config := yamux.DefaultConfig()
	config.KeepAliveInterval, config.ConnectionWriteTimeout = 10*time.Second, 30*time.Second
	config.MaxStreamWindowSize = 1 << 20
	return newSession(conn, host, config)
}

func newSession(conn io.ReadWriteCloser, host bool, config *yamux.Config) (*Session, error) {
	config.LogOutput = io.Discard
	config.StreamCloseTimeout = 0 // a stream may stay half closed for as long as a command runs
	start := yamux.Server
	if host {
		start = yamux.Client
	}
	l := &link{ReadWriteCloser: conn, reading: map[net.Conn]bool{}}
	mux, err := start(l, config)
	if err != nil {
		return nil, err
	}
	return &Session{mux, l}, nil
}

// Open starts a stream with its first message.
func (s *Session) Open(first any) (*Stream, error) {
	raw, err := s.mux.OpenStream()
	if err != nil {
		return nil, err
	}
	stream := s.stream(raw)
	if err := Send(stream, first); err != nil {
		_ = stream.Close()
		return nil, err
	}
	return stream, nil
}

// Accept returns the next stream that the other end opens.
func (s *Session) Accept() (*Stream, error) {
	raw, err := s.mux.AcceptStream()
	if err != nil {
		return nil, err
	}
	return s.stream(raw), nil
}

func (s *Session) stream(raw net.Conn) *Stream {
	return &Stream{Conn: linked{raw, s.link}, gone: make(chan struct{})}
}

// Streams counts the streams that either end still holds.
func (s *Session) Streams() int { return s.mux.NumStreams() }

// Done is closed when the connection has ended.
func (s *Session) Done() <-chan struct{} { return s.mux.CloseChan() }

// Close ends the connection and all its streams.
func (s *Session) Close() error {
	s.link.end()
	return s.mux.Close()
}

// Stream closes as a socket does. The multiplexer's own Close only ends the
// writing half.
type Stream struct {
	net.Conn
	reading sync.Mutex
	closed  atomic.Bool
	gone    chan struct{} // closed once both ends have closed it
}

func (s *Stream) Read(p []byte) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.closed.Load() { // under the lock, or Close could lift its deadline in between
		return 0, net.ErrClosed
	}
	n, err := s.Conn.Read(p)
	if err != nil && s.closed.Load() {
		err = net.ErrClosed
	}
	return n, err
}

// CloseWrite tells the other end that nothing more will come.
func (s *Stream) CloseWrite() error { return s.Conn.Close() }

// Close wakes a blocked Read and drops whatever is still to come.
func (s *Stream) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	_ = s.SetReadDeadline(past)
	go func() {
		_ = s.Conn.Close() // blocks if the other end has stopped reading
		s.reading.Lock()
		_ = s.SetReadDeadline(time.Time{})
		s.reading.Unlock()
		_, _ = io.Copy(io.Discard, s.Conn)
		close(s.gone)
	}()
	return nil
}

// Discard closes the stream, and returns when it no longer costs any memory.
func (s *Stream) Discard() {
	_ = s.Close()
	<-s.gone
}

// HalfCloser is a connection whose writing half closes on its own.
type HalfCloser interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Join copies both ways until both have ended, then closes a and b.
func Join(a, b HalfCloser) {
	pump := func(to, from HalfCloser) {
		if _, err := io.Copy(to, from); err != nil {
			_ = from.Close()
		}
		_ = to.CloseWrite()
	}
	var wg sync.WaitGroup
	wg.Go(func() { pump(a, b) })
	pump(b, a)
	wg.Wait()
	_, _ = a.Close(), b.Close()
}
