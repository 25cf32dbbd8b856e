package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/state/disk"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/vault"
)

// ErrRunning says that another host holds this state folder.
var ErrRunning = errors.New("a host is already running for this BELAY_HOME; end it with `belay quit`")

const quitPath = "/api/quit"

// brake matches the routes that hold a run back or free space, which may spend the disk's reserve.
var brake = regexp.MustCompile(`/(stop|quit|pause|takeover|deny|discard|retention|archive)$`)

// Serve runs the host until ctx ends or the person quits it. It logs to log.
func Serve(ctx context.Context, dirs home.Dirs, version string, log io.Writer) error {
	if err := dirs.Create(); err != nil {
		return err
	}
	lock, err := takeLock(ctx, dirs)
	if err != nil {
		return err
	}
	defer closing("lock", lock)()
	locked, err := lock.Stat()
	if err != nil {
		return err
	}
	reserve := disk.Reserve(dirs.State)
	reserve.Spend() // only a running host can discard what fills the disk
	if err := os.RemoveAll(dirs.Tokens()); err != nil {
		return err
	}

	ctx, quit := context.WithCancel(ctx)
	h := &host{dirs: dirs, version: version, redactor: vault.NewRedactor()}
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
	h.api.Before = func(op api.Op) {
		if brake.MatchString(op.Path) {
			reserve.Spend()
		}
	}
	// The person's is last, because clients take it to mean that the host is ready.
	sockets := []*socket{newSocket(dirs.AgentSocket(), h.runs.Door(nil)), newSocket(dirs.PersonSocket(), h.personDoor())}
	for _, s := range sockets {
		h.onClose(closing("socket", s.server))
		defer s.withdraw()
		if err := s.bind(); err != nil {
			return err
		}
	}
	return tend(ctx, dirs, locked, sockets)
}

func takeLock(ctx context.Context, dirs home.Dirs) (*flock.Flock, error) {
	// A command that looks whether there is a host holds the lock for a moment.
	ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	lock := flock.New(dirs.Lock())
	if locked, err := lock.TryLockContext(ctx, 3*time.Millisecond); locked {
		return lock, nil
	} else if ctx.Err() == nil {
		return nil, fmt.Errorf("lock %s: %w", dirs.Lock(), err)
	}
	return nil, ErrRunning
}

// tend keeps the host within the person's reach until ctx ends. If it cannot,
// it returns, and the host ends: no agent goes on where nobody can stop it.
func tend(ctx context.Context, dirs home.Dirs, lock os.FileInfo, sockets []*socket) error {
	const reserveEvery = 120 // rounds
	for round, tick := 0, time.Tick(home.Repair); ; round++ {
		if round%reserveEvery == 0 {
			disk.Reserve(dirs.State).Keep()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		if now, err := os.Stat(dirs.Lock()); os.IsNotExist(err) || err == nil && !os.SameFile(now, lock) {
			return fmt.Errorf("%s was removed, so this host is no longer the folder's", dirs.Lock())
		}
		for _, s := range sockets {
			if s.listener.Reachable() {
				continue
			}
			if err := dirs.Create(); err != nil {
				return err
			}
			// A cleaner may still be at work, and is given until the next round.
			if err := s.bind(); err != nil && !errors.Is(err, os.ErrNotExist) {
				return fmt.Errorf("put back %s: %w", s.path, err)
			}
		}
	}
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
