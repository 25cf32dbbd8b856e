package run

import (
	"maps"
	"slices"
	"sync"

	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/tool"
)

// Mode says how an action reached its surface.
type Mode string

// The modes.
const (
	Background Mode = "background" // no pointer or focus moved
	Foreground Mode = "foreground"
	Simulated  Mode = "simulated" // gated and shown, not delivered
)

// Live is what a run is doing now, for whoever watches it.
type Live struct {
	Step    string       `json:"step,omitempty"`
	Tool    string       `json:"tool,omitempty"`
	Target  string       `json:"target,omitempty"`
	State   ladder.State `json:"state,omitempty"`
	Rung    tool.Rung    `json:"rung,omitempty"`
	Mode    Mode         `json:"mode,omitempty"`
	Surface tool.Surface `json:"surface,omitempty" doc:"browser or app:NAME"`
	URL     string       `json:"url,omitempty"`
	Title   string       `json:"title,omitempty"`
	Box     *Box         `json:"box,omitempty" doc:"The element that this step acted on, in the display's pixels"`
	Queued  bool         `json:"queued,omitempty" doc:"Waiting for a free sandbox"`
}

// Box is a rectangle on a display.
type Box struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

// Update says that a run started, ended or is doing something else.
type Update struct {
	Run  string `json:"run"`
	Live Live   `json:"live"`
}

// display is what a run shows its watchers.
type display struct {
	mu   sync.Mutex // guards live
	live Live
}

// Live returns what the run is doing now.
func (r *Run) Live() Live {
	r.display.mu.Lock()
	defer r.display.mu.Unlock()
	return r.display.live
}

// Show changes what watchers are told.
func (r *Run) Show(change func(*Live)) {
	r.display.mu.Lock()
	was := r.display.live
	change(&r.display.live)
	now := r.display.live
	r.display.mu.Unlock()
	if now != was {
		r.m.publish(Update{Run: r.ID(), Live: now})
	}
}

// Subscribe calls watch, which must not block, at each update.
func (m *Manager) Subscribe(watch func(Update)) (cancel func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watchers[&watch] = true
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.watchers, &watch)
	}
}

func (m *Manager) publish(u Update) {
	m.mu.Lock()
	watchers := slices.Collect(maps.Keys(m.watchers))
	m.mu.Unlock()
	for _, watch := range watchers {
		(*watch)(u)
	}
}
