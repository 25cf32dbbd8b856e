package sdk_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/belay-host/belay/internal/agent/model"
	"github.com/belay-host/belay/internal/agent/model/modeltest"
	"github.com/belay-host/belay/internal/agent/model/sdk"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

const key = "sk-marmot"

type answer struct {
	model.Event
	streamed string
	retries  int
}

func ask(t *testing.T, format model.Wire, s *modeltest.Server, change ...func(*model.Request)) (a answer) {
	t.Helper()
	req := model.Request{
		Endpoint: model.Endpoint{Wire: format, URL: s.URL, Model: "m", Key: key}, System: "Be brief.", MaxOutput: 100, CacheKey: "run",
		Tools:    []model.Tool{{Name: "open", Input: &tool.Schema{Type: "object", Properties: map[string]*tool.Schema{"target": {Type: "string"}}}}},
		Messages: []model.Message{{Text: "Go."}},
	}
	for _, f := range change {
		f(&req)
	}
	if format == model.Ollama {
		req.URL = strings.TrimSuffix(req.URL, "/v1")
	}
	new(sdk.Session).Ask(t.Context(), req, func(e model.Event) {
		if a.Event, a.streamed = e, a.streamed+e.Text; e.Retry != "" {
			a.retries++
		}
	})
	return a
}

func eachFormat(t *testing.T, test func(*testing.T, model.Wire)) {
	for _, format := range []model.Wire{model.Messages, model.Responses, model.Chat, model.Ollama} {
		t.Run(string(format), func(t *testing.T) { t.Parallel(); test(t, format) })
	}
}

func TestATurnAndItsAnswerGoRound(t *testing.T) {
	eachFormat(t, func(t *testing.T, format model.Wire) {
		calls := []model.Call{{ID: "call_1_0", Name: "open", Input: `{"target":"ą"}`}, {ID: "call_1_1", Name: "open", Input: `{"target":"b"}`}}
		s := modeltest.Script(t, modeltest.Turn{Text: "Opening both.", Calls: calls})
		a := ask(t, format, s)
		if a.Turn == nil {
			t.Fatal(a.Error)
		}
		if diff := cmp.Diff(calls, a.Turn.Calls); diff != "" || a.streamed != "Opening both." || a.Turn.Text != a.streamed {
			t.Errorf("streamed %q, got %+v\n%s", a.streamed, a.Turn, diff)
		}
		if want := (event.Usage{Input: 400, CacheRead: 600, Output: 50}); a.Usage != want {
			t.Errorf("usage %+v, want %+v", a.Usage, want)
		}
		ask(t, format, s, func(req *model.Request) {
			req.Messages = append(req.Messages, model.Message{Own: a.Turn.Own}, model.Message{Results: []model.Result{
				{ID: "call_1_0", Text: "one", Image: &tool.Image{MediaType: "image/png", Data: []byte("PIXELS")}}, {ID: "call_1_1", Text: "two", Failed: true},
			}})
		})
		if refused := s.Refused(); refused != nil {
			t.Fatal(refused)
		}
		second := s.Requests()[1]
		if diff := cmp.Diff([]string{"one", "two"}, second.Results); diff != "" {
			t.Error(diff)
		}
		want := map[model.Wire][]string{
			model.Messages: {`"signature":"sealed-`, `"clear_tool_uses_20250919"`, `"cache_control"`}, model.Responses: {`"encrypted_content":"sealed"`, `"prompt_cache_key":"run"`, `"store":false`},
		}
		for _, part := range append(want[format], "UElYRUxT", "Be brief.", `"target":{"type":"string"}`) {
			if !strings.Contains(second.Body.Raw, part) {
				t.Errorf("%s is missing from %s", part, second.Body.Raw)
			}
		}
		if got := second.Header.Get("X-Api-Key") + second.Header.Get("Authorization"); !strings.HasSuffix(got, key) {
			t.Errorf("the key came as %q", got)
		}
	})
}

func TestPassingFaultsAreRetried(t *testing.T) {
	eachFormat(t, func(t *testing.T, format model.Wire) {
		cut, overloaded := modeltest.Call("half"), modeltest.Call("half")
		cut.Cut, overloaded.Fails = true, "overloaded_error"
		a := ask(t, format, modeltest.Script(t, cut, overloaded, modeltest.Turn{Status: 429}, modeltest.Turn{Status: 529}, modeltest.Call("whole")))
		if a.Turn == nil || a.retries != 4 || len(a.Turn.Calls) != 1 || a.Turn.Calls[0].Name != "whole" {
			t.Errorf("after %d retries: %+v, %v", a.retries, a.Turn, a.Error)
		}
	})
}

