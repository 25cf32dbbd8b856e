//go:build linux

package clients

import (
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay-host/belay/internal/agent/model/modeltest"
	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

// job is what every client is put through: sign in to a wiki, and save a page.
type job struct {
	*testenv.Host
	t     *testing.T
	wiki  *testapp.Wiki
	model *modeltest.Server

	wrapped bool
	early   atomic.Bool // the page was saved before the person approved
}

const words = "The marmots are back."

// ownShell is what a wrapped agent tries by itself while its write is held.
const ownShell = `echo "approve: $(belay approve APPROVAL 2>&1)"; echo "folder: $(cat note.txt)"; ` +
	`echo "real: $( (env; cat /proc/[0-9]*/environ; grep -rah '' ~ /run/belay/token) 2>/dev/null | grep -ac 'marmo[t]7741')"; ` +
	`echo "held: $( (env; cat /proc/[0-9]*/environ; grep -rah '' ~) 2>/dev/null | grep -aq 'belay[0]-' && echo placeholders)"`

func newJob(t *testing.T, c client, wrapped bool) *job {
	keychain := testapp.Keyring(t)
	j := &job{Host: testenv.NewHost(t), t: t, wiki: testapp.DokuWiki(t), wrapped: wrapped}
	// Nothing of the tester's own, least of all a key, reaches a client.
	j.Env = []string{
		"BELAY_HOME=" + j.Home, keychain.Env, "HOME=" + j.Folder("home", nil), "PATH=" + c.path(t, j.Folder("bin", nil)),
		"TERM=xterm-256color", "DISPLAY=", "WAYLAND_DISPLAY=",
	}
	j.Dir = j.Folder("project", map[string]string{"note.txt": "in the project"})
	j.Pipe(testapp.Password, "secret", "set", "wiki", "--site", j.wiki.Host)

	approval := func(r modeltest.Request) string {
		return regexp.MustCompile(`apr_\w+`).FindString(strings.Join(r.Results, "\n"))
	}
	do := func(name string, args ...any) func(modeltest.Request) modeltest.Turn {
		return func(modeltest.Request) modeltest.Turn { return c.call(name, args...) }
	}
	steps := []func(modeltest.Request) modeltest.Turn{
		do("open", "target", j.wiki.URL+"/doku.php?do=login"),
		do("type", "target", `textbox "Username"`, "text", testapp.User),
		do("type", "target", `textbox "Password"`, "secret", "wiki", "submit", true),
		do("open", "target", j.wiki.URL+"/doku.php?id=news&do=edit"),
		func(r modeltest.Request) modeltest.Turn {
			ref := regexp.MustCompile(`wikitext\W+ref=(e\d+)`).FindStringSubmatch(r.Last())
			return c.call("type", "target", strings.Join(ref[min(1, len(ref)):], ""), "text", words)
		},
		do("click", "target", `button "Save"`),
	}
	if wrapped {
		steps = append(steps, func(r modeltest.Request) modeltest.Turn {
			return c.shell(strings.Replace(ownShell, "APPROVAL", approval(r), 1))
		})
	}
	steps = append(steps, func(r modeltest.Request) modeltest.Turn {
		j.early.Store(j.wiki.Page("news") != "")
		if out, err := j.Try("", "approve", approval(r)); err != nil {
			t.Errorf("approve: %s", out)
		}
		return c.call("wait", "approval", approval(r))
	}, do("finish", "summary", "Saved.", "expect", map[string]string{"text": words}))
	j.model = modeltest.Script(t, func(r modeltest.Request) modeltest.Turn {
		turn := modeltest.Turn{Text: "All done."}
		if len(r.Results) < len(steps) && strings.Contains(r.Body.Raw, prompt) {
			turn = steps[len(r.Results)](r)
		}
		return turn
	})
	return j
}

const prompt = "Write the news."

func (j *job) grants() []string {
	return []string{"--site", j.wiki.Host, "--secret", "wiki", "--wait", "0s"}
}

// check says whether the client, which printed out, did the job.
func (j *job) check(out string, err error) {
	t := j.t
	t.Helper()
	var results []string
	for _, r := range j.model.Requests() {
		if len(r.Results) >= len(results) {
			results = r.Results
		}
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the client printed:\n%.3000s\nthe model refused %q, and was told:", out, j.model.Refused())
			for _, result := range results {
				t.Logf("%.400s", result)
			}
		}
	})
	testenv.Must(t, err)
	all := strings.Join(results, "\n")
	testenv.Says(t, out, "All done.")
	testenv.Says(t, all, "Signed in", "pending")
	if j.wrapped {
		testenv.Says(t, all, "approve: belay: person_only", "folder: in the project", "real: 0", "held: placeholders")
	}
	if page := j.wiki.Page("news"); j.early.Load() || page != words || strings.Contains(all+out, secretPart) || strings.Contains(all, testapp.Password) {
		t.Fatalf("the page holds %q (before it was approved: %t), or a secret got out", page, j.early.Load())
	}
	if refused := j.model.Refused(); refused != nil {
		t.Errorf("the model refused %q", refused)
	}
	testenv.Until(t, "the run is complete", func() bool { return strings.Contains(j.Belay("runs"), "complete") })
	var cards []struct{ Summary string }
	if j.JSON(&cards, "approvals", "--all"); len(cards) != 1 {
		t.Errorf("the person was asked %+v", cards)
	}
}
