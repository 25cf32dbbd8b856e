package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/tool"
)

// counter is a run whose replies count its calls.
type counter struct {
	calls atomic.Int32
	takes time.Duration
}

func (c *counter) Call(ctx context.Context, call tool.Call) (tool.Reply, error) {
	n := c.calls.Add(1)
	select {
	case <-ctx.Done():
		return tool.Reply{}, ctx.Err()
	case <-time.After(c.takes):
		return tool.Reply{Outcome: tool.OK, Summary: fmt.Sprint(call.Tool, n), Image: &tool.Image{MediaType: "image/png", Data: []byte{1}}}, nil
	}
}

func TestARequestSentAgainRunsOnce(t *testing.T) {
	click := tool.Call{Tool: "click", Args: map[string]any{"target": "e1"}}
	for name, c := range map[string]struct {
		takes, leaves, again time.Duration
		looks                bool
		want                 string
	}{
		"while it runs":            {takes: 10 * time.Second, leaves: time.Second, again: 2 * time.Second, want: "ok click1"},
		"before the break is seen": {takes: 10 * time.Second, leaves: 2 * time.Second, again: time.Second, want: "ok click1"},
		"after it ended unheard":   {takes: 2 * time.Second, leaves: time.Second, again: time.Minute, want: "ok click1"},
		"after it was cancelled":   {takes: time.Hour, leaves: time.Second, again: time.Minute, want: "error interrupted"},
		"after it was heard":       {takes: time.Second, leaves: time.Hour, again: 2 * time.Second, want: "ok click2"},
		"twice on purpose":         {takes: 2 * time.Second, leaves: time.Hour, again: time.Second, want: "ok click2"},
		"after another look":       {takes: 2 * time.Second, leaves: time.Second, again: time.Minute, looks: true, want: "ok click3"},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls := newCalls(t.Context(), &counter{takes: c.takes})
			first, cancel := context.WithTimeout(t.Context(), c.leaves)
			defer cancel()
			go calls.do(first, click, false)
			time.Sleep(c.again)
			if c.looks {
				calls.do(t.Context(), tool.Call{Tool: "snapshot"}, true)
			}
			if got := calls.do(t.Context(), click, false).String(); !strings.HasPrefix(got, c.want) {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		})
	}
}

func serve(t *testing.T, run Run) *Server {
	t.Helper()
	return New(t.Context(), run, "test")
}

func TestEveryToolIsListedAndExplainsItself(t *testing.T) {
	run := &counter{}
	fromClient, toServer := io.Pipe()
	fromServer, toClient := io.Pipe()
	s := serve(t, run)
	go func() { _ = s.ServeStream(t.Context(), fromClient, toClient); _ = toClient.Close() }()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.IOTransport{Reader: fromServer, Writer: toServer}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()

	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "clik"})
	if err != nil || len(result.Content) != 2 || result.StructuredContent != nil || run.calls.Load() != 1 {
		t.Fatalf("an unknown tool must reach the run, and answer with content only: %+v, %v", result, err)
	}
	list, err := session.ListTools(t.Context(), nil)
	if err != nil || len(list.Tools) != len(catalog.All()) {
		t.Fatalf("listed %+v, %v", list, err)
	}
	text, _ := json.Marshal(list)
	for _, taught := range []string{"ref from a snapshot", "role and name", "@412,230", "gone", "url, title"} {
		if !strings.Contains(string(text), taught) {
			t.Errorf("a client that drops the instructions is not told of %q", taught)
		}
	}
}

func TestABadLineEndsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		in := "\ufeff" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}` + " \r\nnot json\n\n[]\n" +
			`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"open","arguments":[]}}` + "\n" +
			`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"open"}}`
		if err := serve(t, &counter{takes: linger / 2}).ServeStream(t.Context(), strings.NewReader(in), &out); err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{`"instructions"`, "-32700", "-32600", "error bad_arguments", "ok open1"} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("%s is missing from %s", want, &out)
			}
		}
	})
}

func TestAnAgentIsTaughtInUnder8KB(t *testing.T) {
	var tools []*sdk.Tool
	for _, known := range catalog.All() {
		tools = append(tools, describe(known.Contract))
	}
	list, _ := json.Marshal(tools)
	t.Logf("%d bytes of instructions, %d of %d tools", len(Instructions), len(list), len(tools))
	if size := len(Instructions) + len(list); size >= 8000 {
		t.Errorf("the instructions and the tool list take %d bytes", size)
	}
}

func TestHTTPNeedsTheTokenAndItsOwnOrigin(t *testing.T) {
	server := httptest.NewServer(serve(t, &counter{}).Handler("tok"))
	defer server.Close()
	for _, c := range []struct {
		path, header, value string
		want                int
	}{
		{"/mcp", "Authorization", "Bearer tok", http.StatusOK},
		{"/mcp/tok", "X-None", "", http.StatusOK},
		{"/mcp", "X-None", "", http.StatusUnauthorized},
		{"/mcp", "Authorization", "Bearer other", http.StatusUnauthorized},
		{"/mcp/tok", "Origin", "http://page.example", http.StatusForbidden},
	} {
		req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+c.path,
			strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`))
		req.RequestURI, req.Header = "", http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, c.header: {c.value}}
		resp, err := server.Client().Do(req)
		if err != nil {
			t.Fatal(err)
		}
		if _ = resp.Body.Close(); resp.StatusCode != c.want {
			t.Errorf("%+v: got %d", c, resp.StatusCode)
		}
	}
	if _, err := Listen(t.Context(), "0.0.0.0:0"); tool.Reason(err) != "bad_address" {
		t.Errorf("listening beyond loopback: %v", err)
	}
}
