package run

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/tool"
)

// A run of `belay start` has no process of its own that would end it. Its token
// is kept in a file, so that `belay do` needs none while there is one such run.

const startedDoor = "do"

func (r *Run) tokenFile() string { return filepath.Join(r.m.cfg.Dirs.Tokens(), r.ID()) }

func (r *Run) offerToken() error {
	file := r.tokenFile()
	context.AfterFunc(r.life, func() { _, _ = os.Remove(file), os.Remove(file+home.Finished) })
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(r.Token), 0o600))
}

// endIfDone ends such a run once it is complete. After a finish that proved nothing
// its agent may try again, so it only gives way to newer runs.
func (r *Run) endIfDone(ctx context.Context, call tool.Call) {
	if call.Tool != "finish" && !r.Complete() || r.Info().Door != startedDoor {
		return
	}
	_ = os.Rename(r.tokenFile(), r.tokenFile()+home.Finished) // a member's run has none
	if r.Complete() {
		r.Leave(ctx, "agent")
	}
}
