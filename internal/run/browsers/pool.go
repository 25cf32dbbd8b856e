package browsers

import (
	"context"
	"os"
	"sync"
	"time"
)

const (
	defaultIdle = 5 * time.Minute
	// A start takes a second of processor time, so the next browser is not
	// started at the moment when a run most wants that, or the host may be quitting.
	afterTaking = 20 * time.Second
	afterRun    = 300 * time.Millisecond
	pause       = 2 * time.Second // in the runs' work, for which such a start then waits
)

// pool holds at most one browser that no run has used.
type pool struct {
	start  func(context.Context) (instance, error)
	busy   func() bool   // a run is using its browser
	idle   time.Duration // how long it is kept; zero keeps none
	life   context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu    sync.Mutex // guards the fields below
	spare *spare
	timer *time.Timer // of the next refill
}

// spare is a browser that is starting or waiting.
type spare struct {
	offer chan instance // closed if it will never be offered
}

func newPool(ctx context.Context, start func(context.Context) (instance, error), busy func() bool) *pool {
	p := &pool{start: start, busy: busy, idle: defaultIdle}
	if idle, err := time.ParseDuration(os.Getenv("BELAY_WARM_BROWSER")); err == nil {
		p.idle = idle
	}
	p.life, p.cancel = context.WithCancel(ctx)
	return p
}

// refill starts a spare after a delay, unless there is one by then.
func (p *pool) refill(delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
	}
	if delay > 0 {
		p.timer = time.AfterFunc(delay, func() {
			if p.busy() && p.life.Err() == nil {
				p.refill(pause)
			} else {
				p.refill(0)
			}
		})
		return
	}
	if p.spare != nil || p.idle <= 0 || p.life.Err() != nil {
		return
	}
	s := &spare{offer: make(chan instance)}
	p.spare = s
	p.work.Go(func() { p.keep(s) })
}

// keep starts a browser and holds it until it is taken, has died or has waited too long.
func (p *pool) keep(s *spare) {
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.spare == s {
			p.spare = nil
		}
		close(s.offer)
	}()
	in, err := p.start(p.life)
	if err != nil {
		return // whoever wants one starts their own, and hears why not
	}
	idle := time.NewTimer(p.idle)
	defer idle.Stop()
	select {
	case s.offer <- in:
		return
	case <-in.Done():
	case <-idle.C:
	case <-p.life.Done():
	}
	_ = in.Close() // what a failed close leaves, the runtime's end takes
}

// take returns the spare, or else a browser that it starts.
func (p *pool) take(ctx context.Context) (instance, error) {
	p.mu.Lock()
	s := p.spare
	p.spare = nil
	p.mu.Unlock()
	defer p.refill(afterTaking)
	if s != nil {
		select {
		case in, ok := <-s.offer:
			if ok {
				return in, nil
			}
		case <-ctx.Done():
			return instance{}, ctx.Err()
		}
	}
	return p.start(ctx)
}

func (p *pool) close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.work.Wait()
}
