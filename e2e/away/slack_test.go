package away_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/testing/testenv"
)

const botToken, appToken, member = "xoxb-1-bot", "xapp-1-app", "U0OWNER"

// slack stands in for Slack's Web API and Socket Mode, as their documentation describes them.
type slack struct {
	*httptest.Server
	t    *testing.T
	down atomic.Bool

	mu       sync.Mutex
	messages []gjson.Result // the blocks of each
	deleted  int
	socket   *websocket.Conn
}

func newSlack(t *testing.T) *slack {
	s := &slack{t: t}
	mux := http.NewServeMux()
	method := func(name string, do func(r *http.Request) (fault, rest string)) {
		mux.HandleFunc("POST /api/"+name, func(w http.ResponseWriter, r *http.Request) {
			if s.down.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			fault, rest := do(r)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"ok":%t,"error":%q%s}`, fault == "", fault, rest)
		})
	}
	method("apps.connections.open", func(r *http.Request) (string, string) {
		if r.Header.Get("Authorization") != "Bearer "+appToken { // as a parameter, it is refused
			return "invalid_auth", ""
		}
		return "", `,"url":"ws://` + r.Host + `/link"`
	})
	method("chat.postMessage", func(r *http.Request) (string, string) {
		blocks := gjson.Parse(r.FormValue("blocks"))
		switch {
		case r.FormValue("token") != botToken && r.Header.Get("Authorization") != "Bearer "+botToken:
			return "invalid_auth", ""
		case r.FormValue("channel") != member:
			return "channel_not_found", ""
		case len(blocks.Get("0.text.text").Str) > 150, len(blocks.Get("1.text.text").Str) > 3000, blocks.Get("1.text.text").Str == "":
			return "invalid_blocks", ""
		}
		s.messages = append(s.messages, blocks)
		return "", fmt.Sprintf(`,"channel":"D1","ts":"1.%d"`, len(s.messages))
	})
	method("chat.delete", func(r *http.Request) (string, string) {
		if r.FormValue("channel") != "D1" {
			return "channel_not_found", ""
		}
		s.deleted++
		return "", ""
	})
	mux.HandleFunc("/link", func(w http.ResponseWriter, r *http.Request) {
		socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
		if err == nil && wsjson.Write(r.Context(), socket, map[string]any{"type": "hello", "num_connections": 1}) == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.socket = socket
		}
	})
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s
}

func (s *slack) until(what string, holds func() bool) {
	s.t.Helper()
	testenv.Until(s.t, what, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return holds()
	})
}

// press sends a button's payload, and wants it acknowledged.
func (s *slack) press(message gjson.Result, label, user string) {
	s.t.Helper()
	var socket *websocket.Conn
	s.until("the app has connected", func() bool { socket = s.socket; return socket != nil })
	button := message.Get(`2.elements.#(text.text=="` + label + `")`)
	envelope := fmt.Sprintf(`{"type":"interactive","envelope_id":%q,"accepts_response_payload":false,"payload":{"type":"block_actions","user":{"id":%[1]q},
		"actions":[{"type":"button","block_id":"answers","action_id":%s,"value":%s}]}}`, user, button.Get("action_id").Raw, button.Get("value").Raw)
	testenv.Must(s.t, wsjson.Write(s.t.Context(), socket, json.RawMessage(envelope)))
	var ack map[string]any
	if testenv.Must(s.t, wsjson.Read(s.t.Context(), socket, &ack)); ack["envelope_id"] != user {
		s.t.Errorf("the envelope was acknowledged with %v", ack)
	}
}

func TestOnlyItsPersonAnswersInSlack(t *testing.T) {
	h, s := testenv.NewHost(t), newSlack(t)
	h.Belay("secret", "store", "file", "--identity", h.Dir+"/identity")
	add := []string{"notify", "add", "slack", "--url", s.URL + "/api", "--user", member}
	refusal, _ := h.Try("xoxb-wrong "+appToken, add...)
	testenv.Says(t, refusal+h.Belay("secret", "list"), "invalid_auth", "No secrets")
	h.Pipe(appToken+"\n"+botToken+"\n", add...)

	t.Log("while Slack is down, the card waits in the window")
	s.down.Store(true)
	site := testenv.NewSite(t, testenv.Pages{"/notes": "ok"})
	a := h.Agent("--shell", "--site", site.Host)
	a.Do("shell", "command", "curl -s -d text=hello "+site.URL+"/notes", "background", true)
	testenv.Until(t, "the channel reports it", func() bool { return strings.Contains(h.Belay("notify", "list"), "503") })
	testenv.Until(t, "the card waits", func() bool { return strings.Contains(h.Belay("approvals"), "/notes") })
	s.down.Store(false)

	var card gjson.Result
	s.until("the card has come", func() bool { card = s.messages[len(s.messages)-1]; return strings.Contains(card.Raw, "/notes") })
	if strings.Contains(card.Raw, "mrkdwn") || strings.Contains(card.Raw, "hello") {
		t.Errorf("the message has markup or a value: %s", card.Raw)
	}
	s.press(card, "Approve", "U0OTHER")
	recorded(t, h, "(not_yours)")
	if len(site.Writes()) > 0 {
		t.Fatal("someone else's answer counted")
	}
	s.press(card, "Approve", member)
	s.until("the write has arrived, and its message is gone", func() bool { return len(site.Writes()) == 1 && s.deleted == 1 })

	h.Belay("notify", "remove", "slack")
	testenv.Says(t, h.Belay("secret", "list"), "No secrets")
}
