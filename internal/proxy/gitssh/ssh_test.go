package gitssh

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"git@GitHub.com|git-upload-pack 'acme/site.git'":                         "github.com/acme/site",
		"-o|SendEnv=GIT_PROTOCOL|-4|-p|2222|box|git-receive-pack '/srv/a b.git'": "box:2222/srv/a b",
		"-p|22|me@::1|git-upload-pack '~/site'":                                  "[::1]/~/site",

		"box": "", "box|id": "", "box|git-upload-archive 'a'": "", "-o|ProxyCommand=x|box|git-upload-pack 'a'": "", "-F|git-upload-pack 'a'": "",
		"a;b|git-upload-pack 'a'": "", "box|git-upload-pack 'a'; id ''": "", "box|git-upload-pack '--help'": "", "box|git-upload-pack 'a/../b'": "",
		"box|git-upload-pack 'a/*'": "", "box|git-upload-pack 'a'\n": "", "-p|x|box|git-upload-pack 'a'": "", "-p|22|git-upload-pack 'a'": "",
	} {
		r, _, err := parse(strings.Split(line, "|"))
		if (err != nil) != (want == "") || err == nil && r.target() != want {
			t.Errorf("%q: got %q and %v, want %q", line, r.target(), err, want)
		}
	}
}
