package sandboxes

import (
	"context"
	"os"
	"strconv"
	"time"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/tool"
)

// defaultSeats is how many runs may have sandboxes at once. A browser takes
// about 300 MB.
const defaultSeats = 16

func seats() int {
	if n, err := strconv.Atoi(os.Getenv("BELAY_MAX_RUNS")); err == nil && n > 0 {
		return n
	}
	return defaultSeats
}

// Admit waits until the run may have sandboxes, which it then may until it
// ends. Waiting runs are admitted in order. After the run's wait, it says that
// the run is queued.
func (l *Launcher) Admit(ctx context.Context, r *run.Run) error {
	_, err := l.seat.Get(r, func() (bool, error) {
		select {
		case l.seats <- struct{}{}:
		default:
			if err := l.queue(ctx, r); err != nil {
				return false, err
			}
		}
		r.OnEnd(func() { <-l.seats })
		return true, nil
	})
	return err
}

func (l *Launcher) queue(ctx context.Context, r *run.Run) error {
	r.Show(func(live *run.Live) { live.Queued = true })
	defer r.Show(func(live *run.Live) { live.Queued = false })
	select {
	case l.seats <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(r.Wait):
		return tool.Pause("queued", "%d other runs have sandboxes, which is the limit (BELAY_MAX_RUNS). Nothing was done; call again.", cap(l.seats))
	}
}
