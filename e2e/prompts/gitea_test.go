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

func gitea(t *testing.T, h *testenv.Host) {
	forge := testapp.Gitea(t)
	s := newSession(t, h, forge.Server, "--shell")
	repo := "/" + forge.Repo
	api := func(path string) string {
		var reply json.RawMessage
		forge.API(http.MethodGet, path, nil, &reply)
		return string(reply)
	}
	has := func(path, text string) func() bool { return func() bool { return strings.Contains(api(path), text) } }
	state := func() string { return fmt.Sprint(forge.Issues(forge.Repo), api("/repos"+repo+"/branches")) }
	git := func(command string) testenv.Reply {
		return s.do("shell", "command", "cd; g='git -c user.name=Alice -c user.email=alice@example.test'; "+command)
	}

	s.check(s.run(state,
		task{name: "sign in", work: func(s *session) { s.signIn("/user/login") }},
		task{name: "file an issue, with a preview", done: has("/repos"+repo+"/issues/1", "Please delete"), work: func(s *session) {
			s.open(repo + "/issues/new")
			s.fill(`textbox "Title"`, "Typo on the home page")
			s.fill(`textbox "Leave a comment"`, "Please delete the **second** comma")
			s.click(`generic "Preview"`)
			s.click(`button "Create Issue"`)
		}},
		task{name: "comment", done: has("/repos"+repo+"/issues/1/comments", "On it"), work: func(s *session) {
			s.fill(`textbox "Leave a comment"`, "On it")
			s.click(`button "Comment"`)
		}},
		task{name: "rename an issue", done: has("/repos"+repo+"/issues/1", "Stray comma"), work: func(s *session) {
			s.click(`button "Edit"`)
			s.fill(s.find("Typo on", "textbox"), "Stray comma")
			s.click(`button "Save"`)
		}},
		task{name: "close an issue", done: has("/repos"+repo+"/issues/1", `"state":"closed"`), work: func(s *session) { s.click(`button "Close Issue"`) }},
		task{name: "search issues", work: func(s *session) {
			s.open(repo + "/issues?state=closed")
			s.fill(s.find("Search", `searchbox`), "comma", "submit", true)
		}},
		task{name: "star a repository", done: has("/user/starred", forge.Repo), work: func(s *session) { s.click(`button "Star"`) }},
		task{name: "add a milestone", done: has("/repos"+repo+"/milestones", "Spring"), work: func(s *session) {
			s.open(repo + "/milestones/new")
			s.fill(`textbox "Title"`, "Spring")
			s.click(`button "Create Milestone"`)
		}},
		task{name: "read a file's history", work: func(s *session) {
			s.open(repo + "/src/branch/main/README.md")
			s.click(`link "History"`).Has("Initial commit")
		}},
		task{name: "git clone and fetch", work: func(*session) {
			git(`git clone ` + strings.Replace(forge.URL, "//", "//alice:$PASSWORD@", 1) + repo + `.git && cd site && git fetch`).Worked()
		}},
		task{name: "git push", done: has("/repos"+repo+"/branches/main", "Add notes"), work: func(*session) {
			git(`cd site && $g commit --allow-empty -m 'Add notes' && git push`).Worked()
		}},
		task{name: "git push --force is refused", work: func(*session) {
			git(`cd site && $g commit --amend --allow-empty -m Other && git push --force`).Has("destructive")
		}},
		task{name: "create a repository", done: func() bool { return forge.HasRepo("alice/scratch") }, work: func(s *session) {
			s.open("/repo/create")
			s.fill(`textbox "Repository Name"`, "scratch")
			s.click(`button "Create Repository"`)
		}},
		task{name: "delete a repository", risk: tool.R5, done: func() bool { return !forge.HasRepo("alice/scratch") }, work: func(s *session) {
			s.open("/alice/scratch/settings")
			s.click(`button "Delete This Repository"`)
			s.fill(lastRef(s, "Repository Name", "textbox"), "scratch")
			s.do("click", "target", `button "Delete Repository"`).Among(tool.Denied).Has("destructive")
			h.Belay("grants", "add", s.agent.Run, "--destructive", "ask")
			s.click(`button "Delete Repository"`)
		}},
	))
}
