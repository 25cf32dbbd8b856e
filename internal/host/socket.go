package host

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"
)

// socket serves a handler at a path from which it may be removed at any time.
type socket struct {
	path     string
	server   *http.Server
	listener *net.UnixListener
	file     os.FileInfo
}

func newSocket(path string, handler http.Handler) *socket {
	return &socket{path: path, server: &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}}
}

// stillThere reports whether path is the file that it was.
func stillThere(path string, was os.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(now, was)
}

// bind puts the socket at its path. Connections to an earlier one go on.
func (s *socket) bind() error {
	if err := os.Remove(s.path); err != nil && !os.IsNotExist(err) {
		return err
	}
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: s.path})
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	l.SetUnlinkOnClose(false) // by then the path may be another's
	if s.listener != nil {
		_ = s.listener.Close() // nothing can reach it
	}
	s.listener = l
	go func() {
		if err := s.server.Serve(l); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
			slog.Error("serve", "socket", s.path, "error", err)
		}
	}()
	s.file, err = os.Stat(s.path)
	return err
}

// withdraw keeps new callers away.
func (s *socket) withdraw() {
	if stillThere(s.path, s.file) {
		_ = os.Remove(s.path) // the next host removes it otherwise
	}
}
