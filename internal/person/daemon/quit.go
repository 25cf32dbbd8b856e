package daemon

import (
	"context"
	"net/http"
	"syscall"
	"time"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/tool"
)

const (
	answerLimit = 5 * time.Second  // for a host to take the request to quit
	quitLimit   = 45 * time.Second // for it to clean up then
)

// Quit ends the host, if one is running, and returns once it has gone. One that
// cannot be reached or does not go is ended by a signal, and its sandboxes end with it.
func Quit(ctx context.Context) error {
	dirs, err := personDirs()
	if err != nil || !dirs.Locked() && !dirs.Answers() {
		return err
	}
	host, patience := holder(dirs), quitLimit
	if askToQuit(ctx) != nil && host != nil {
		_ = host.Signal(syscall.SIGTERM) // it may have gone
		patience = answerLimit
	}
	gone := func() bool { // or a new one has started
		return !dirs.Locked() && !dirs.Answers() || host != nil && dirs.Answers() && replaced(host.Pid, dirs)
	}
	if within(ctx, patience, gone) {
		return nil
	}
	if ctx.Err() == nil && host != nil && host.Kill() == nil && within(ctx, quitLimit, gone) {
		return nil
	}
	return tool.Fail("host_failed", "the host has not ended, so its runs may go on. End the process `belay host`, and see %s.", dirs.Log())
}

func askToQuit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	c, err := client.Connect()
	if err == nil {
		if err = c.Do(ctx, http.MethodPost, "/api/quit", nil, nil); tool.Reason(err) == "host_gone" {
			return nil // it went before it had answered
		}
	}
	return err
}

func within(ctx context.Context, limit time.Duration, holds func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for ; !holds(); time.Sleep(pollEvery) {
		if ctx.Err() != nil {
			return false
		}
	}
	return true
}
