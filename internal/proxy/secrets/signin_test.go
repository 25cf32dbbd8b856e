package secrets_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
)

// showing returns a screen with the given texts, of which "password" is a field for one.
func showing(texts ...string) *screen.Screen {
	root := &screen.Node{}
	for _, text := range texts {
		n := &screen.Node{Role: "text", Name: text}
		if text == "password" {
			n.Role, n.States = "textbox", screen.Secret
		}
		root.Children = append(root.Children, n)
	}
	return &screen.Screen{Root: root}
}

func TestSignInToAnAppIsMarkedAndJudged(t *testing.T) {
	w := newWorld(t, secrets.Spec{Typed: true, Apps: []string{"safe"}}, typedValue, nil)
	for _, step := range []struct {
		types  bool
		after  *screen.Screen
		failed bool
		note   string
	}{
		{true, showing("password"), false, ""},
		{false, showing("password", "Wrong password"), true, "Wrong password"},
		{true, showing("password", "Wrong password"), false, ""},
		{false, showing("Entries"), false, "no longer asks"},
		{false, showing("Wrong password"), false, ""},
	} {
		if step.types {
			must(t, w.Secrets.Typed(t.Context(), w.Run, "wiki", secrets.Field{App: "safe"}))
		}
		if failed, note := w.Secrets.SignIn(w.Run, step.after, false); failed != step.failed || !strings.Contains(note, step.note) || step.note == "" && note != "" {
			t.Errorf("%+v: got %v, %q", step, failed, note)
		}
	}
	if marks := w.Run.Info().Marks; !slices.Contains(marks, policy.Private) {
		t.Errorf("the marks are %v", marks)
	}
}

func TestSignInOverAWebSocketIsJudged(t *testing.T) {
	w := newWorld(t, secrets.Spec{Typed: true}, typedValue, func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			_, _, _ = conn.Read(r.Context())
			_ = conn.Close(websocket.StatusNormalClosure, "")
		}
	})
	must(t, w.Secrets.Typed(t.Context(), w.Run, "wiki", secrets.Field{URL: w.site.URL}))
	conn, _, err := websocket.Dial(t.Context(), w.site.URL, &websocket.DialOptions{HTTPClient: &http.Client{Transport: w.Transport}}) //nolint:bodyclose // Dial owns it
	must(t, err)
	must(t, conn.Write(t.Context(), websocket.MessageText, []byte(`{"password":"`+typedValue+`"}`)))
	_, _, _ = conn.Read(t.Context())
	if failed, note := w.Secrets.SignIn(w.Run, showing("password", "Invalid credentials"), false); !failed {
		t.Errorf("got %q", note)
	}
}
