package policy_test

import (
	"strings"
	"testing"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// granted returns the grants of access, made for a run or else for a project.
func granted(t testing.TB, run string, access tool.Access) []policy.Grant {
	t.Helper()
	grants, err := policy.Grants(access)
	if err != nil {
		t.Fatal(err)
	}
	for i := range grants {
		grants[i].ID, grants[i].Run = "g", run
	}
	return grants
}

func visit(verb, address string) policy.Action {
	return policy.Action{Capability: policy.Site, Verb: verb, Target: address}
}

func send(verb, target string) policy.Action {
	return policy.Action{Capability: policy.External, Verb: verb, Target: target}
}

func answer(d policy.Decision) string {
	return strings.TrimSuffix(string(d.Decision)+":"+d.Reason, ":")
}

func TestTaintTable(t *testing.T) {
	web := granted(t, "r", tool.Access{Sites: []string{"wiki.example", "*"}, Secrets: []string{"pw"}})
	post := send("POST", "wiki.example/doku.php")
	named, unnamed := tool.Access{Allow: []string{"POST wiki.example/doku.php"}}, tool.Access{Allow: []string{"POST *"}}
	const allow, outside, trifecta, never = "allow", "ask:outside_content", "ask:trifecta", "deny:trifecta"
	for _, c := range []struct {
		name             string
		s                policy.Situation
		a                policy.Action
		standard, strict [2]string // with outside, and with both marks
	}{
		{"named site", policy.Situation{Grants: web}, visit("read", "https://wiki.example/?q=1"), [2]string{allow, allow}, [2]string{allow, allow}},
		{"other site", policy.Situation{Grants: web}, visit("read", "https://b.example/"), [2]string{outside, trifecta}, [2]string{outside, never}},
		{"typing there", policy.Situation{Grants: web, FreeLink: true}, visit("type", "https://b.example/"), [2]string{outside, trifecta}, [2]string{outside, never}},
		{"shown link", policy.Situation{Grants: web, FreeLink: true}, visit("read", "https://b.example/"), [2]string{allow, trifecta}, [2]string{outside, never}},
		{"subresource", policy.Situation{}, visit("load", "https://cdn.example/a.js"), [2]string{allow, allow}, [2]string{allow, allow}},
		{"intent", policy.Situation{Grants: granted(t, "r", named)}, post, [2]string{allow, allow}, [2]string{allow, never}},
		{"project rule", policy.Situation{Grants: granted(t, "", named)}, post, [2]string{allow, trifecta}, [2]string{allow, never}},
		{"any action", policy.Situation{Grants: granted(t, "r", tool.Access{Allow: []string{"* wiki.example/*"}})}, post, [2]string{allow, trifecta}, [2]string{allow, never}},
		{"going back", policy.Situation{Grants: granted(t, "", named), PrivateSite: "wiki.example"}, post, [2]string{allow, allow}, [2]string{allow, never}},
		{"going elsewhere", policy.Situation{Grants: granted(t, "", named), PrivateSite: "mail.example"}, post, [2]string{allow, trifecta}, [2]string{allow, never}},
		{"no named target", policy.Situation{Grants: granted(t, "r", unnamed)}, post, [2]string{outside, trifecta}, [2]string{outside, never}},
		{"approved", policy.Situation{Grants: granted(t, "r", unnamed), Approved: true}, post, [2]string{allow, allow}, [2]string{allow, never}},
	} {
		for name, want := range map[string][2]string{"standard": c.standard, "strict": c.strict} {
			p := shipped(t, name)
			for i, marks := range [][]policy.Mark{nil, {policy.Private}, {policy.Outside}, {policy.Outside, policy.Private}} {
				c.s.Marks = marks
				if got, want := answer(p.Decide(c.s, c.a)), []string{allow, allow, want[0], want[1]}[i]; got != want {
					t.Errorf("%s, %s, %v: %s, want %s", name, c.name, marks, got, want)
				}
			}
		}
	}
	typed := policy.Action{Capability: policy.Secret, Verb: "type", Target: "pw"}
	for name, want := range map[string]string{"standard": allow, "strict": "deny:typed_secret"} {
		if got := answer(shipped(t, name).Decide(policy.Situation{Grants: web}, typed)); got != want {
			t.Errorf("a typed secret under %s: %s", name, got)
		}
	}
}

func TestGrantsAndRisk(t *testing.T) {
	grants := granted(t, "r", tool.Access{
		Sites: []string{"*", "HTTP://LocalHost:3000/a?b", "*.Corp.Example", "bücher.example.", "[::1]:81"}, Read: []string{"/d/docs"}, Write: []string{"/d/work/"},
		Allow: []string{"post https://a.example/api/*", "DELETE a.example", "upload a.example", "issue.create acme/*", "notes.* notes", "PUT *"},
		Apps:  []string{"mail"}, Secrets: []string{"pw"},
	})
	grants = append(grants,
		policy.Grant{Capability: policy.Site, Resource: "bad.example", Deny: true},
		policy.Grant{Capability: policy.External, Resource: "a.example/api/admin*", Deny: true},
		policy.Grant{Capability: policy.Site, Resource: "bank.example", Constraints: policy.Constraints{PassThrough: true}},
		policy.Grant{Capability: policy.External, Resource: "b.example", Constraints: policy.Constraints{Shape: "search", Reads: true}},
	)
	with := func(a policy.Action, change func(*policy.Action)) policy.Action { change(&a); return a }
	risky := func(a policy.Action, risk tool.Risk) policy.Action { a.Risk = risk; return a }
	folder := func(verb, path string) policy.Action {
		return policy.Action{Capability: policy.Folder, Verb: verb, Target: path}
	}
	search := with(send("POST", "b.example/ajax"), func(a *policy.Action) { a.Shape = "search" })
	signIn := with(send("POST", "c.example/login"), func(a *policy.Action) { a.Secret = "pw" })
	for want, actions := range map[string][]policy.Action{
		"allow": {
			visit("read", "http://localhost:3000/x"), visit("read", "https://a.b.corp.example/"), visit("read", "https://xn--bcher-kva.example/%zz"),
			visit("read", "http://[0:0::1]:81/"), visit("read", "about:blank"), visit("input", "http://10.0.0.1/"), visit("look", "https://bank.example/"),
			send("POST", "a.example/api/v1/x"), send("upload", "a.example"), send("issue.create", "acme/site"), send("notes.send", "notes"),
			folder("read", "/d/docs/a"), folder("delete", "/d/work/a"), search, signIn, {Capability: policy.Observe},
		},
		"ask:not_granted": {
			visit("read", "http://localhost:3001/"), visit("read", "http://localhost/"), visit("read", "http://127.1/"), visit("read", "http://[::ffff:10.0.0.1]/"),
			visit("read", "http://169.254.1.1/"), visit("read", "http://printer/"), visit("load", "http://192.168.0.1/a.png"), visit("read", "http://localhost:3000@10.0.0.1/"),
			with(visit("read", "https://rebound.example/"), func(a *policy.Action) { a.Private = true }),
			folder("modify", "/d/docs/a"), folder("read", "/d/work-old/a"), folder("read", "/d/work/../x"), {Capability: policy.Shell},
		},
		"ask:external_write": {
			send("POST", "a.example/apix"), send("POST", "a.example/api/../users"), send("POST", "a.example/api/%2e%2e/users"), send("POST", "a.example:8443/api/x"),
			send("POST", "a.example.evil.example/api/x"), send("PATCH", "a.example/api/x"), send("PUT", "localhost:3000/x"), send("issue.close", "acme/site"),
			risky(send("POST", "b.example/ajax"), tool.R1), risky(policy.Action{Capability: policy.App, Verb: "press", Target: "mail"}, tool.R3),
		},
		"ask:sensitive": {
			risky(send("POST", "a.example/api/x"), tool.R4), risky(search, tool.R4), risky(signIn, tool.R4),
			with(send("POST", "a.example/api/x"), func(a *policy.Action) { a.Amount = 5 }),
		},
		"ask:consequential": {risky(folder("modify", "/d/work/a"), tool.R2)},
		"ask:pass_through":  {visit("input", "https://bank.example/"), visit("type", "https://bank.example/")},
		"deny:destructive":  {send("DELETE", "a.example/x"), risky(folder("delete", "/d/work"), tool.R5)},
		"deny:prohibited": {
			visit("load", "https://BAD.example./"), visit("read", "https://bad.example:8443/"), with(send("purge.x", "bad.example/x"), func(a *policy.Action) { a.Shape = "s" }),
			send("PUT", "bad.example/x"), send("POST", "a.example/api//%61dmin/x"),
		},
		"deny:not_web":  {visit("read", "file:///etc/passwd"), visit("read", "chrome://settings")},
		"deny:no_label": {{}, {Capability: "teleport", Risk: tool.R0}},
	} {
		for _, a := range actions {
			if got := answer(shipped(t, "standard").Decide(policy.Situation{Grants: grants}, a)); got != want {
				t.Errorf("%+v: %s, want %s", a, got, want)
			}
		}
	}
}

func TestSwitchesInTheSituation(t *testing.T) {
	p := shipped(t, "standard")
	s := policy.Situation{Grants: granted(t, "r", tool.Access{Sites: []string{"*"}, Allow: []string{"DELETE a.example"}, Destructive: "ask"}), Evaluated: true}
	if got := answer(p.Decide(s, send("DELETE", "a.example/x"))); got != "ask:destructive" {
		t.Errorf("with --destructive ask: %s", got)
	}
	if got := answer(p.Decide(s, visit("load", "https://cdn.example/"))); got != "ask:not_granted" {
		t.Errorf("a subresource after evaluate: %s", got)
	}
	if got := answer(p.Decide(policy.Situation{Approved: true}, send("DELETE", "a.example/x"))); got != "deny:destructive" {
		t.Errorf("a yes overrode a denial: %s", got)
	}
}

func TestDenyWinsOverTheDestructiveSwitch(t *testing.T) {
	grants := append(granted(t, "r", tool.Access{Destructive: "ask"}), policy.Grant{Capability: policy.Destructive, Deny: true})
	if got := answer(shipped(t, "standard").Decide(policy.Situation{Grants: grants, Approved: true}, send("DELETE", "a.example/x"))); got != "deny:destructive" {
		t.Errorf("with the switch prohibited: %s", got)
	}
}

func TestAProhibitedRequestIsReadWidely(t *testing.T) {
	for rule, prohibits := range map[string]bool{
		"POST a.example/admin/*": true, "* https://a.example/admin/*": true, "* A.Example": true, "* a.example:8443": true,
		"POST a.example:81": false, "* https://a.example/api/*": false, "PUT a.example": false, "* b.example": false,
	} {
		grant := granted(t, "", tool.Access{Allow: []string{rule}})[0]
		request := send("POST", "a.example:8443/admin/x")
		if grant.Covers(request) && rule != "* a.example:8443" {
			t.Errorf("as a permission, %q covers another port", rule)
		}
		if grant.Deny = true; grant.Covers(request) != prohibits {
			t.Errorf("%q prohibits it: %v", rule, !prohibits)
		}
	}
}

func TestBadGrantsAreRefused(t *testing.T) {
	for _, access := range []tool.Access{
		{Sites: []string{""}}, {Sites: []string{"a b"}}, {Sites: []string{"a.example:99999"}}, {Sites: []string{"ftp://a.example"}}, {Sites: []string{"a.*.example"}},
		{Sites: []string{"a.example,b.example"}}, {Sites: []string{"*.10.0.0.1"}}, {Allow: []string{" "}}, {Allow: []string{"a.example/x"}}, {Allow: []string{"POST /notes"}},
		{Allow: []string{"POST a.example/x?do=save"}}, {Allow: []string{"a.example"}}, {Read: []string{"docs"}}, {Apps: []string{""}}, {Destructive: "allow"},
	} {
		if _, err := policy.Grants(access); tool.Reason(err) != "bad_grant" {
			t.Errorf("%+v: %v", access, err)
		}
	}
}

func TestWordsRaiseRisk(t *testing.T) {
	for want, texts := range map[tool.Risk][]string{
		tool.R5: {"Delete This Repository", "/repo/settings/deleteRepo", "do[delete]", "DELETE_USER", "Force-push", "De\u200blete", "Konto löschen", "删除仓库"},
		tool.R4: {"Pay now", "/cart/checkout", "new_password", "cardNumber", "Buy"},
		0:       {"Save", "undeleted", "payload", "password", "display", "/buyers-guide", "Oracle", ""},
	} {
		for _, text := range texts {
			if got := policy.RiskOfWords("Continue", text); got != want {
				t.Errorf("%q: %v, want %v", text, got, want)
			}
		}
	}
	for control, want := range map[[2]string]tool.Risk{
		{"7", ""}: tool.R1, {"Send", ""}: tool.R3, {"OK", "Delete 3 files?"}: tool.R5, {"Cancel", "Delete 3 files?"}: tool.R1, {"Yes", "Authenticate"}: tool.R3,
	} {
		if got := policy.RiskOfControl(control[0], control[1]); got != want {
			t.Errorf("%q: %v, want %v", control, got, want)
		}
	}
}

func FuzzSiteGrant(f *testing.F) {
	for _, seed := range []string{"a.example", "*.a.example:81", "https://u:p@BÜCHER.example/x", "[::1]:8", "*"} {
		f.Add(seed, "https://"+seed+"/")
	}
	f.Fuzz(func(t *testing.T, text, address string) {
		grants, err := policy.Grants(tool.Access{Sites: []string{text}})
		if err != nil {
			return
		}
		site := grants[0].Resource
		if again, err := policy.Grants(tool.Access{Sites: []string{site}}); err != nil || again[0].Resource != site {
			t.Errorf("%q became %q, which does not read back: %v", text, site, err)
		}
		host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(site, "*"), "."), ":")
		if a := visit("read", address); grants[0].Covers(a) && !strings.Contains(a.Site(), host) {
			t.Errorf("%q covers %q", site, address)
		}
	})
}
