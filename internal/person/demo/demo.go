// Package demo shows Belay at work with no account, key or network: a scripted
// agent does a real task, through the real gate and sandboxes, on a practice
// site that the host serves on loopback.
package demo

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Line is one line of the demo's story.
type Line struct {
	Step   string `json:"step,omitempty"` // set when Text is a reply
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
}

// Service starts demos, and tells the story of the latest.
type Service struct {
	Runs   *run.Manager
	Ledger *ledger.Ledger
	HasApp func(ctx context.Context, name string) bool

	mu    sync.Mutex // guards the fields below
	run   string
	story chan Line
}

// maxLines is more than a story has, so that telling it never waits for a listener.
const maxLines = 256

// Started is a demo that has begun.
type Started struct {
	ID string `json:"id" doc:"Its run"`
}

type startInput struct {
	Quick bool `query:"quick" doc:"Do not pause between steps"`
}

// Routes registers the demo's operations.
func (s *Service) Routes(server *api.Server) {
	api.Handle(server, api.Op{Method: http.MethodPost, Path: "/api/demo", ID: "start-demo", Summary: "Start the demo"}, s.start)
	server.Raw(api.Op{Method: http.MethodGet, Path: "/api/demo/{id}", ID: "follow-demo", Summary: "Stream the demo's story as JSON Lines"}, s.follow)
}

func (s *Service) start(ctx context.Context, who api.Person, in *startInput) (Started, error) {
	site, err := startSite()
	if err != nil {
		return Started{}, err
	}
	access := tool.Access{Sites: []string{site.host}, Project: "demo"}
	if s.HasApp(ctx, calculator) {
		access.Apps = []string{calculator}
	}
	r, err := s.Runs.StartFor(ctx, who, client.StartRequest{Name: "Demo: book a mountain hut", Door: "demo", Access: access})
	if err != nil {
		_ = site.server.Close()
		return Started{}, err
	}
	r.OnEnd(func() { _ = site.server.Close() })
	story := make(chan Line, maxLines)
	s.mu.Lock()
	s.run, s.story = r.ID(), story
	s.mu.Unlock()
	p := &play{run: r, site: site, withApp: access.Apps != nil, pace: 700 * time.Millisecond, tell: func(l Line) {
		if story <- l; l.Step == "" {
			_ = r.Record(r.Context(), event.Story{Text: l.Text}) // the window's timeline shows it; the next step reports a fault
		}
	}}
	if in.Quick {
		p.pace = 0
	}
	go func() {
		defer close(story)
		failure := p.act(r.Context())
		if failure != nil && s.takenOver(r) {
			p.tell(Line{Text: "You took over, and the screen is no longer as the script left it. A real agent would look again; the script ends here."})
			failure = nil
		}
		p.end(failure)
	}()
	return Started{ID: r.ID()}, nil
}

func (s *Service) takenOver(r *run.Run) bool {
	for e := range ledger.Select[event.Handover](context.WithoutCancel(r.Context()), s.Ledger, ledger.Query{Run: r.ID()}) {
		if e.Data.To == event.TakenOver {
			return true
		}
	}
	return false
}

func (p *play) end(failure error) {
	ctx := context.WithoutCancel(p.run.Context())
	if failure == nil {
		time.Sleep(2 * p.pace) // leave the result on screen
		p.run.Leave(ctx, "agent")
		return
	}
	p.tell(Line{Text: failure.Error(), Failed: true})
	if err := p.run.Gate.End(ctx, "host", gate.Failed); err != nil {
		slog.Error("end the demo", "error", err)
	}
}

func (s *Service) follow(w http.ResponseWriter, req *http.Request, _ api.Person) error {
	s.mu.Lock()
	id, story := s.run, s.story
	s.mu.Unlock()
	if id != req.PathValue("id") {
		return tool.Fail("no_such_run", "that is not the latest demo. Start another with `belay demo`.")
	}
	w.Header().Set("Content-Type", "application/jsonl")
	for {
		select {
		case line, more := <-story:
			if !more {
				return nil
			}
			_ = json.NewEncoder(w).Encode(line) // a listener that has gone ends the request
			_ = http.NewResponseController(w).Flush()
		case <-req.Context().Done():
			return nil
		}
	}
}
