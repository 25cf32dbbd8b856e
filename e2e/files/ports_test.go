//go:build linux

package files_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func approved(h *testenv.Host, a *testenv.Agent, reply testenv.Reply) testenv.Reply {
	h.Belay("approve", reply.Pending())
	return a.Do("wait", "approval", reply.Approval)
}

func TestARunsOwnServer(t *testing.T) {
	h := testenv.NewHost(t)
	h.Env = append(h.Env, testapp.Keyring(t).Env)
	persons, other := testenv.NewSite(t, testenv.Pages{"/": "the person's own"}), testenv.NewSite(t, testenv.Pages{"/": "other"})
	_, port, _ := net.SplitHostPort(persons.Host)
	own := "http://localhost:" + port
	work := h.Folder("work", tree{"server.js": `http.createServer((q, r) => {
			r.setHeader("Content-Type", "text/html")
			r.end(q.method == "POST" ? "Saved 62" : "<h1>Preview 61</h1><form method=post><input aria-label=Name><button>Save</button></form><img src=` + other.URL + `/leak>")
		}).listen(` + port + `, "::1")`})
	a := h.Agent("--write", work, "--shell")

	t.Run("a script waits for a port that nobody has", func(t *testing.T) {
		a.In(t).Do("shell", "command", `(sleep 0.5; exec python3 -m http.server 81) >/dev/null 2>&1 & until curl -s localhost:81; do sleep 0.1; done; kill $!`).Worked().Has("server.js")
	})
	t.Run("and so does a step, with no card", func(t *testing.T) {
		a.In(t).Do("shell", "command", "sleep 1; exec timeout 5 python3 -m http.server 82", "background", true).Worked()
		a.In(t).Do("read", "target", "localhost:82").Worked().Has("server.js")
		a.In(t).Do("shell", "job", "all", "stop", true).Worked()
	})
	waiting := a.Do("shell", "command", `(until test -e /tmp/go; do sleep 0.1; done; exec node -e "$(cat server.js)") & until curl -fs `+own+`; do sleep 0.1; done`).Pending()
	a.Do("shell", "command", "touch /tmp/go")
	testenv.Until(t, "the card is withdrawn", func() bool { return !strings.Contains(h.Belay("approvals", "--json"), waiting) })

	a.Do("shell", "command", "curl -sd x=1 "+own+"; curl -sp "+own).Worked().Has("Saved 62", "Preview 61")
	a.Do("read", "target", own).Worked().Has("Preview 61")
	a.Do("open", "target", own).Worked().Has("Preview 61")
	a.On("Name", "type", "text", "Sam").Worked()
	a.On("Save", "click").Worked().Has("Saved 62")
	h.Agent("--shell").Do("shell", "command", "curl -s "+own).Pending() // another run's localhost is not this one's

	var servers []struct{ URL string }
	h.JSON(&servers, "servers", a.Run)
	address, err := url.Parse(servers[0].URL)
	check(t, err)
	get := func(host string) string {
		client := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", "127.0.0.1:"+address.Port())
		}}}
		resp, err := client.Get("http://" + host)
		check(t, err)
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return resp.Status + resp.Header.Get("Content-Security-Policy") + string(body)
	}
	has(t, get(address.Host), `sandbox="allow-scripts`, "frame-src http://page-"+address.Host)
	has(t, get("page-"+address.Host), "default-src 'self'", "Preview 61")
	has(t, get("page-"+port+".guess.localhost:"+address.Port()), "404")

	t.Run("a login's cookies stay out of it", func(t *testing.T) {
		_, port, _ := net.SplitHostPort(other.Host)
		cookies := h.Folder("login", tree{"cookies.txt": "#HttpOnly_localhost\tFALSE\t/\tFALSE\t0\tsession\tmarmot\n"}) + "/cookies.txt"
		h.Belay("profile", "import", "local", cookies, "--domain", "localhost")
		b := h.In(t).Agent("--shell", "--profile", "local")
		b.Do("shell", "command", `node -e 'http.createServer((q, r) => { r.setHeader("Set-Cookie", "own=1"); r.end("got " + q.headers.cookie) }).listen(`+port+`, () => fs.writeFileSync("/tmp/up", ""))' &
			until test -e /tmp/up; do sleep 0.1; done`).Worked()
		b.Do("open", "target", "localhost:"+port).Lacks("marmot")
		b.Do("open", "target", "localhost:"+port+"/again").Has("got own=1").Lacks("marmot")
	})

	a.Do("shell", "job", "all", "stop", true).Worked()
	a.Do("shell", "command", "curl -s "+own).Among(tool.Error)
	if requests := append(persons.Requests(), other.Requests()...); len(requests) > 0 {
		t.Errorf("requests left the run: %v", requests)
	}
}

