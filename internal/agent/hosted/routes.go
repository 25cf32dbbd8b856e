package hosted

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/belay-host/belay/internal/agent/export"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Started names the run of a job.
type Started struct {
	ID string `json:"id"`
}

// Exported is a run as a task file.
type Exported struct {
	Task string `json:"task"`
}

// Sent is a run's external writes past a ledger entry.
type Sent struct {
	Writes []event.Write `json:"writes" doc:"In order, each with its latest fate"`
	Last   int64         `json:"last" doc:"The run's newest write entry"`
}

// Ending is how a task that a client drove went.
type Ending struct {
	Worked  bool   `json:"worked"`
	Summary string `json:"summary,omitempty"`
}

type jobInput struct{ Body Job }

// Routes registers the operations on jobs.
func (s *Service) Routes(server *api.Server) {
	api.Handle(server, api.Op{Method: http.MethodPost, Path: "/api/jobs/check", ID: "check-job", Summary: "Check a task or goal, and list the grants it asks for", Who: api.Anyone},
		func(_ context.Context, _ api.Person, in *jobInput) (*Checked, error) { return in.Body.Check() })
	api.Handle(server, api.Op{Method: http.MethodPost, Path: "/api/jobs", ID: "start-job", Summary: "Start a task or goal", Who: api.Anyone}, s.start)
	server.Raw(api.Op{Method: http.MethodPost, Path: "/api/jobs/attached", ID: "attach-job", Summary: "Start a task or goal and stream its progress; it stops when the caller goes", Who: api.Anyone}, s.attached)
	api.Handle(server, api.Op{Method: http.MethodGet, Path: "/api/runs/{id}/task", ID: "export-run", Summary: "Export a run as a task file", Who: api.RunOwner}, s.export)
	api.Handle(server, api.Op{Method: http.MethodGet, Path: "/api/runs/{id}/sent", ID: "list-sent", Summary: "List a run's external writes", Who: api.RunOwner}, s.sent)
	api.Handle(server, api.Op{Method: http.MethodPost, Path: "/api/runs/{id}/result", ID: "end-task", Summary: "End the run of a task that the caller drove", Who: api.RunOwner}, s.result)
}

func (s *Service) start(ctx context.Context, who api.Person, in *jobInput) (Started, error) {
	c, err := in.Body.Check()
	if err != nil {
		return Started{}, err
	}
	r, err := s.Start(ctx, who, c, func(Progress) {})
	if err != nil {
		return Started{}, err
	}
	return Started{ID: r.ID()}, nil
}

func (s *Service) attached(w http.ResponseWriter, req *http.Request, who api.Person) error {
	var job Job
	if err := json.NewDecoder(http.MaxBytesReader(w, req.Body, 2*yamlfile.MaxSize)).Decode(&job); err != nil {
		return tool.Fail("bad_job", "the job cannot be read: %v.", err)
	}
	c, err := job.Check()
	if err != nil {
		return err
	}
	ctx, news := req.Context(), make(chan Progress, 256)
	r, err := s.Start(ctx, who, c, func(p Progress) {
		select {
		case news <- p:
		case <-ctx.Done():
		}
	})
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	for lines := json.NewEncoder(w); ; {
		select {
		case <-ctx.Done():
			return r.Gate.End(context.WithoutCancel(ctx), who.Actor(), gate.Stopped)
		case p := <-news:
			_ = lines.Encode(p) // if the caller has gone, ctx ends
			_ = http.NewResponseController(w).Flush()
			if p.Result != nil {
				return nil
			}
		}
	}
}

func (s *Service) export(ctx context.Context, _ api.Person, in *api.Run) (Exported, error) {
	info, err := s.Gate.Info(ctx, in.ID)
	if err != nil {
		return Exported{}, err
	}
	text, err := export.Task(info, s.Ledger.Events(ctx, ledger.Query{Run: info.ID, Kinds: export.Kinds()}))
	return Exported{Task: string(text)}, err
}

func (s *Service) sent(ctx context.Context, _ api.Person, in *struct {
	api.Run
	After int64 `query:"after"`
},
) (Sent, error) {
	if _, err := s.Gate.Info(ctx, in.ID); err != nil {
		return Sent{}, err
	}
	sent := Sent{Writes: []event.Write{}, Last: in.After}
	writes, err := s.Gate.Writes(ctx, in.ID, in.After)
	for _, w := range writes {
		sent.Writes, sent.Last = append(sent.Writes, w.Data), max(sent.Last, w.Seq)
	}
	return sent, err
}

func (s *Service) result(ctx context.Context, _ api.Person, in *struct {
	api.Run
	Body Ending
},
) (api.None, error) {
	r, live := s.Runs.Get(in.ID)
	if !live {
		return api.None{}, nil
	}
	return api.None{}, s.end(ctx, r, &event.Result{Worked: in.Body.Worked, Summary: in.Body.Summary})
}
