package guest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

type server struct {
	session   *wire.Session
	forwarded sync.Map // of the TCP addresses on which it listens for the host

	mu       sync.Mutex // guards the rest
	env      []string
	limits   wire.Rlimits
	renames  bool
	lastID   int
	channels map[channelKey]wire.HalfCloser // until the host attaches them
}

func serve() error {
	shield()
	file := os.NewFile(3, "host")
	conn, err := net.FileConn(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := wire.Send(conn, wire.Reply{}); err != nil {
		return err
	}
	session, err := wire.NewSession(conn, false)
	if err != nil {
		return err
	}
	s := &server{session: session, channels: map[channelKey]wire.HalfCloser{}}
	for {
		stream, err := session.Accept()
		if err != nil {
			return nil //nolint:nilerr // the host hanging up is how a sandbox ends
		}
		go s.handle(stream)
	}
}

// handle serves one stream. An operation that returns an error has not replied.
func (s *server) handle(stream *wire.Stream) {
	defer stream.Close()
	var r wire.Request
	err := wire.Receive(stream, wire.MaxRequest, &r)
	if err != nil {
		return
	}
	switch r.Op {
	case wire.Setup:
		err = s.setup(stream, r)
	case wire.Exec:
		err = s.exec(stream, r)
	case wire.Attach:
		s.attach(stream, r)
	case wire.Dial:
		err = dial(stream, r.Path)
	case wire.Ports:
		err = s.ports(stream)
	case wire.DialPort:
		err = s.dialPort(stream, r.Port)
	case wire.Listen:
		err = s.listen(stream, r.Path)
	case wire.Write:
		err = write(stream, r.Path)
	case wire.Open:
		err = open(stream, r.Path)
	default:
		err = fmt.Errorf("unknown operation %q", r.Op)
	}
	if err != nil {
		_ = wire.Send(stream, failure(err))
	}
}

func failure(err error) wire.Reply {
	text := err.Error()
	return wire.Reply{
		Error:    text[:min(len(text), 2000)],
		NotExist: errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound),
	}
}

func dial(stream *wire.Stream, path string) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	if err != nil {
		return err
	}
	_ = wire.Send(stream, wire.Reply{})
	wire.Join(stream, conn)
	return nil
}

func (s *server) listen(stream *wire.Stream, path string) (err error) {
	var l net.Listener
	if !filepath.IsAbs(path) {
		l, err = s.listenTCP(path)
	} else if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		l, err = net.Listen("unix", path)
	}
	if err != nil {
		return err
	}
	defer s.forwarded.Delete(path)
	defer l.Close()
	go s.forward(l, path)
	_ = wire.Send(stream, wire.Reply{})
	_, _ = io.Copy(io.Discard, stream)
	return nil
}

// forward hands l's connections to the host. Past half of the streams that the
// host allows they wait, so that a busy program does not cost it the sandbox.
func (s *server) forward(l net.Listener, name string) {
	slots := make(chan struct{}, wire.MaxStreams/2)
	for {
		slots <- struct{}{}
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors
			time.Sleep(50 * time.Millisecond)
			<-slots
			continue
		}
		go func() {
			defer func() { <-slots }()
			defer conn.Close()
			if stream, err := s.session.Open(wire.Incoming{Listener: name}); err == nil {
				wire.Join(stream, conn.(wire.HalfCloser))
			}
		}()
	}
}

func write(stream *wire.Stream, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NONBLOCK, 0o644)
	if err != nil {
		return err
	}
	_ = wire.Send(stream, wire.Reply{})
	if _, err = io.Copy(f, stream); err != nil {
		_, _ = io.Copy(io.Discard, stream)
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	return wire.Send(stream, wire.Reply{})
}

func open(stream *wire.Stream, path string) error {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	_ = wire.Send(stream, wire.Reply{Size: info.Size()})
	_, _ = io.CopyN(stream, f, info.Size()) // the host notices a short file
	return nil
}
