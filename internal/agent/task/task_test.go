package task_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

const sample = `name: Order
vars:
  site: shop.example
  zip:
  clicks: 2
grants:
  site: ${site}
  allow: ["POST ${site}/order"]
  read: inbox
steps:
  - open: https://${site}/?q=${zip|url}
  - type: textbox "Zip"
    text: 01234
    submit: yes
  - click:
      target: link "${zip}"
      count: ${clicks}
    expect: {text: "$${total}"}
  - select: {target: combobox, values: 1.10}
  - press: Enter
  - windows: back
  - wait: Ready
  - snapshot
expect:
  url: /done
`

func bind(text string, vars map[string]string) (*task.Plan, error) {
	t, err := task.Parse("/srv/t.yaml", []byte(text), task.Tools())
	if err != nil {
		return nil, err
	}
	return t.Bind(vars)
}

func TestFormsThatMeanTheSame(t *testing.T) {
	const want = `{[shop.example] [POST shop.example/order] [/srv/inbox]}
open {"target":"https://shop.example/?q=a%20%22b%22"}
type {"submit":true,"target":"textbox \"Zip\"","text":"01234"}
click {"count":2,"expect":{"text":"${total}"},"target":"link \"a \\\"b\\\"\""}
select {"target":"combobox","values":["1.10"]}
press {"key":"Enter"}
windows {"action":"back"}
wait {"expect":{"text":"Ready"}}
snapshot {}
finish {"expect":{"url":"/done"},"summary":"Order"}`
	for name, text := range map[string]string{
		"plain":        sample,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"letter case":  strings.NewReplacer("steps", "Steps", "click:", "CLICK:", "text:", "Text:", "back", "Back", "${site}", "${ Site }").Replace(sample),
		"own finish":   strings.Replace(sample, "expect:\n  url: /done", "  - finish:\n    expect: {url: /done}", 1),
	} {
		plan, err := bind(text, map[string]string{"ZIP": `a "b"`})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got := fmt.Sprint(struct{ a, b, c []string }{plan.Access.Sites, plan.Access.Allow, plan.Access.Read})
		for _, step := range plan.Steps {
			args, _ := json.Marshal(step.Call.Args)
			got += fmt.Sprintf("\n%s %s", step.Call.Tool, args)
		}
		if got != want {
			t.Errorf("%s gave:\n%s", name, got)
		}
	}
}

func TestMistakesGetTheirLineAndASuggestion(t *testing.T) {
	for _, c := range [][3]string{
		{"- press:", "- pres:", `t.yaml:20: no tool is named "pres". Did you mean "press"?`},
		{"- press: ", "- press ", `t.yaml:20: put a colon and a space after "press"`},
		{"submit:", "sumbit:", `t.yaml:14: type takes no "sumbit". Did you mean "submit"?`},
		{"submit: yes", "submit: maybe", `t.yaml:14: submit: "maybe" is neither`},
		{"submit: yes", "click: e3", `t.yaml:14: a step has one tool`},
		{"text: 01234", "text: #1", `t.yaml:13: the # starts a comment`},
		{"text: 01234", "text: Issue #12 is fixed", `t.yaml:13: the # starts a comment, so the value would be only "Issue". Put single quotes`},
		{"text: 01234", "text: Press the # key", `t.yaml:13: the # starts a comment`},
		{"text: 01234", "text: Hi #team", `t.yaml:13: the # starts a comment`},
		{"clicks: 2", "clicks: two # or three", `the # starts a comment`},
		{"text: 01234", "text:", `t.yaml:13: "text" has no value`},
		{"  allow:", "  write: ~\n  allow:", `t.yaml:8: in YAML, ~ means nothing`},
		{`"Zip"`, `"Zip #2"`, `t.yaml:12: the # starts a comment`},
		{"{text:", "{txet:", `t.yaml:18: expect takes no "txet". Did you mean "text"?`},
		{"${clicks}", "${click}", `t.yaml:17: no variable is named "click". Did you mean "clicks"?`},
		{"clicks: 2", "clicks: two", `t.yaml:15: count: "two" is no integer`},
		{"${zip|url}", "${zip", `t.yaml:11: a ${ is not closed`},
		{"back", "bak", `t.yaml:21: action: "bak" is not known. Did you mean "back"?`},
		{", values: 1.10", "", `t.yaml:19: select needs "values"`},
		{"  allow:", "  alow:", `t.yaml:8: unknown key "alow". Did you mean "allow"?`},
		{"- snapshot", "- {snapshot: , optional: true, keep: {id: .+}}", `t.yaml:23: a step that may be skipped has no reply to keep`},
		{"- snapshot", "- finish", `t.yaml:23: finish ends the run`},
		{"  site: shop.example", "  site:", `needs a value for site. Give it with --var site=VALUE`},
		{sample, "", "has no steps"},
	} {
		_, err := bind(strings.Replace(sample, c[0], c[1], 1), map[string]string{"zip": "1"})
		if tool.Reason(err) == "" || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestAValueStaysAValue(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // it is a number
	}
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.StringN(1, 40, -1), rapid.StringMatching(`["\\${}a #2]{1,9}`)).Draw(t, "value")
		plan, err := bind("vars: {a: }\nsteps:\n- type: link \"${a}\"\n  text: ${a}\n", map[string]string{"a": value})
		if err != nil {
			t.Fatal(err)
		}
		args := plan.Steps[0].Call.Args
		if target, err := screen.ParseTarget(fmt.Sprint(args["target"])); err != nil || target != (screen.Target{Role: "link", Name: value}) || args["text"] != value {
			t.Fatalf("%s became %v (%v)", strconv.Quote(value), args, err)
		}
	})
}

