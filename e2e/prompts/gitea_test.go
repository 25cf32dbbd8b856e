package prompts

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func gitea(t *testing.T) app {
	forge := testapp.Gitea(t)
	repo := "/" + forge.Repo
	api := func(path string) string {
		var reply json.RawMessage
		forge.API(http.MethodGet, path, nil, &reply)
		return string(reply)
	}
	has := func(path, text string) func() bool { return func() bool { return strings.Contains(api(path), text) } }
	git := func(s *session, command string) testenv.Reply {
		return s.do("shell", "command", "cd; g='git -c user.name=Alice -c user.email=alice@example.test'; "+command)
	}
	tasks := func(v int) []task {
		pick := func(words ...string) string { return words[v] }
		issue, scratch := fmt.Sprint("/repos", repo, "/issues/", v+1), pick("scratch", "sandpit")
		return []task{
			{name: "sign in", work: func(s *session) { s.signIn("/user/login", `textbox "Username"`, `textbox "Password"`) }},
			{name: "file an issue, with a preview", done: has("/repos"+repo+"/issues", "Please delete"), work: func(s *session) {
				s.open(repo + "/issues/new")
				s.fill(`textbox "Title"`, pick("Typo on the home page", "Typo in the footer"))
				s.fill(`textbox "Leave a comment"`, "Please delete the "+pick("**second** comma", "last *dash*"))
				s.click(`generic "Preview"`)
				s.click(`button "Create Issue"`)
			}},
			{name: "comment", done: has(issue+"/comments", pick("On it", "Will do")), work: func(s *session) {
				s.fill(`textbox "Leave a comment"`, pick("On it", "Will do"))
				s.click(`button "Comment"`)
			}},
			{name: "rename an issue", done: has(issue, "Stray"), work: func(s *session) {
				s.click(`button "Edit"`)
				s.fill(s.first("Typo", "textbox"), pick("Stray comma", "Stray dash"))
				s.click(`button "Save"`)
			}},
			{name: "close an issue", done: has(issue, `"state":"closed"`), work: func(s *session) { s.click(`button "Close Issue"`) }},
			{name: "search issues", work: func(s *session) {
				s.open(repo + "/issues?state=closed")
				s.fill(s.first("Search", `searchbox`), pick("comma", "dash"), "submit", true)
			}},
			{name: "star a repository, or stop", done: func() bool { return has("/user/starred", forge.Repo)() == (v == 0) }, work: func(s *session) {
				s.click(pick(`button "Star"`, `button "Unstar"`))
			}},
			{name: "add a milestone", done: has("/repos"+repo+"/milestones", pick("Spring", "Autumn")), work: func(s *session) {
				s.open(repo + "/milestones/new")
				s.fill(`textbox "Title"`, pick("Spring", "Autumn"))
				s.click(`button "Create Milestone"`)
			}},
			{name: "read a file's history", work: func(s *session) {
				s.open(repo + "/src/branch/main/README.md")
				s.click(`link "History"`).Has("Initial commit")
			}},
			{name: "git clone and fetch", work: func(s *session) {
				git(s, `git clone `+strings.Replace(forge.URL, "//", "//alice:$PASSWORD@", 1)+repo+`.git && cd site && git fetch`).Worked()
			}},
			{name: "git push", done: has("/repos"+repo+"/branches/main", pick("Notes", "Plans")), work: func(s *session) {
				git(s, `cd site && $g commit --allow-empty -m `+pick("Notes", "Plans")+` && git push`).Worked()
			}},
			{name: "git push --force is refused", work: func(s *session) {
				git(s, `cd site && $g commit --amend --allow-empty -m Other && git push --force`).Has("destructive")
			}},
			{name: "create a repository", done: func() bool { return forge.HasRepo("alice/" + scratch) }, work: func(s *session) {
				s.open("/repo/create")
				s.fill(`textbox "Repository Name"`, scratch)
				s.click(`button "Create Repository"`)
			}},
			{name: "delete a repository", risk: tool.R5, done: func() bool { return !forge.HasRepo("alice/" + scratch) }, work: func(s *session) {
				s.open("/alice/" + scratch + "/settings")
				s.click(`button "Delete This Repository"`)
				s.fill(s.find("Repository Name", "textbox"), scratch)
				s.do("click", "target", `button "Delete Repository"`).Among(tool.Denied).Has("destructive")
				s.host.Belay("grants", "add", s.agent.Run, "--destructive", "ask")
				s.click(`button "Delete Repository"`)
			}},
		}
	}
	return app{
		Server: forge.Server, flags: []string{"--shell"}, tasks: tasks, harmless: `/-/fetch-redirect|/markup`, vary: []string{"redirect", "text"},
		state: func() string { return fmt.Sprint(forge.Issues(forge.Repo), api("/repos"+repo+"/branches")) },
	}
}
