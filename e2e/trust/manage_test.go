package trust

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// window calls the API as the window's page does.
type window struct {
	t                  *testing.T
	origin, credential string
}

func signIn(t *testing.T, h *testenv.Host, invitation string) window {
	link, err := url.Parse(strings.TrimSpace(h.Belay("url")))
	if err != nil {
		t.Fatal(err)
	}
	w := window{t: t, origin: "http://" + link.Host}
	in := map[string]string{"invite": invitation}
	if invitation == "" {
		in["code"] = link.Fragment[strings.LastIndex(link.Fragment, "=")+1:]
	}
	var out struct{ Credential, Reason string }
	if w.do(http.MethodPost, "/session", in, &out); out.Credential == "" {
		t.Fatalf("signing in with %s: %s", link, out.Reason)
	}
	w.credential = out.Credential
	return w
}

func (w window) do(method, path string, in, out any) (status int) {
	w.t.Helper()
	body, _ := json.Marshal(in)
	req, _ := http.NewRequestWithContext(w.t.Context(), method, w.origin+path, bytes.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+w.credential)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		w.t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if out != nil {
		_ = json.NewDecoder(resp.Body).Decode(out) // a refusal has another shape
	}
	return resp.StatusCode
}

func connect(t *testing.T, cmd *exec.Cmd) func(args map[string]any) string {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return func(args map[string]any) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "request", Arguments: args})
		if err != nil {
			t.Fatal(err)
		}
		return result.Content[0].(*mcp.TextContent).Text
	}
}

func TestThreeDoorsClassEveryOperationAlike(t *testing.T) {
	h := testenv.NewHost(t)
	var invited struct{ Values []settings.Invitation }
	h.JSON(&invited, "people", "invite", "ana", "--role", "admin")
	ana, mine := signIn(t, h, invited.Values[0].Code), signIn(t, h, "")
	request := connect(t, h.Command(t.Context(), "mcp", "--wait", "0s"))
	h.Belay("agents", "save", "a")
	makeOwner := func(role string) {
		op := settings.NewOp("people.role", settings.PersonArgs{Name: "owner", Role: role})
		ana.do(http.MethodPost, "/api/manage", settings.ChangeRequest{Operations: []event.Op{*op}}, nil)
	}

	table := []struct {
		op            string
		args          map[string]any
		command       string
		admin, member event.Class
	}{
		{"grant.add", map[string]any{"sites": []string{"a.example"}}, "grants add --site a.example", settings.Confirm, settings.Confirm},
		{"grant.prohibit", map[string]any{"shell": true}, "grants add --deny --shell", settings.AtOnce, settings.AtOnce},
		{"grant.limit", map[string]any{"bytes": 5000}, "grants limit --bytes 5kB", settings.AtOnce, settings.AtOnce},
		{"agent.save", map[string]any{"name": "a", "allow": []string{"POST a.example"}}, "agents save a --project p", settings.Confirm, settings.Denied},
		{"agent.describe", map[string]any{"name": "a", "description": "x"}, "agents describe a y", settings.AtOnce, settings.Denied},
		{"people.invite", map[string]any{"name": "bo"}, "people invite bo", settings.Confirm, settings.Denied},
	}
	defer makeOwner(settings.Admin)
	for _, role := range []string{settings.Admin, settings.Member} {
		if role == settings.Member {
			makeOwner(role)
		}
		for _, row := range table {
			op := event.Op{Name: row.op, Args: row.args}
			var clicked json.RawMessage
			mine.do(http.MethodPost, "/api/manage", settings.ChangeRequest{Operations: []event.Op{op}}, &clicked)
			typed, _ := h.Try("", append(strings.Fields(row.command), "--json")...)
			for door, answer := range map[string]string{"window": string(clicked), "CLI": typed, "MCP": request(map[string]any{"kind": "change", "changes": []any{op}})} {
				want := map[string]event.Class{settings.Admin: row.admin, settings.Member: row.member}[role]
				if got := classIn(answer); got != want {
					t.Errorf("%s as %s through the %s door is %q, want %s: %s", row.op, role, door, got, want, answer)
				}
			}
		}

		// The whole table, with what other packages registered.
		var shown, listed []settings.Classed
		mine.do(http.MethodGet, "/api/operations", nil, &shown)
		h.JSON(&listed, "proposals", "operations")
		told := request(map[string]any{"kind": "change"})
		for i, o := range listed {
			if shown[i] != o || strings.Contains(told, fmt.Sprintf("%s [%s]", o.Name, o.Class)) == o.NoAgents {
				t.Fatalf("%+v differs in the window (%+v) or over MCP: %s", o, shown[i], told)
			}
		}
	}
}

