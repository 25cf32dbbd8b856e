package host

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/belay-host/belay/internal/state/home"
)

// socket serves a handler at a path from which it may be removed at any time.
type socket struct {
	path     string
	server   *http.Server
	listener *home.Listener
}

func newSocket(path string, handler http.Handler) *socket {
	return &socket{path: path, server: &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}}
}

// bind puts the socket at its path. Connections to an earlier one go on.
func (s *socket) bind() error {
	l, err := home.Listen(s.path)
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	if s.listener != nil {
		_ = s.listener.Close() // nothing can reach it
	}
	s.listener = l
	go func() {
		if err := s.server.Serve(l); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
			slog.Error("serve", "socket", s.path, "error", err)
		}
	}()
	return nil
}

// withdraw keeps new callers away.
func (s *socket) withdraw() {
	if s.listener != nil {
		s.listener.Withdraw()
	}
}
