package export_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/belay-host/belay/internal/agent/export"
	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// exported reads a ledger whose lines are STEP KIND JSON.
func exported(lines string) (string, error) {
	text, err := export.Task(event.Run{Name: "Job", Project: gate.DefaultProject}, func(yield func(ledger.Event, error) bool) {
		for line := range strings.SplitSeq(lines, "\n") {
			part := strings.SplitN(line, " ", 3)
			yield(ledger.Event{Step: part[0], Kind: part[1], Data: []byte(part[2])}, nil)
		}
	})
	return string(text), err
}

func TestWhatIsKeptAndWhatIsGranted(t *testing.T) {
	got, err := exported(`- grant {"change":"added","capability":"folder","resource":"/in","actions":["read","create"]}
- grant {"change":"added","capability":"folder","resource":"/unused","actions":["read"]}
s1 call {"tool":"file_read","args":{"path":"/in/a"}}
s1 decision {"decision":"allow","data":{"capability":"folder","verb":"read","target":"/in/a"}}
s1 reply {"outcome":"ok"}
s2 call {"tool":"batch"}
s3 call {"tool":"open","args":{"target":"https://a.example/"},"within":"s2"}
s3 decision {"decision":"allow","data":{"capability":"site","verb":"read","target":"https://a.example/"}}
s3 decision {"decision":"allow","data":{"capability":"site","verb":"load","target":"https://cdn.example/x"}}
s3 reply {"outcome":"ok"}
s4 call {"tool":"click","args":{"target":"e1"},"within":"s2"}
s4 plan {"target":"link \"Issues 12\""}
s4 reply {"outcome":"changed"}
s4 evidence {"when":"after","url":"https://a.example/issues"}
s5 call {"tool":"click","args":{"target":"e2","expect":{"text":"Never"}},"within":"s2"}
s5 plan {"target":"link \"Page 2\""}
s5 reply {"outcome":"unverified","reason":"expectation_failed"}
s5 evidence {"when":"after","url":"https://a.example/page/2"}
s6 call {"tool":"click","args":{"target":"@1,2"}}
s6 decision {"decision":"allow","data":{"capability":"external","verb":"POST","target":"a.example/issues/7/close","risk":"R3"}}
s6 decision {"decision":"allow","data":{"capability":"external","verb":"POST","target":"a.example/pay","risk":"R4"}}
s6 decision {"decision":"ask","data":{"capability":"external","verb":"POST","target":"a.example/refused","risk":"R3"}}
s6 reply {"outcome":"pending"}
s6 reply {"outcome":"changed"}
s7 call {"tool":"call","args":{"capability":"issue.create"}}
s8 call {"tool":"press","args":{"key":"Enter"},"within":"s7"}
s8 reply {"outcome":"changed"}
s7 reply {"outcome":"verified"}
s9 call {"tool":"type","args":{"target":"e3"}}
s9 plan {"target":"textbox \"PIN\"","masked":true}
s9 reply {"outcome":"verified"}
s10 call {"tool":"click","args":{"target":"e4"}}
s10 reply {"outcome":"denied"}`)
	const want = `name: Job
vars:
  site: a.example
# "POST a.example/pay" is R4, so every replay asks for it.
grants:
  sites:
    - ${site}
  allow:
    - POST ${site}/issues/*/close
  read:
    - /in
  secrets:
    - password
steps:
  - open: https://${site}/
  - click: link "Issues"
  - click: link "Page 2"
    unchecked: true
  - screenshot: {}
  # A point on the screen: this step breaks if the layout changes.
  - click: '@1,2'
  - call: issue.create
  # A password was typed here, and not recorded. Store it: belay secret set password --site HOST
  - type: textbox "PIN"
    secret: password
`
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if _, err := exported(`s1 call {"tool":"snapshot"}`); tool.Reason(err) != "nothing_to_export" {
		t.Errorf("a run that did nothing: %v", err)
	}
}

func TestCallsBecomeTemplates(t *testing.T) {
	file, err := exported(`s1 call {"tool":"call","args":{"capability":"issue.create","args":{"title":"${a}","labels":["007"],"size":2}}}
s1 reply {"outcome":"unverified","reason":"not_read_back"}
s2 call {"tool":"call","args":{"capability":"issue.close"}}
s2 reply {"outcome":"unverified","reason":"unknown_fate"}`)
	if err != nil || !strings.Contains(file, "# This call took place") || !strings.Contains(file, `# A call of "issue.close" is left out`) {
		t.Fatalf("%v\n%s", err, file)
	}
	parsed, err := task.Parse("t", []byte(file), task.Tools())
	if err != nil {
		t.Fatal(err)
	}
	for title, vars := range map[string]map[string]string{"${a}": nil, "12": {"title": "12"}} {
		plan, err := parsed.Bind(vars)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := json.Marshal(plan.Steps[0].Call.Args["args"])
		if string(got) != `{"labels":["007"],"size":2,"title":"`+title+`"}` || !plan.Steps[0].Unchecked || strings.Contains(file, "call: issue.close") {
			t.Errorf("got %s from\n%s", got, file)
		}
	}
}

func TestAnyTextReplaysAsItWasTyped(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // it is a number
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.StringN(1, 30, -1), rapid.StringMatching(`(null|~|007|[“”'"#:|>${}a \t\n\x{a0}\x{202e}-]){1,8}`))
		typed, label := text.Draw(t, "typed"), text.Draw(t, "label")
		plan, _ := json.Marshal(map[string]string{"target": fmt.Sprintf("textbox %q", label), "text": typed})
		expect, _ := json.Marshal("Saved " + typed)
		file, err := exported(fmt.Sprintf("s1 call {\"tool\":\"type\",\"args\":{\"target\":\"e1\",\"expect\":{\"text\":%s}}}\ns1 plan %s\ns1 reply {\"outcome\":\"verified\"}", expect, plan))
		if err != nil {
			t.Fatal(err)
		}
		parsed, err := task.Parse("t", []byte(inert.Text(file)), task.Tools()) // as it is printed
		if err != nil {
			t.Fatal(err)
		}
		bound, err := parsed.Bind(nil)
		if err != nil {
			t.Fatal(err)
		}
		want := map[string]any{"target": fmt.Sprintf("textbox %q", label), "text": typed, "expect": map[string]any{"text": "Saved " + typed}}
		if diff := cmp.Diff(want, bound.Steps[0].Call.Args); diff != "" {
			t.Fatalf("%s\n%s", file, diff)
		}
	})
}