func TestLastingFaultsAreNamed(t *testing.T) {
	eachFormat(t, func(t *testing.T, format model.Wire) {
		for _, c := range []struct {
			status       int
			text, reason string
			requests     int
		}{
			{http.StatusUnauthorized, "bad key " + key, "model_key_refused", 1},
			{http.StatusNotFound, "no model m", "no_such_model", 1},
			{http.StatusBadRequest, "prompt is too long", "context_full", 1},
			{http.StatusTemporaryRedirect, "moved", "model_refused", 1},
			{http.StatusInternalServerError, "down", "model_unavailable", 6},
		} {
			s := modeltest.Script(t, modeltest.Turn{Status: c.status, Text: c.text})
			a := ask(t, format, s)
			if a.Error == nil || a.Error.Reason != c.reason || len(s.Requests()) != c.requests || strings.Contains(a.Error.Message, key) {
				t.Errorf("HTTP %d: %v after %d requests", c.status, a.Error, len(s.Requests()))
			}
		}
	})
}

func TestAnErrorInAStreamIsTheSameError(t *testing.T) {
	eachFormat(t, func(t *testing.T, format model.Wire) {
		for _, c := range [][3]string{
			{"invalid_request_error", "Your input exceeds the context window.", "context_full"},
			{"authentication_error", "bad key " + key, "model_key_refused"},
			{"insufficient_quota", "You exceeded your quota.", "model_refused"},
			{"invalid_prompt", "It was flagged.", "model_refused"},
		} {
			if format == model.Ollama && c[2] != "context_full" {
				continue // its errors have only a message
			}
			s := modeltest.Script(t, modeltest.Turn{Fails: c[0], Text: c[1]})
			if a := ask(t, format, s); a.Error == nil || a.Error.Reason != c[2] || len(s.Requests()) != 1 || strings.Contains(a.Error.Message, key) {
				t.Errorf("%s: %v after %d requests", c[0], a.Error, len(s.Requests()))
			}
		}
	})
}

func TestTheStandInRefusesWhatTheServicesDo(t *testing.T) {
	eachFormat(t, func(t *testing.T, format model.Wire) {
		s := modeltest.Script(t, modeltest.Call("open"))
		own := ask(t, format, s).Turn.Own
		answer := model.Message{Results: []model.Result{{ID: "call_1_0", Text: "one"}}}
		broken := map[string][]model.Message{
			"a call with no answer": {{Text: "Go."}, {Own: own}, {Text: "And?"}},
			"an answer to no call":  {{Text: "Go."}, answer},
			"too long a prompt":     {{Text: strings.Repeat("word ", modeltest.Window)}},
		}
		if format != model.Ollama {
			broken["reasoning that was changed"] = []model.Message{{Text: "Go."}, {Own: bytes.ReplaceAll(own, []byte("sealed"), nil)}, answer}
		}
		if format == model.Messages {
			broken["an edited history"] = []model.Message{{Text: "Go on."}, {Own: own}, answer}
		}
		for name, messages := range broken {
			if a := ask(t, format, s, func(req *model.Request) { req.Messages = messages }); a.Error == nil || a.retries > 0 {
				t.Errorf("%s: %v after %d retries", name, a.Error, a.retries)
			}
		}
	})
}

func TestATurnCutAtItsLimitSaysSo(t *testing.T) {
	eachFormat(t, func(t *testing.T, format model.Wire) {
		a := ask(t, format, modeltest.Script(t, modeltest.Turn{Truncated: true, Calls: []model.Call{{Name: "open", Input: `{"target":"ht`}}}))
		if a.Turn == nil || a.Turn.Stop != model.Truncated {
			t.Errorf("got %+v, %v", a.Turn, a.Error)
		}
	})
}

func TestVendorsActionsAreOffered(t *testing.T) {
	for _, c := range []struct {
		format     model.Wire
		set        model.Toolset
		path, want string
	}{
		{model.Messages, model.Browser, "tools.1.type", "browser_toolset_20260801"},
		{model.Messages, model.Computer, "tools.1.configs.hold_key.enabled", "false"},
		{model.Messages, model.Browser, "tools.1.configs.[javascript_exec,file_upload,read_console,read_network].#.enabled", "[true,true,true,true]"},
		{model.Responses, model.Computer, "tools.1.type", "computer"},
	} {
		s := modeltest.Script(t, modeltest.Turn{Calls: []model.Call{{Toolset: c.set, Name: "screenshot", Input: "{}"}}})
		a := ask(t, c.format, s, func(req *model.Request) { req.Toolset = c.set })
		if got := s.Requests()[0].Body.Get(c.path).String(); got != c.want || a.Turn == nil || a.Turn.Calls[0].Toolset != c.set {
			t.Errorf("%s: %s is %q, and the turn %+v", c.format, c.path, got, a.Turn)
		}
	}
}