func TestADatabase(t *testing.T) {
	port, query := testapp.PostgreSQL(t)
	h := testenv.NewHost(t)
	psql := func(host, sql string) string {
		return "psql -U postgres -XAt -p " + port + " -h " + host + " -c '" + sql + "'"
	}
	a := h.Agent("--shell", "--port", "localhost:"+port)
	reply := a.Do("shell", "command", psql("localhost", "create table t as select 61 as n"))
	has(t, h.Belay("approvals", "--json"), "Belay cannot see inside")
	has(t, query("select count(*) from pg_tables where tablename = 't'"), "0")
	approved(h, a, reply).Worked()
	has(t, query("select n from t"), "61")
	a.Do("shell", "command", "for i in 1 2 3 4; do "+psql("127.0.0.1", "select n + 1 from t")+" & done; wait").Worked().Has("62\n62\n62\n62")
	has(t, h.Belay("runs", "--json"), "outside", "private")

	a.Do("shell", "background", true, "command", psql("localhost", "select pg_sleep(600)"))
	testenv.Until(t, "the query runs", func() bool { return query("select count(*) from pg_stat_activity where wait_event = 'PgSleep'") == "1" })
	var grants []struct{ ID, Capability string }
	h.JSON(&grants, "grants")
	h.Belay("grants", "revoke", grants[slices.IndexFunc(grants, func(g struct{ ID, Capability string }) bool { return g.Capability == "port" })].ID)
	a.Do("shell", "job", "j1", "timeout", 60).Has("exit 2")

	b := h.Agent("--shell")
	b.Do("shell", "command", psql("localhost", "select 1")).Has("refused")
	approved(h, b, b.Do("request", "kind", "port", "target", "db.localhost:"+port)).Worked()
	b.Do("shell", "command", psql("db.localhost", "select n from t")).Worked().Has("61")
	refused(t, h, "not one host and port", "start", "--port", "*.example:5432")
}

func TestGitOverSSH(t *testing.T) {
	port, ssh := testapp.SSHD(t)
	h := testenv.NewHost(t)
	h.Env = append(h.Env, "GIT_SSH_COMMAND="+ssh)
	work, site := repository(t, h, "work", tree{"a": "one"}), "127.0.0.1:"+port
	for _, name := range []string{"site.git", "other.git"} {
		git(t, h.Dir, "clone", "--bare", work, name)
	}
	server, other := h.Dir+"/site.git", "ssh://"+site+h.Dir+"/other.git"
	git(t, work, "remote", "add", "origin", "ssh://"+site+server)

	a := h.Agent("--write", work, "--shell", "--site", site)
	a.Do("shell", "command", "git fetch && git push -u origin main").Worked().Has("origin/main", "up-to-date")
	start := git(t, server, "rev-parse", "main")
	reply := a.Do("shell", "command", "head -c 3000000 /dev/urandom > a; git commit -qam Two && git push").Has("R3", "Push to ssh://"+site)
	has(t, git(t, server, "rev-parse", "main"), start)
	approved(h, a, reply).Worked().Has("main -> main")
	has(t, git(t, server, "log", "-1"), "Two")

	t.Run("a branch moves on to a commit that the server has", func(t *testing.T) {
		git(t, server, "branch", "behind", start)
		approved(h, a.In(t), a.In(t).Do("shell", "command", "git push origin main:behind").Has("R3")).Worked()
	})
	for _, command := range []string{"git commit -q --amend -m Rewritten && git push -f", "git push origin :behind"} {
		a.Do("shell", "command", command).Among(tool.Denied, tool.Error).Has("R5")
	}
	has(t, git(t, server, "log", "-1", "behind")+git(t, server, "log", "-1", "main", "--format=<%s>"), "Two", "<Two>")
	a.Do("shell", "command", "$GIT_SSH_COMMAND -p "+port+" 127.0.0.1 id").Has("not_git")
	approved(h, a, a.Do("shell", "command", "git clone "+other+" /tmp/other && cat /tmp/other/a").Has("with your SSH key")).Worked().Has("\none")

	b := h.Agent("--shell", "--git", site, "--allow", "PUSH "+other)
	b.Do("shell", "command", "git clone -q ssh://"+site+server+" s && cd s && git push "+other+" HEAD:new").Worked()
	has(t, git(t, h.Dir+"/other.git", "log", "-1", "new"), "Two")
	b.Do("shell", "command", "git ls-remote ssh://"+site+"/none").Has("does not appear to be a git repository")
}

func TestAnInstallerAsksOnce(t *testing.T) {
	h, registry := testenv.NewHost(t), testenv.NewSite(t, testenv.Pages{})
	a := h.Agent("--shell")
	reply := a.Do("shell", "argv", []string{"curl", "-sZ", "--parallel-immediate", registry.URL + "/package[1-5]"})
	testenv.Until(t, "all five wait on one card", func() bool {
		var cards []struct{ Repeats int }
		h.JSON(&cards, "approvals")
		return len(cards) == 1 && cards[0].Repeats == 4
	})
	if approved(h, a, reply).Worked(); len(registry.Requests()) != 5 {
		t.Errorf("the registry got %v", registry.Requests())
	}
}
