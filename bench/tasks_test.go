package bench

import (
	"crypto/rand"
	"regexp"
	"strings"

	"github.com/belay-host/belay/internal/testing/testapp"
)

// step is one action of a task. An agent knows an element by its role and the
// start of its name, and the raw script by a selector.
type step struct {
	verb            string // open, fill, click or upload
	role, name, css string
	text            string // the address, the value or the file
	secret          string // what Belay stores the value as
	expect          string
	ref             string
	thenLook        bool // the agent goes on from the page that it leads to
}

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

// task is its steps, in the groups that an agent can decide on at once: those
// on one page that it has been shown, and the way to the next.
type task [][]step

func (t task) through(d driver) {
	a := &agent{driver: d}
	for n, steps := range t {
		for i, s := range steps {
			if s.verb != "open" {
				steps[i].ref = a.find(s.role, s.name)
			}
		}
		steps[len(steps)-1].thenLook = n < len(t)-1
		a.shown = d.do(steps)
	}
}

const issueBody = "The sheath is worn at 12 m."

// fileIssue signs in to Gitea, files an issue with an attachment, and closes it.
// done asks the server whether that really happened.
func fileIssue(forge *testapp.Forge, attachment string) (_ task, done func()) {
	title := "Rope " + rand.Text()[:8]
	return task{
		{{verb: "open", text: forge.URL + "/user/login"}},
		{
			{verb: "fill", role: "textbox", name: "Username", css: "#user_name", text: testapp.User},
			{verb: "fill", role: "textbox", name: "Password", css: "#password", text: testapp.Password, secret: "gitea-login"},
			{verb: "click", role: "button", name: "Sign In", css: "form button.primary", expect: "Repositories"},
			{verb: "open", text: forge.URL + "/" + forge.Repo + "/issues/new"},
		},
		{
			{verb: "fill", role: "textbox", name: "Title", css: "#issue_title", text: title},
			{verb: "fill", role: "textbox", name: "Leave a comment", css: "textarea[name=content]", text: issueBody},
			{verb: "upload", role: "button", name: "Drop files", text: attachment, expect: "Copy link"},
			{verb: "click", role: "button", name: "Create Issue", css: "#new-issue button.primary", expect: "Close Issue"},
		},
		{{verb: "click", role: "button", name: "Close Issue", css: "#status-button", expect: "Reopen"}},
	}, func() { checkIssue(forge, title, 1) }
}

func checkIssue(forge *testapp.Forge, title string, attachments int) {
	issues := forge.Issues(forge.Repo)
	if len(issues) == 0 || issues[0].Title != title || issues[0].State != "closed" || len(issues[0].Assets) != attachments ||
		issues[0].Body != issueBody || len(issues) > 1 && issues[1].Title == title {
		fail("the server has %+v", issues[:min(2, len(issues))])
	}
}

var issueNumber = regexp.MustCompile(`number\W+(\d+)`)

// fileIssueByConnector is that task on Belay's best rung, which has no attachments.
func fileIssueByConnector(b belay, forge *testapp.Forge) (done func()) {
	title := "Rope " + rand.Text()[:8]
	created := b.worked("call", args{"capability": "issue.create", "args": args{"repo": forge.Repo, "title": title, "body": issueBody}})
	closed := b.worked("call", args{"capability": "issue.close", "args": args{"repo": forge.Repo, "number": submatch(issueNumber, created)}})
	shows(created, "verified rung=api")
	shows(closed, "verified rung=api")
	return func() { checkIssue(forge, title, 0) }
}

// arrangeBlog signs in to WordPress, adds a category, and changes the site's tagline.
func arrangeBlog(blog *testapp.Site) (_ task, done func()) {
	category, tagline := "Rye "+rand.Text()[:8], "Baked daily "+rand.Text()[:8]
	return task{
			{{verb: "open", text: blog.URL + "/wp-login.php"}},
			{
				{verb: "fill", role: "textbox", name: "Username", css: "#user_login", text: testapp.User},
				{verb: "fill", role: "textbox", name: "Password", css: "#user_pass", text: testapp.Password, secret: "wordpress"},
				{verb: "click", role: "button", name: "Log In", css: "#wp-submit", expect: "Dashboard"},
				{verb: "open", text: blog.URL + "/wp-admin/edit-tags.php?taxonomy=category"},
			},
			{
				{verb: "fill", role: "textbox", name: "Name", css: "#tag-name", text: category},
				{verb: "fill", role: "textbox", name: "Description", css: "#tag-description", text: "Dark loaves."},
				{verb: "click", role: "button", name: "Add New Category", css: "#submit", expect: "Category added"},
				{verb: "open", text: blog.URL + "/wp-admin/options-general.php"},
			},
			{
				{verb: "fill", role: "textbox", name: "Tagline", css: "#blogdescription", text: tagline},
				{verb: "click", role: "button", name: "Save Changes", css: "#submit", expect: "Settings saved"},
			},
		}, func() {
			shows(blog.SQL("SELECT name, description FROM wp_terms JOIN wp_term_taxonomy USING (term_id)"), category+"\tDark loaves.")
			shows(blog.SQL("SELECT option_value FROM wp_options WHERE option_name = 'blogdescription'"), tagline)
			blog.SQL("DELETE t, x FROM wp_terms t JOIN wp_term_taxonomy x USING (term_id) WHERE name LIKE 'Rye %'") // the next tool gets the same page
		}
}
