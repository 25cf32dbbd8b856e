package window

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/person/api"
)

const (
	// gather is how long changes are left to pile up. The gate records a change
	// just before it stores it, and one action makes a dozen.
	gather     = 40 * time.Millisecond
	maxPending = 256
)

// Change says that something is worth asking about again. It holds no content.
type Change struct {
	Run  string `json:"run,omitempty"`
	Kind string `json:"kind"` // a ledger entry's kind, "live", or "many" when some were left out
}

// changes fans out to watchers without ever waiting for one.
type changes struct {
	mu       sync.Mutex // guards watchers, and the pending of each
	watchers map[*watcher]bool
}

type watcher struct {
	pending []Change
	wake    chan struct{}
}

func (c *changes) publish(change Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for w := range c.watchers {
		if len(w.pending) == maxPending {
			w.pending = []Change{{Kind: "many"}}
		} else if !slices.Contains(w.pending, change) {
			w.pending = append(w.pending, change)
		}
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

func (c *changes) watch() (w *watcher, stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watchers == nil {
		c.watchers = map[*watcher]bool{}
	}
	w = &watcher{wake: make(chan struct{}, 1)}
	c.watchers[w] = true
	return w, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watchers, w)
	}
}

// next waits for changes. It returns none once ctx has ended.
func (c *changes) next(ctx context.Context, w *watcher) (batch []Change) {
	for len(batch) == 0 {
		select {
		case <-ctx.Done():
			return nil
		case <-w.wake:
		}
		time.Sleep(gather)
		c.mu.Lock()
		batch, w.pending = w.pending, nil
		c.mu.Unlock()
	}
	return batch
}

// stream sends changes as server-sent events, or over a WebSocket if it is asked
// for one. The window does ask: a browser has only six plain connections to a
// server, and with a stream on each, nothing else would get through.
func (s *Service) stream(w http.ResponseWriter, r *http.Request, who api.Person) error {
	ctx := r.Context()
	watcher, stop := s.changes.watch()
	defer stop()
	send := func(data []byte) error {
		fmt.Fprintf(w, "event: change\ndata: %s\n\n", data)
		return http.NewResponseController(w).Flush()
	}
	if r.Header.Get("Upgrade") == "" {
		w.Header().Set("Content-Type", "text/event-stream")
	} else if socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"changes"}}); err != nil {
		return nil // Accept has answered
	} else {
		defer func() { _ = socket.CloseNow() }()
		ctx = socket.CloseRead(ctx)
		send = func(data []byte) error { return socket.Write(ctx, websocket.MessageText, data) }
	}
	for batch := []Change{{Kind: "many"}}; batch != nil; batch = s.changes.next(ctx, watcher) {
		member, err := s.config.People.Person(ctx, who.Name)
		if err != nil {
			break
		}
		for _, change := range batch {
			data, _ := json.Marshal(change) // two strings
			if (change.Run == "" || s.sees(ctx, member, change.Run)) && send(data) != nil {
				return nil
			}
		}
	}
	return nil
}

func (s *Service) sees(ctx context.Context, who api.Person, run string) bool {
	if who.Admin {
		return true
	}
	info, err := s.config.Gate.Info(ctx, run)
	return err == nil && who.Sees(info.Person)
}
