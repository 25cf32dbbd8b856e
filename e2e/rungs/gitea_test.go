package rungs_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/tool"
)

// connectGitea gives a host the shipped connector and all that its routes need,
// for the Gitea at address. It returns the flags that grant them.
func connectGitea(t *testing.T, h *testenv.Host, forge *testapp.Forge, address string) []string {
	t.Helper()
	site, dir := strings.TrimPrefix(address, "http://"), code(t, h)
	h.Pipe(forge.Token, "secret", "set", "gitea", "--site", site, "--kind", "token")
	h.Pipe(forge.Token, "secret", "set", "gitea-mcp", "--site", site, "--env", "GITEA_ACCESS_TOKEN")
	h.Pipe(testapp.Password, "secret", "set", "gitea-login", "--site", site, "--user", testapp.User)
	h.Belay("plugin", "add", "gitea-mcp", "--yes", "--read", dir, "--site", site, "--secret", "gitea-mcp", "--env", "GITEA_HOST="+address, "--", "python3", dir+"/gitea.py")
	h.Belay("connector", "add", "gitea", "--url", address, "--yes")
	return []string{"--site", site, "--secret", "gitea", "--plugin", "gitea-mcp", "--secret", "gitea-login"}
}

func TestGitea(t *testing.T) {
	forge, host := testapp.Gitea(t), newHost(t)
	grants := connectGitea(t, host, forge, forge.URL)
	repo := forge.NewRepo("private", true)
	issue := args{"repo": repo, "title": `Café "closed" & <b>`, "body": "Line one\n\nLine two"}

	t.Run("the browser is told of a better rung once", func(t *testing.T) {
		a := host.In(t).Agent(grants...)
		a.Do("open", "target", forge.URL+"/api/v1/version").Has("better rung (api)")
		a.Do("open", "target", forge.URL+"/api/healthz").Worked().Lacks("better rung")
	})

	t.Run("its own Swagger document drafts a working connector", func(t *testing.T) {
		h := host.In(t)
		page, err := http.Get(forge.URL + "/swagger.v1.json")
		if err != nil {
			t.Fatal(err)
		}
		defer page.Body.Close()
		document, _ := io.ReadAll(page.Body)
		h.Folder("api", map[string]string{"swagger.json": string(document)})
		h.Belay("connector", "add", "api/swagger.json", "--name", "drafted", "--url", forge.URL, "--secret", "gitea", "--yes")
		defer h.Belay("connector", "remove", "drafted")
		a := h.Agent(grants...)
		if found := a.Do("capabilities", "search", "create a label").Has("issue.create_label(").Text; len(found)+len(a.Do("capabilities").Text) > 4000 {
			t.Errorf("the agent is flooded:\n%s", a.Transcript())
		}
		where := args{"owner": testapp.User, "repo": "site"}
		approved(h, a, "issue.create_label", args{"owner": testapp.User, "repo": "site", "name": "bug", "color": "ff0000"}).Has("verified rung=api")
		call(a, "repository.repo_delete", where).Has("denied", "destructive")
	})

	for i, step := range []struct {
		rung tool.Rung
		then []string // what is taken away afterwards
	}{
		{tool.API, []string{"secret", "revoke", "gitea"}},
		{tool.MCP, []string{"plugin", "remove", "gitea-mcp"}},
		{tool.DOM, []string{"secret", "revoke", "gitea-login"}},
	} {
		t.Run("by "+string(step.rung), func(t *testing.T) {
			h, rung := host.In(t), " rung="+string(step.rung)
			defer func() {
				h.Belay(step.then...)
				at := slices.Index(grants, step.then[2]) // a run cannot be granted what is not there
				grants = slices.Delete(grants, at-1, at+1)
			}()
			has(t, h.Belay("ladder", "explain", "issue.create"), string(step.rung)+" chosen")
			a := h.Agent(grants...)
			approved(h, a, "issue.create", issue).Has("verified" + rung)
			equal(t, "prompts", prompts(h, a), 1)
			equal(t, "issues", len(forge.Issues(repo)), i+1)
			equal(t, "the title", any(forge.Issues(repo)[0].Title), issue["title"])

			approved(h, a, "issue.comment", args{"repo": repo, "number": i + 1, "body": "Seen it"}).Has("verified" + rung)
			call(a, "issue.list", args{"repo": repo}).Has("ok"+rung, "Café")
			approved(h, a, "issue.close", args{"repo": repo, "number": i + 1}).Has("verified" + rung)
			call(a, "file.read", args{"repo": repo, "path": "README.md"}).Has("ok"+rung, "# private")
			if got := forge.Issues(repo)[0]; got.State != "closed" || got.Comments != 1 {
				t.Errorf("the issue is %+v", got)
			}
			equal(t, "prompts", prompts(h, a), 3)
		})
	}

	t.Run("by the person", func(t *testing.T) {
		h := host.In(t)
		issue["repo"] = forge.Repo // public, so that it can be read back with no token
		a := h.Agent(grants...)
		id := call(a, "issue.create", issue).Has("yourself").Pending()
		h.Belay("approve", id)
		forge.API(http.MethodPost, "/repos/"+forge.Repo+"/issues", issue, nil)
		h.Belay("resume", a.Run)
		a.Do("wait", "approval", id).Has("verified rung=person")
		equal(t, "prompts", prompts(h, a), 1)
		equal(t, "issues", len(forge.Issues(forge.Repo)), 1)
		equal(t, "rungs passed over", len(events[ladder.Choice](t, h, a.Run, "rung")[0].PassedOver), 5)
	})
}
