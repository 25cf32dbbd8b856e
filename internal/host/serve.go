package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// ErrRunning says that another host holds this state folder.
var ErrRunning = errors.New("a host is already running for this BELAY_HOME; end it with `belay quit`")

const quitPath = "/api/quit"

// Serve runs the host until ctx ends or the person quits it. It logs to log.
func Serve(ctx context.Context, dirs home.Dirs, log io.Writer) error {
	if runtime.GOOS != "linux" {
		return tool.Fail("needs_linux", "Belay's sandboxes need Linux. Run it in Lima on macOS, or in WSL 2 on Windows.")
	}
	if err := dirs.Create(); err != nil {
		return err
	}
	lock := flock.New(dirs.Lock())
	if locked, err := lock.TryLock(); err != nil {
		return fmt.Errorf("lock %s: %w", dirs.Lock(), err)
	} else if !locked {
		return ErrRunning
	}
	defer closing("lock", lock)()
	if err := os.RemoveAll(dirs.Tokens()); err != nil {
		return err
	}

	ctx, quit := context.WithCancel(ctx)
	h := &host{dirs: dirs, redactor: vault.NewRedactor()}
	slog.SetDefault(slog.New(slog.NewTextHandler(redacted{log, h.redactor}, nil)))
	defer h.close(context.WithoutCancel(ctx))
	defer quit()
	if err := h.compose(ctx); err != nil {
		return err
	}
	api.Handle(h.api, api.Op{Method: http.MethodPost, Path: quitPath, ID: "quit", Summary: "End every run, and the host"},
		func(context.Context, api.Person, *api.None) (api.None, error) {
			quit()
			return api.None{}, nil
		})
	if err := h.listen(dirs.AgentSocket(), h.runs.Door(nil)); err != nil {
		return err
	}
	// Last, because clients take this socket to mean that the host is ready.
	if err := h.listen(dirs.PersonSocket(), h.personDoor()); err != nil {
		return err
	}
	<-ctx.Done()
	return errors.Join(os.Remove(dirs.PersonSocket()), os.Remove(dirs.AgentSocket()))
}

func (h *host) listen(socket string, handler http.Handler) error {
	if err := os.Remove(socket); err != nil && !os.IsNotExist(err) {
		return err
	}
	l, err := net.Listen("unix", socket)
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() {
		if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("serve", "socket", socket, "error", err)
		}
	}()
	h.onClose(closing("socket", server))
	return nil
}

// closing returns a function that closes c and logs its failure.
func closing(what string, c io.Closer) func() {
	return func() {
		if err := c.Close(); err != nil {
			slog.Error("close "+what, "error", err)
		}
	}
}

// redacted filters a log, each write to which is one whole record.
type redacted struct {
	to       io.Writer
	redactor *vault.Redactor
}

func (r redacted) Write(record []byte) (int, error) {
	_, err := io.WriteString(r.to, r.redactor.Redact(string(record)))
	return len(record), err
}
