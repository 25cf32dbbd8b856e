// Package daemon starts the host in the background, and ends it.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/state/disk"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/tool"
)

// ExitBusy is the exit code of a host that found another one running.
const ExitBusy = 3

const (
	startLimit = 60 * time.Second
	pollEvery  = 4 * time.Millisecond
)

// Connect returns a client of the host, which it starts if need be.
func Connect(ctx context.Context) (*client.Client, error) {
	dirs, err := personDirs()
	if err != nil {
		return nil, err
	}
	if !dirs.Answers() {
		if err := start(ctx, dirs); err != nil {
			return nil, err
		}
	}
	return client.Connect()
}

func personDirs() (home.Dirs, error) {
	if home.Wrapped() {
		return home.Dirs{}, tool.Deny("person_only", "this command is the person's, and cannot be run from inside a sandbox.")
	}
	return home.Find()
}

// start runs a host and waits until one answers. That may be another's, started
// at the same moment; and one that is still quitting may hold the lock a while.
func start(ctx context.Context, dirs home.Dirs) error {
	if err := dirs.Create(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	var exited <-chan error
	for !dirs.Answers() {
		if exited == nil && !dirs.Locked() {
			var err error
			if exited, err = spawn(dirs); err != nil {
				return tool.Fail("host_failed", "cannot start the host: %v.", err)
			}
		}
		select {
		case err := <-exited:
			if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != ExitBusy {
				// On a full disk the host could not have logged why.
				return cmp.Or(disk.Full(dirs.State), tool.Fail("host_failed", "the host did not start: %s", lastLine(dirs.Log())))
			}
			exited = nil
		case <-ctx.Done():
			return tool.Fail("host_failed", "the host did not answer in time, so nothing was done. `belay quit` ends it and its runs. See %s.", dirs.Log())
		case <-time.After(pollEvery):
		}
	}
	return nil
}

func spawn(dirs home.Dirs) (<-chan error, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(dirs.Log(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(self, "host")
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", log, log
	if os.Getenv("BELAY_HOME") != "" {
		cmd.Env = append(os.Environ(), "BELAY_HOME="+dirs.State)
	}
	if cmd, err = detach(cmd); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	return exited, nil
}

func lastLine(path string) string {
	data, _ := os.ReadFile(path)
	text := strings.TrimSpace(string(data))
	return fmt.Sprintf("%s (see %s)", strings.TrimPrefix(text[strings.LastIndexByte(text, '\n')+1:], "belay: "), path)
}
