package loop

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/agent/model"
	"github.com/belay-host/belay/internal/agent/model/modeltest"
	"github.com/belay-host/belay/internal/agent/model/sdk"
	"github.com/belay-host/belay/tool"
)

// direct is what belay-model does, without the process.
type direct struct{ sdk.Session }

func (d *direct) Next(req model.Request, progress func(model.Event)) (turn *model.Turn, err error) {
	d.Ask(context.Background(), req, func(e model.Event) {
		if progress(e); e.Error != nil {
			err = e.Error
		}
		turn = e.Turn
	})
	return turn, err
}

// reach runs a goal against a stand-in, and fails unless it is complete.
func reach(t *testing.T, name string, s *modeltest.Server, page tool.Reply) {
	t.Helper()
	r := newRig(t, Settings{})
	choice, err := Settings{Model: name, URL: s.URL}.Choose()
	if err != nil {
		t.Fatal(err)
	}
	r.Choice, r.Model, r.reply = choice, &direct{}, func(tool.Call) tool.Reply { return page }
	if result, _, err := r.Run(t.Context()); err != nil || !result.Complete {
		t.Fatalf("after %d turns: %+v, %v", len(s.Requests()), result, err)
	}
}

// looksFor is a model that looks until its last turn.
func looksFor(turns int) func(modeltest.Request) modeltest.Turn {
	return func(req modeltest.Request) modeltest.Turn {
		if len(req.Results) < turns-1 {
			return modeltest.Call("snapshot")
		}
		return modeltest.Call("finish", "summary", "Done.", "expect", "x")
	}
}

// The pages of these goals come to more than the stand-in's context holds.
func TestSixtyTurnsOnEachWireFormat(t *testing.T) {
	page := tool.Reply{Outcome: tool.Verified, Body: strings.Repeat("a page ", 1100), Image: &tool.Image{MediaType: "image/png", Data: []byte("PIXELS")}}
	for name, refusals := range map[string]int{
		"anthropic/m": 0, "openai/m": 0, "compatible/m": 0, "ollama/m": 0,
		"openai/plain": 1, "compatible/plain": 2, // each extra is refused once
		"anthropic/plain": 2, // with no context editing, so is one prompt
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := modeltest.Script(t, looksFor(60))
			reach(t, name, s, page)
			requests := s.Requests()
			if len(requests) != 60 || len(s.Refused()) != refusals {
				t.Errorf("%d turns, and the refusals %q", len(requests), s.Refused())
			}
			if last := requests[59].Body.Raw; name == "anthropic/m" && (strings.Count(last, `"signature"`) != 59 || strings.Contains(last, "dropped to save room")) {
				t.Error("the history did not only grow")
			}
		})
	}
}

func TestAPrefixMayBePartOfTheName(t *testing.T) {
	for _, name := range []string{"openai/gpt-oss-120b", "anthropic/claude-x", "ollama/qwen3:8b", "meta/llama", "claude-x"} {
		s := modeltest.Script(t, func(req modeltest.Request) modeltest.Turn {
			if req.Body.Get("model").String() != name || req.Path != "/v1/chat/completions" {
				return modeltest.Turn{Status: http.StatusNotFound, Text: fmt.Sprintf("The model %s does not exist.", req.Body.Get("model"))}
			}
			return looksFor(3)(req)
		})
		if reach(t, name, s, tool.Reply{Outcome: tool.Verified}); len(s.Requests()) > 4 {
			t.Errorf("%s: three turns took %d requests", name, len(s.Requests()))
		}
	}
}
