package bench

import (
	"crypto/rand"
	"regexp"
	"strings"

	"github.com/belay-host/belay/internal/testing/testapp"
)

// agent is the script's memory: what the tool has shown it of the current page.
type agent struct {
	driver
	shown string
}

// find returns the ref of the last element shown with one of the roles and a
// name that starts with name. If there is none, it has the tool look.
func (a *agent) find(roles, name string) string {
	element := regexp.MustCompile(`\b(` + roles + `) "` + regexp.QuoteMeta(name))
	for range 3 {
		ref := ""
		for line := range strings.Lines(a.shown) {
			if at := element.FindStringIndex(line); at != nil {
				if ref = a.ref(line[at[0]:]); ref == "" {
					ref = a.ref(line)
				}
			}
		}
		if ref != "" {
			return ref
		}
		a.shown = a.look(name)
	}
	fail("no %s %q in:\n%.3000s", roles, name, a.shown)
	return ""
}

// fileIssue signs in, files an issue with an attachment, and closes it.
func fileIssue(d driver, forge *testapp.Forge, attachment string) (title string) {
	title = "Rope " + rand.Text()[:8]
	a := &agent{driver: d, shown: d.open(forge.URL + "/user/login")}
	a.fill(a.find("textbox", "Username"), testapp.User)
	a.fill(a.find("textbox", "Password"), testapp.Password)
	a.click(a.find("button", "Sign In"), "Repositories")
	a.shown = a.open(forge.URL + "/" + forge.Repo + "/issues/new")
	a.fill(a.find("textbox", "Title"), title)
	a.fill(a.find("textbox", "Leave a comment"), "The sheath is worn at 12 m.")
	a.shown += a.upload(a.find("button", "Drop files"), attachment, "Copy link")
	a.shown = a.click(a.find("button", "Create Issue"), "Close Issue")
	a.click(a.find("button", "Close Issue"), "Reopen")
	return title
}

// checkIssue asks the server whether the task was really done.
func checkIssue(forge *testapp.Forge, title string) {
	issues := forge.Issues(forge.Repo)
	if len(issues) == 0 || issues[0].Title != title || issues[0].State != "closed" || len(issues[0].Assets) != 1 ||
		!strings.Contains(issues[0].Body, "sheath") || len(issues) > 1 && issues[1].Title == title {
		fail("the server has %+v", issues[:min(2, len(issues))])
	}
}
