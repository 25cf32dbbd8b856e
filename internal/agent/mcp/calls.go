package mcp

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/belay-host/belay/tool"
)

const (
	// grace is how long a call goes on after its caller has left. A client
	// whose stream broke is back by then; one that cancelled is obeyed.
	grace = 3 * time.Second
	// memory is how long the answer that nobody heard is kept.
	memory = 2 * time.Minute
)

// calls keeps a re-sent request from running twice. A client re-sends under a
// new id, so the id says nothing. Instead: when the caller of an action left
// before the answer, and the very next call is the same one, that call gets the
// first one's answer.
type calls struct {
	ctx context.Context
	run Run

	mu   sync.Mutex // guards last
	last *attempt
}

// attempt is one execution of a call, which several requests may wait on in
// turn. Whoever holds turn is the one waiting, and owns heard and left.
type attempt struct {
	key    string
	cancel context.CancelFunc
	done   chan struct{}
	reply  tool.Reply // set before done closes

	turn  chan struct{} // holds a value while it is taken
	heard bool
	left  time.Time
	timer *time.Timer
}

func newCalls(ctx context.Context, run Run) *calls { return &calls{ctx: ctx, run: run} }

func (c *calls) do(ctx context.Context, call tool.Call, observes bool) tool.Reply {
	key, _ := json.Marshal(call) // its arguments came from JSON
	c.mu.Lock()
	last := c.last
	if observes {
		c.last = nil // an agent that has looked again means what it sends next
	}
	c.mu.Unlock()
	if observes {
		return c.send(ctx, call)
	}
	if last != nil && last.key == string(key) {
		last.turn <- struct{}{}
		if !last.heard && time.Since(last.left) < memory {
			last.timer.Stop()
			return last.await(ctx)
		}
		<-last.turn
	}

	detached, cancel := context.WithCancel(c.ctx)
	a := &attempt{key: string(key), cancel: cancel, done: make(chan struct{}), turn: make(chan struct{}, 1)}
	a.turn <- struct{}{}
	c.mu.Lock()
	c.last = a
	c.mu.Unlock()
	go func() {
		defer cancel()
		a.reply = c.send(detached, call)
		close(a.done)
	}()
	return a.await(ctx)
}

// await waits for the answer and gives up the turn.
func (a *attempt) await(ctx context.Context) tool.Reply {
	defer func() { <-a.turn }()
	select {
	case <-a.done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		a.left, a.timer = time.Now(), time.AfterFunc(grace, a.cancel)
		return interrupted
	}
	a.heard = true
	return a.reply
}

var interrupted = tool.ReplyTo(tool.Fail("interrupted",
	"this call was cancelled while it ran, and may have taken effect. Look before you send it again."))

func (c *calls) send(ctx context.Context, call tool.Call) tool.Reply {
	reply, err := c.run.Call(ctx, call)
	switch {
	case ctx.Err() != nil && !reply.Outcome.Worked():
		return interrupted
	case err != nil:
		return tool.ReplyTo(err)
	}
	return reply
}
