package policy_test

import (
	"testing"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func TestPortsAndRepositoriesAsTyped(t *testing.T) {
	check := func(access tool.Access, want string) {
		t.Helper()
		if grants, err := policy.Grants(access); (err != nil) != (want == "") || err == nil && grants[0].Resource != want {
			t.Errorf("%+v: got %+v and %v, want %q", access, grants, err, want)
		}
	}
	for typed, want := range map[string]string{
		"5432": "localhost:5432", ":5432": "localhost:5432", " DB.example:5432 ": "db.example:5432", "[::1]:6379": "[::1]:6379", "db:443": "db:443",
		"db": "", "": "", "db:0": "", "db:70000": "", "*:1": "", "postgres://me:pw@db:5432/x": "",
	} {
		check(tool.Access{Ports: []string{typed}}, want)
	}
	for typed, want := range map[string]string{
		"git@github.com:acme/site.git": "github.com/acme/site", "ssh://git@GitHub.com:22/acme/site/": "github.com/acme/site", "work:site": "work/site",
		"git@host:2024/site": "host/2024/site", "host:2222/a/*": "host:2222/a/*", "host:2222": "host:2222/*", "github.com": "github.com/*", "*": "", "": "",
	} {
		check(tool.Access{Git: []string{typed}}, want)
	}
}
