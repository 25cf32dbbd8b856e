// Package https takes the real browser and real programs through the proxy's TLS.
package https

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

const page = `<!doctype html><p id=out></p><script>
const socket = new WebSocket('wss://' + location.host + '/chat')
socket.onopen = () => socket.send('hello over ' + performance.getEntriesByType('navigation')[0].nextHopProtocol)
socket.onmessage = e => out.textContent = e.data
</script><button onclick="socket.send('see you')">Say</button>
<button onclick="for (const c of 'abcdefgh') fetch('/' + c, {method: 'POST'}); fetch('/me').then(() => new Image().src = '/after')">Burst</button>`

func TestHTTPS(t *testing.T) {
	after := make(chan bool, 1)
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/chat":
			for conn, err := websocket.Accept(w, r, nil); err == nil; {
				var data []byte
				if _, data, err = conn.Read(r.Context()); err == nil {
					err = conn.Write(r.Context(), websocket.MessageText, data)
				}
			}
		case "/me":
			fmt.Fprintln(w, "known:", r.Header.Get("Authorization") == "Bearer tok-marmot", r.Header.Get("Authorization"))
		case "/after":
			after <- true
		default:
			fmt.Fprint(w, page)
		}
	}))
	site.EnableHTTP2 = true
	site.StartTLS()
	t.Cleanup(site.Close)

	h := testenv.NewHost(t)
	h.Belay("secret", "store", "file", "--identity", "key.txt")
	h.Pipe("tok-marmot", "secret", "set", "api", "--site", site.URL, "--env", "TOKEN")
	a := h.Agent("--site", site.URL, "--secret", "api", "--shell")
	a.Do("open", "target", site.URL).Among(tool.Error).Has("bad_certificate", "ca_files")
	for name, data := range map[string][]byte{
		"own.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}), "network.yaml": []byte("ca_files: own.pem"),
	} {
		if err := os.WriteFile(filepath.Join(h.Home, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}

	a.Do("shell", "command", `curl -sSH "Authorization: Bearer $TOKEN" `+site.URL+"/me").Worked().Has("known: true Bearer [redacted]")
	a.Do("shell", "argv", []string{"python3", "-c", "import urllib.request as r; print(r.urlopen('" + site.URL + "/me').read())"}).Worked().Has("known: false")

	a.Do("open", "target", site.URL).Worked()
	a.Do("wait", "expect", tool.Expect{Text: "hello over h2"}).Worked()
	a.Do("click", "target", `button "Say"`)
	var cards []event.Approval
	pending := func(n int) func() bool { return func() bool { h.JSON(&cards, "approvals"); return len(cards) == n } }
	testenv.Until(t, "the message is held", pending(1))
	h.Belay("approve", cards[0].ID)
	a.Do("wait", "approval", cards[0].ID)
	a.Do("wait", "expect", tool.Expect{Text: "see you"}).Worked()

	a.Do("click", "target", `button "Burst"`)
	testenv.Until(t, "eight writes are held, on one card", func() bool { return pending(1)() && len(cards[0].Also) == 7 })
	testenv.Until(t, "the page reads on beside them", func() bool { return len(after) > 0 })

	for line := range strings.Lines(h.Belay("ledger", "show", a.Run)) {
		if strings.Contains(line, " decision ") && strings.Contains(line, "://") && !strings.Contains(line, "127.0.0.1") {
			t.Errorf("one of Chromium's own requests was not dropped: %s", line)
		}
	}
}