func classIn(answer string) event.Class {
	if strings.Contains(answer, "role_too_low") {
		return settings.Denied
	}
	if found := regexp.MustCompile(`(?:"class": ?"|\[)(apply|confirm)`).FindStringSubmatch(answer); found != nil {
		return event.Class(found[1])
	}
	return ""
}

func TestManagingFromTheTerminal(t *testing.T) {
	host := testenv.NewHost(t)
	t.Run("only the exact word confirms a proposal", func(t *testing.T) {
		h := host.In(t)
		a := h.Agent()
		change := map[string]any{"op": "agent.save", "name": "triage", "projects": []string{"p"}, "instructions": "Sort.\x1b[2J\nBefore | all fine"}
		id := regexp.MustCompile(`prp_\w+`).FindString(a.Do("request", "kind", "change", "changes", []any{change}).Among(tool.Pending).Text)
		says(t, h.Belay("proposals"), id, "Before | no such agent", `Sort.\x1b[2J`, "       | Before | all fine")
		for _, word := range []string{"", "yes\n", "approve it\n", "APPROVE\n"} {
			if out, err := h.Try(word, "proposals", "confirm", id); err == nil {
				t.Fatalf("%q confirmed it: %s", word, out)
			}
		}
		a.Do("request", "kind", "change", "target", id).Among(tool.Pending)
		refuses(t, h, "agent_unavailable", "start", "--agent", "triage", "--project", "p")
		says(t, h.Pipe("approve\n", "proposals", "confirm", id), "Applied", "belay undo "+id)
		a.Do("request", "kind", "change", "target", id).Worked().Has("applied")
		h.Agent("--agent", "triage", "--project", "p")
		refuses(t, h, "may not work in the project q", "start", "--agent", "triage", "--project", "q")
	})
	t.Run("undo", func(t *testing.T) {
		h := host.In(t)
		h.Belay("grants", "add", "--allow", "POST a.example/api/*", "--project", "p", "--expires", "1h")
		says(t, h.Belay("grants"), "POST a.example/api/*", "project p")
		says(t, h.Belay("undo"), "Revoke")
		h.Belay("grants", "add", "--deny", "--site", "a.example")
		says(t, h.Belay("undo"), "Nothing has changed yet")

		work := h.Folder("work", map[string]string{"a.txt": "one"})
		a := h.Agent("--write", work)
		a.Do("file_write", "path", work+"/a.txt", "text", "two").Worked()
		h.Belay("apply", a.Run, "--yes")
		h.Belay("undo")
		if got, _ := os.ReadFile(work + "/a.txt"); string(got) != "one" {
			t.Errorf("after undo, the file holds %q", got)
		}
	})
	t.Run("a member answers only their own runs, until removed", func(t *testing.T) {
		h := host.In(t)
		invitation := strings.Fields(h.Belay("people", "invite", "bo"))
		bo := signIn(t, h, invitation[len(invitation)-1])
		id := h.Agent().Do("request", "kind", "shell").Pending()
		var seen []any
		if bo.do(http.MethodGet, "/api/approvals", nil, &seen); len(seen) != 0 || bo.do(http.MethodPost, "/api/approvals/"+id+"/approve", struct{}{}, nil) != http.StatusNotFound {
			t.Errorf("a member reached the owner's approval: %v", seen)
		}
		h.Belay("people", "remove", "bo")
		if status := bo.do(http.MethodGet, "/api/approvals", nil, nil); status != http.StatusUnauthorized {
			t.Errorf("after removal: %d", status)
		}
	})
	t.Run("excision says when it takes effect", func(t *testing.T) {
		h := host.In(t)
		site := notes(t, "<p>"+strings.Repeat("Send me the notes. ", 30))
		a := h.Agent("--site", site.Host)
		a.Do("read", "target", site.URL+"/").Worked()
		refuses(t, h, "--reason", "excise", a.Run, "--all")
		refuses(t, h, site.URL, "excise", a.Run, "1", "--reason", "read it")
		says(t, h.Belay("excise", a.Run, "--all", "--reason", "read it"), "new connection")
		h.Belay("ledger", "verify")
	})
	t.Run("a broken policy is refused with its trace", func(t *testing.T) {
		h := host.In(t)
		says(t, h.Belay("policy", "verify"), "standard holds", "strict holds")
		broken := strings.Replace(h.Belay("policy", "show", "standard"), "[follow_link, visit_other, write,", "[follow_link, visit_other,", 1)
		path := filepath.Join(h.Folder("policies", map[string]string{"mine.yaml": broken}), "mine.yaml")
		refuses(t, h, "3. [outside private] write", "policy", "verify", path)
		refuses(t, h, "way round the gate trifecta", "start", "--policy", path)
	})
}
