package desktop

import (
	"context"
	"time"

	"github.com/belay-host/belay/screen"
)

const (
	quietTime     = 60 * time.Millisecond   // without a change, for an action to be over
	settleTime    = 3 * time.Second         // the most that an app that never goes quiet is given
	tornTime      = 1500 * time.Millisecond // for the app and the display to agree on the windows
	animationTime = 400 * time.Millisecond  // of repainting with no event
	sampleTime    = 200 * time.Millisecond  // between looks at what moves at rest
)

// patience is how an action is waited for.
type patience struct {
	least    time.Duration // the toolkit's own delay before it acts
	reaction time.Duration // for the first sign of any effect
	quiet    time.Duration // if not quietTime
}

// Settle implements [screen.Surface].
func (a *App) Settle(ctx context.Context) error {
	return a.inTurn(ctx, func() error {
		_, err := a.settle(ctx)
		return err
	})
}

// settle waits until the app has read its input and nothing has changed for a
// moment, except what was changing before.
func (a *App) settle(ctx context.Context) (*view, error) {
	wait, start, before := a.wait, time.Now(), a.view.Load().screen
	quiet := max(wait.quiet, quietTime)
	var tornSince time.Time
	for {
		next, _ := a.motion.Next()
		apps, err := a.ping(ctx)
		if err != nil {
			return nil, err
		}
		last, reacted := a.motion.Stirred()
		until := last.Add(quiet)
		if limit := later(reacted, start).Add(animationTime); len(apps) > 0 && until.After(limit) {
			until = limit // an app with a tree would have said if this were more than an animation
		}
		if last.IsZero() || reacted.IsZero() && len(apps) > 0 {
			until = later(until, start.Add(wait.reaction))
		} else {
			next = nil
		}
		if rest := time.Until(later(until, start.Add(wait.least))); rest > 0 && time.Since(start) < settleTime {
			if err := sleep(ctx, 10*time.Millisecond, nil); err != nil {
				return nil, err
			}
			_ = sleep(ctx, rest-10*time.Millisecond, next)
			continue
		}
		a.dirty = a.dirty || tornSince.IsZero() && last.IsZero() // an effect may lie within what is restless
		v, err := a.capture(ctx)
		if err != nil {
			return nil, err
		}
		if tornSince.IsZero() {
			tornSince = time.Now()
		}
		stirred, again := a.motion.Stirred()
		if len(apps) == 0 {
			again, reacted = stirred, last
		}
		if v.torn && time.Since(tornSince) < tornTime || !again.Equal(reacted) && time.Since(start) < settleTime {
			_ = sleep(ctx, quietTime/2, nil)
			continue
		}
		// Taking the focus is a sign of life, but a slow app may act on the click after it.
		if len(apps) > 0 && time.Since(start) < wait.reaction {
			if _, changed := new(screen.View).Diff(before, v.screen); !changed {
				_ = sleep(ctx, quietTime, nil)
				continue
			}
		}
		still, err := a.display.Capture(ctx, a.display.Bounds)
		if err != nil {
			return nil, err
		}
		a.motion.Rest(still)
		a.wait = patience{}
		return v, nil
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Changed implements [screen.Surface].
func (a *App) Changed(ctx context.Context) error {
	if next, pending := a.motion.Next(); !pending {
		select {
		case <-next:
		case <-a.box.Done():
		case <-ctx.Done():
		}
	}
	// An animation would otherwise have its caller capture without a pause.
	return sleep(ctx, quietTime, nil)
}

// watchRest shows the tracker the pixels that are repainted between actions.
func (a *App) watchRest(ctx context.Context) {
	for {
		next, _ := a.motion.Next()
		if area := a.motion.Unsampled(); !area.Empty() {
			if img, err := a.display.Capture(ctx, area); err == nil {
				a.motion.Sample(img)
			}
			_ = sleep(ctx, sampleTime, nil)
		}
		select {
		case <-next:
		case <-ctx.Done():
			return
		}
	}
}
