package home

import (
	"context"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// Repair is how often a host looks whether its sockets are still there.
const Repair = 500 * time.Millisecond

// Answers reports whether a host listens on the person's socket.
func (d Dirs) Answers() bool {
	if !d.Trusted() {
		return false
	}
	c, err := Dial(context.Background(), d.PersonSocket())
	if err != nil {
		return false
	}
	_ = c.Close()
	return true
}

// Locked reports whether a host has the state folder, whether or not it answers.
func (d Dirs) Locked() bool {
	lock := flock.New(d.Lock(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Await is Answers, with time for a running host to put back its sockets.
func (d Dirs) Await() bool {
	for limit := time.Now().Add(6 * Repair); !d.Answers(); time.Sleep(Repair / 50) {
		if !d.Locked() || time.Now().After(limit) {
			return false
		}
	}
	return true
}

// Places in the sandbox of `belay wrap`. They need no variable, since agents
// start their MCP servers and commands with few.
const (
	WrappedSocket = "/run/user/1000/belay-agent.sock"
	WrappedToken  = "/run/belay/token" //nolint:gosec // a path
)

// Wrapped reports whether this process is in that sandbox.
func Wrapped() bool {
	_, err := os.Stat(WrappedToken)
	return err == nil || os.Getenv("BELAY_AGENT_SOCKET") != ""
}
