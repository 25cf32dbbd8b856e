package window_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-host/belay/internal/testing/testenv"
)

func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

func TestSettings(t *testing.T) {
	host := testenv.NewHost(t)
	window := open(t, host.Belay("url"))
	step := func(name string, test func(*testing.T, *testenv.Host, *page)) {
		t.Run(name, func(t *testing.T) { test(t, host.In(t), window.in(t)) })
	}

	step("a new install", func(_ *testing.T, _ *testenv.Host, p *page) {
		p.shows("Run the demo", "belay connect claude-code").look("welcome")
		p.keys("n").shows("Start run").look("new-run")
		for screen, text := range map[string]string{
			"Schedules": "No schedules", "Grants": "No grants", "Secrets": "No secrets", "Agents": "No saved agents",
			"People": "only on this computer", "Profiles": "No profiles", "Plugins": "No plugins",
		} {
			p.click(screen).shows(text).look("empty-" + strings.ToLower(screen))
		}
	})

	step("grants and undo", func(t *testing.T, h *testenv.Host, p *page) {
		p.click("Grants", "Add a rule").fill("Sites", "wiki.example").enter().fill("Sites", "docs.example").look("add-rule")
		p.click("Grant").shows("Undo")
		expect(t, h.Belay("grants"), "wiki.example", "docs.example")
		p.click("Revoke wiki.example").shows("Done: Revoke").look("grants")
		if grants := h.Belay("grants"); strings.Contains(grants, "wiki.example") {
			t.Fatalf("still granted:\n%s", grants)
		}
		p.click("Undo", "Runs").shows("Undoing this widens access").click("Confirm").lacks("Undoing this widens access")
		expect(t, h.Belay("grants"), "wiki.example")
	})

	step("questions and proposals", func(t *testing.T, h *testenv.Host, p *page) {
		const markup = `<img src=x onerror="alert(1)"> Which hut?`
		agent := h.Agent("--name", "Plan the <b>trip</b>")
		p.click("Runs").shows("Plan the <b>trip</b>").await(false, "pounce")
		access := agent.Do("request", "kind", "site", "target", "maps.example", "reason", "to find the trail").Pending()
		question := agent.Do("request", "kind", "question", "target", markup+"\u202e").Pending()
		agent.Do("request", "kind", "change", "reason", "so that I need not ask again", "changes", []any{
			map[string]any{"op": "grant.add", "args": map[string]any{"project": "default", "sites": []string{"huts.example"}}},
		})
		p.shows(markup+`\u202e`, "An agent proposes", "Before", "After").look("inbox")
		expect(t, h.Belay("approvals"), access) // the click that met its card as it appeared did nothing

		p.click("Confirm").lacks("An agent proposes")
		expect(t, h.Belay("grants"), "huts.example")
		p.fill("Your answer", "The upper one").click("Send answer").lacks("Your answer")
		agent.Do("wait", "approval", question).Has("The upper one")
		p.click("More ways to approve").shows("Allow for this project").look("wider-scopes").click("Deny and stop").shows("Stopped")
	})

	step("secrets", func(t *testing.T, h *testenv.Host, p *page) {
		p.click("Secrets", "Use an encrypted file").fill("Passphrase", "a long passphrase").click("Create").lacks("cannot be reached")
		p.click("Add a secret").fill("Name", "wiki").fill("Value", "s3cret-value-77").fill("Sites", "wiki.example").look("add-secret")
		p.click("Store").shows("Configured")
		p.click("Add a secret").fill("Name", "wiki").shows("This would replace it").fill("Name", "api").fill("User name", "sam").click("Type the real value")
		p.choose("Kind", "token").fill("Value", "t0ken-value-77").fill("Sites", "api.example").click("Store").shows("api.example").lacks("typed for real").lacks("sam")
		p.click("Revoke api", "Revoke").lacks("api.example")
		h.Agent("--secret", "wiki")
		p.shows("Authorized").look("secrets").click("Revoke wiki", "Revoke").shows("No secrets")
		if strings.Contains(h.Belay("ledger", "show", "--json"), "s3cret-value-77") {
			t.Error("the value is in the ledger")
		}
	})

	step("agents", func(t *testing.T, h *testenv.Host, p *page) {
		p.click("Agents", "Save an agent").fill("Name", "triage").fill("Description", "Sorts new issues")
		p.fill("Changes it may make", "issue.create acme/site").look("add-agent").click("Save").shows("1 pre-authorised action").look("agents")
		expect(t, h.Belay("grants"), "acme/site")
		p.click("Save an agent").fill("Name", "triage").shows("This would replace it").click("Cancel")
	})

	step("schedules", func(t *testing.T, h *testenv.Host, p *page) {
		p.click("Schedules", "Add a schedule").fill("Name", "morning").fill("When", "at nine").click("A task file")
		p.fill("Task", "name: Morning check\nsteps:\n  - finish: {summary: all quiet}\n").shows("1 step").click("Add").shows("at nine")
		p.look("add-schedule").fill("When", "0 9 1 1 *").click("Add").shows("as owner")
		p.click("morning", "Run now").shows("Open the run").click("Pause").shows("Paused").look("schedules")
		p.click("Edit morning").fill("When", "0 8 1 1 *").look("edit-schedule").click("Save").shows("0 8 1 1 *")
		expect(t, h.Belay("runs"), "morning")
		p.shows("summary: all quiet").click("Add a schedule").fill("Name", "morning").shows("This would replace it").click("Cancel")
		p.click("Remove", "Remove").shows("No schedules")
	})

	step("plugins and tools", func(t *testing.T, h *testenv.Host, p *page) {
		server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
		server.AddTool(&mcp.Tool{Name: "list_notes", Description: "Lists <i>notes</i>.", InputSchema: map[string]any{"type": "object"}}, nil)
		serve := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
		var stalled, abandoned atomic.Bool
		remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/slow" {
				serve.ServeHTTP(w, r)
				return
			}
			_, _ = io.Copy(io.Discard, r.Body)
			stalled.Store(true)
			<-r.Context().Done()
			abandoned.Store(true)
		}))
		defer remote.Close()
		defer remote.CloseClientConnections()
		p.click("Plugins", "Add a plugin").fill("Name", "slow").fill("Command or address", remote.URL+"/slow").click("Review", "Install")
		testenv.Until(t, "the install has begun", stalled.Load)
		p.click("Cancel")
		testenv.Until(t, "the install has been given up", abandoned.Load)
		expect(t, h.Belay("proposals", "--all"), "Add the plugin slow")
		if strings.Contains(h.Belay("ledger", "show"), "deadline") {
			t.Error("the install ran into its time limit, and was not cancelled")
		}
		p.shows("No plugins").click("Add a plugin").fill("Name", "notes").fill("Command or address", remote.URL).click("Review")
		p.shows("Install notes?", "Publisher", "Code source", "Network", "Credentials", "Updates").look("plugin-card")
		p.click("Install").shows("1 tool").click("notes").shows("Lists <i>notes</i>.").look("plugins")
		expect(t, h.Belay("plugin", "list"), "notes")
		p.click("Phone and chat").shows("Your cards wait only here").click("Add a way").look("add-channel").click("Cancel")
		p.click("Tools").shows("checks pass", "snapshot").look("tools")
	})

	step("people", func(t *testing.T, h *testenv.Host, p *page) {
		p.click("People", "Invite").fill("Name", "ana").click("Create invitation").shows("#invite=").look("invitation")
		link, err := chromedp.Run(p.ctx, chromedp.Text(chromedp.CSS("dialog code")))
		must(t, err)
		ana := open(t, link).shows("Run the demo").lacks("Secrets").lacks("Plan the")
		p.click("Close").lacks("the code expires").shows("ana").look("people").click("Remove ana", "Remove")
		ana.shows("This window is signed out").look("signed-out")
	})

	step("a step that is tried again shows once, and whole", func(_ *testing.T, h *testenv.Host, p *page) {
		long := "/nowhere/" + strings.Repeat("a", 240) + "/the-end"
		agent := h.Agent("--name", "Patient")
		for range 40 {
			agent.Do("click", "target", long)
		}
		p.click("Runs", "Patient").shows("tried 40 times").click("Click").shows(long)
	})

	step("ledger", func(_ *testing.T, _ *testenv.Host, p *page) {
		p.click("Ledger", "Older").shows(" to 1").click("Newer")
		p.click("Ledger", "Verify").shows("every decision replays")
		p.click("Change").fill("Days", "7").click("Save").shows("kept for 7 days").look("ledger")
		p.click("Runs").shows("Earlier").look("runs")
	})
}