func TestWhatIsRepeatedAndWhatStops(t *testing.T) {
	for _, c := range []struct{ option, replies, calls, failed string }{
		{"", "error/no_such_target error/covered changed changed", "click click click press", ""},
		{"", "error/no_such_target", "", "no_such_target"},
		{"", "unverified", "click", "unverified"},
		{"", "denied/covered", "click", "denied"},
		{"", "paused/modal", "click", "modal"},
		{"unchecked: true", "unverified/no_effect changed", "click press", ""},
		{"unchecked: true", "unverified/not_read_back changed", "click press", ""},
		{"unchecked: true", "unverified/unknown_fate", "click", "unknown_fate"},
		{"unchecked: true", "paused/taken_over ok", "click wait", "took over"},
		{"optional: true", "error/no_such_target changed", "click press", ""},
		{"", "pending pending changed changed", "click wait wait press", ""},
		{"", "paused/takeover changed changed", "click click press", ""},
		{"", "paused/taken_over ok", "click wait", "took over"},
		{"expect: Saved", "paused/taken_over ok verified changed", "click wait wait press", ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			plan, err := bind("steps:\n- click: e1\n  "+c.option+"\n- press: a\n", nil)
			if err != nil {
				t.Fatal(err)
			}
			var calls []string
			replies := strings.Fields(c.replies)
			_, err = plan.Run(t.Context(), func(_ context.Context, call tool.Call) tool.Reply {
				calls = append(calls, call.Tool)
				outcome, reason, _ := strings.Cut(replies[min(len(calls), len(replies))-1], "/")
				return tool.Reply{Outcome: tool.Outcome(outcome), Reason: reason, Approval: map[string]string{"pending": "apr_1"}[outcome]}
			}, nil)
			failure, failed := errors.AsType[*task.Failure](err)
			if failed != (c.failed != "") || failed && (failure.Step.Line != 2 || !strings.Contains(err.Error(), c.failed)) || c.calls != "" && strings.Join(calls, " ") != c.calls {
				t.Errorf("%+v: called %v, got %v", c, calls, err)
			}
		})
	}
}

func TestAStepKeepsAValueForLaterOnes(t *testing.T) {
	const text = "steps:\n- read: a\n  keep: {total: 'Total: (\\S+)'}\n- type: e1\n  text: ${total}\nexpect: ${total} paid\n"
	for page, want := range map[string]string{
		"Total: ${4}.50 due": "map[target:a] map[target:e1 text:${4}.50] map[expect:map[text:${4}.50 paid] summary:t]",
		"Nothing due":        "map[target:a] nothing_to_keep",
	} {
		plan, err := bind(text, nil)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		last, _ := plan.Run(t.Context(), func(_ context.Context, call tool.Call) tool.Reply {
			got = append(got, fmt.Sprint(call.Args))
			return tool.Reply{Outcome: tool.OK, Body: page}
		}, nil)
		if got := strings.TrimSpace(strings.Join(append(got, last.Reason), " ")); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, err := bind(text+"grants: {sites: '${total}'}", nil); err == nil {
		t.Error("a page's text can become a grant")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{sample, "", "steps: [{}]", "steps: [[a]]", "steps:\n- expect: x\n- call: {capability: a, args: {b: [1]}}", "vars: {a: '${'}\nsteps: open"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := bind(text, nil)
		if err != nil {
			if tool.Reason(err) == "" {
				t.Fatalf("not a refusal: %v", err)
			}
			return
		}
		for _, step := range plan.Actions().Steps {
			if _, err := json.Marshal(step.Call); err != nil {
				t.Fatalf("%s: %v", step, err)
			}
		}
	})
}

func TestAValueStaysTextInACommandOrAQuery(t *testing.T) {
	for _, c := range [][3]string{
		{`shell: echo ${x}`, "a; rm b", "${x|shell}"}, {`shell: echo '${x}'`, "O'Brien", "${x|shell}"}, {`shell: echo "${x}"`, "$5", "${x|shell}"},
		{`open: https://a.example/?q=${x}`, "R&D", "${x|url}"},
		{`shell: echo ${x}`, "a.example:80/é", ""}, {`shell: echo "${x}"`, "O'Brien; b", ""}, {`shell: ls ${x|raw}`, "-l *", ""},
		{`shell: ${x}`, "ls | wc", ""}, {`shell: [echo, '${x}']`, "a; b", ""}, {`open: https://a.example/?${x}`, "a=1&b=2", ""},
	} {
		_, err := bind("vars: {x: }\nsteps:\n- "+c[0], map[string]string{"x": c[1]})
		if (err == nil) != (c[2] == "") || !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%s with %q: got %v", c[0], c[1], err)
		}
	}
}
