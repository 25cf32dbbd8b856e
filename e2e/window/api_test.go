package window_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	_ "modernc.org/sqlite" // to damage a ledger

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// caller is a program that uses the HTTP API.
type caller struct {
	t                *testing.T
	client           *http.Client
	base, credential string
}

func signIn(t *testing.T, client *http.Client, link string) caller {
	t.Helper()
	base, fragment, _ := strings.Cut(strings.TrimSpace(link), "/#")
	kind, code, _ := strings.Cut(fragment, "=")
	c := caller{t: t, client: client, base: base}
	var session struct{ Credential string }
	must(t, json.Unmarshal([]byte(c.want(200, "POST", "/session", `{"`+kind+`":"`+code+`"}`)), &session))
	c.credential = session.Credential
	return c
}

func (c caller) want(status int, method, path, body string) string {
	c.t.Helper()
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.base+path, strings.NewReader(body))
	must(c.t, err)
	r.Header = http.Header{"Authorization": {"Bearer " + c.credential}, "Content-Type": {"application/json"}}
	response, err := c.client.Do(r)
	must(c.t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if response.StatusCode != status {
		c.t.Fatalf("%s %s: got %d %s, want %d", method, path, response.StatusCode, text, status)
	}
	return string(text)
}

func TestOnlyThePersonUsesTheAPI(t *testing.T) {
	h := testenv.NewHost(t)
	owner := signIn(t, http.DefaultClient, h.Belay("url"))
	address := strings.TrimPrefix(owner.base, "http://")
	site := testenv.NewSite(t, testenv.Pages{"/": `<body onkeydown="saw(event.key)" style="height:100vh"><h1>Keys</h1>`})
	agent := h.Visit(site, "--site", address, "--shell")
	question := agent.Do("request", "kind", "question", "target", "May I?").Pending()
	approve := "/api/approvals/" + question + "/approve"

	t.Run("it is documented", func(t *testing.T) {
		expect(t, owner.want(200, "GET", "/api/openapi.json", ""), "/api/events", "/api/approvals/{id}/approve")
	})

	t.Run("an agent's token", func(t *testing.T) {
		c := caller{t, http.DefaultClient, owner.base, agent.Token}
		c.want(401, "GET", "/api/runs", "")
		c.want(401, "POST", approve, `{"text":"yes"}`)
		c.want(401, "POST", "/session", `{"code":"`+agent.Token+`","invite":"`+agent.Token+`"}`)
	})

	t.Run("another origin, even with the credential", func(t *testing.T) {
		other := testenv.NewSite(t, testenv.Pages{"/": `<body><script type=module>
			const say = (text) => document.body.append(text + " ");
			await fetch("` + owner.base + approve + `", {method: "POST", body: '{"text":"yes"}',
				headers: {Authorization: "Bearer ` + owner.credential + `"}}).then(() => say("fetched"), () => say("fetch refused"));
			const socket = new WebSocket("ws://` + address + `/api/runs/` + agent.Run + `/displays/browser", ["binary", "bearer.` + owner.credential + `"]);
			socket.onopen = () => say("opened"); socket.onerror = () => say("socket refused");
		</script>`})
		open(t, other.URL).shows("fetch refused", "socket refused")
	})

	t.Run("a viewer's keys arrive only in a takeover", func(t *testing.T) {
		socket, _, err := websocket.Dial(t.Context(), owner.base+"/api/runs/"+agent.Run+"/displays/browser", //nolint:bodyclose // the socket owns it
			&websocket.DialOptions{Subprotocols: []string{"binary", "bearer." + owner.credential}})
		must(t, err)
		viewer := websocket.NetConn(t.Context(), socket, websocket.MessageBinary)
		defer viewer.Close()
		exchange := func(send string, receive int) []byte {
			_, err := io.WriteString(viewer, send)
			got := make([]byte, receive)
			if err == nil {
				_, err = io.ReadFull(viewer, got)
			}
			must(t, err)
			return got
		}
		exchange("RFB 003.008\n", 12+2)
		exchange("\x01", 4)
		exchange("", int(exchange("\x01", 24)[23]))
		key := func(k string) string { return "\x04\x01\x00\x00\x00\x00\x00" + k + "\x04\x00\x00\x00\x00\x00\x00" + k }
		const click = "\x05\x01\x01\x00\x01\x00\x05\x00\x01\x00\x01\x00"
		exchange(click+key("a")+"\x03\x00\x00\x00\x00\x00\x00\x01\x00\x01", 4) // the picture shows that the key was dealt with
		h.In(t).Belay("takeover", agent.Run)
		testenv.Until(t, "a key to arrive", func() bool {
			exchange(click+key("b"), 0) // the first click only gives the focus
			return len(site.Seen()) > 0
		})
		if seen := slices.Compact(site.Seen()); !slices.Equal(seen, []string{"b"}) {
			t.Errorf("the page saw %q", seen)
		}
		h.In(t).Belay("resume", agent.Run)
	})

	t.Run("a sandbox, even one granted the port by name", func(t *testing.T) {
		agent.Do("open", "target", owner.base+"/").Among(tool.Denied, tool.Error).Lacks("signed out")
		for _, route := range []string{"", "--noproxy '*' "} {
			command := "curl -fsS " + route + "-H 'Authorization: Bearer " + owner.credential + "' " + owner.base + "/api/session"
			agent.Do("shell", "command", command).Has("curl: (").Lacks(`"admin"`)
		}
	})
	expect(t, h.Belay("approvals"), question)

	t.Run("a member over TLS sees only their own", func(t *testing.T) {
		h := h.In(t)
		if out, err := h.Try("", "listen", "127.0.0.1:0"); err == nil || !strings.Contains(out, "needs TLS") {
			t.Errorf("listening with no certificate: %v %s", err, out)
		}
		client := certify(t, h.Dir)
		h.Belay("listen", "127.0.0.1:0", "--cert", "cert.pem", "--key", "key.pem")
		admin := signIn(t, client, h.Belay("url", "--remote"))
		var receipt struct{ Values []struct{ Code string } }
		must(t, json.Unmarshal([]byte(admin.want(200, "POST", "/api/manage", `{"operations":[{"op":"people.invite","args":{"name":"ana"}}]}`)), &receipt))
		ana := signIn(t, client, admin.base+"/#invite="+receipt.Values[0].Code)
		expect(t, ana.want(200, "GET", "/api/runs", ""), "[]")
		for _, path := range []string{"/api/ledger", "/api/ledger?run=" + agent.Run, "/api/runs/" + agent.Run + "/receipt", "/api/runs/" + agent.Run + "/displays/browser"} {
			ana.want(404, "GET", path, "")
		}
		for _, path := range []string{"/api/folders", "/api/task-file", "/api/ledger/export", "/api/listener"} {
			ana.want(403, "GET", path, "")
		}
		expect(t, h.Belay("listen", "--off"), "only on this computer")
	})

	t.Run("exports verify offline, and damage is named", func(t *testing.T) {
		h := h.In(t)
		var report struct {
			Key string `json:"public_key"`
		}
		h.JSON(&report, "ledger", "verify")
		h.Belay("ledger", "export", agent.Run, "-o", "run.jsonl")
		h.Belay("quit")
		expect(t, h.Belay("ledger", "verify", "run.jsonl", "--key", report.Key), "signed by that key")

		db, err := sql.Open("sqlite", filepath.Join(h.Home, "ledger", "ledger.db"))
		must(t, err)
		_, err = db.ExecContext(t.Context(), "DROP TRIGGER events_no_update; UPDATE events SET actor = 'x' WHERE seq = 5")
		must(t, errors.Join(err, db.Close()))
		for _, args := range [][]string{{"ledger", "verify"}, {"ledger", "export", agent.Run}} {
			if out, err := h.Try("", args...); err == nil || !strings.Contains(out, "entry 5 was altered") {
				t.Errorf("%v: %v %s", args, err, out)
			}
		}
	})
}

// certify writes a certificate for 127.0.0.1, and returns a client that trusts it.
func certify(t *testing.T, dir string) *http.Client {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	must(t, os.WriteFile(filepath.Join(dir, "cert.pem"), certificate, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}
