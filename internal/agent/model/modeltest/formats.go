package modeltest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

type object = map[string]any

type format struct {
	path    string // how a request's path ends
	read    func(*Request) error
	stream  func(Request, Turn) []object
	closing int  // events that say that the turn is whole
	lines   bool // of JSON, in place of server-sent events
}

func formatOf(path string) (format, bool) {
	all := []format{
		{path: "/v1/messages", read: readMessages, stream: messagesStream, closing: 1},
		{path: "/responses", read: readResponses, stream: responsesStream, closing: 1},
		{path: "/v1/chat/completions", read: readChat, stream: chatStream, closing: 3},
		{path: "/api/chat", read: readOllama, stream: ollamaStream, closing: 1, lines: true},
		{path: ":streamGenerateContent", read: readGemini, stream: geminiStream, closing: 1},
	}
	if i := slices.IndexFunc(all, func(f format) bool { return strings.HasSuffix(path, f.path) }); i >= 0 {
		return all[i], true
	}
	return format{}, false
}

// refusal is a 400, or the like inside a stream.
type refusal struct {
	code, message string
	inStream      bool
}

func (r refusal) Error() string { return r.message }

func refuse(format string, args ...any) error {
	return refusal{code: "invalid_request_error", message: fmt.Sprintf(format, args...)}
}

func (f format) failure(code, message string) object {
	if f.lines {
		return object{"error": message}
	}
	return object{"type": "error", "error": object{"type": code, "message": message}}
}

func (f format) respond(w http.ResponseWriter, r Request, turn Turn) {
	if turn.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "0")
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(turn.Status)
		_ = json.NewEncoder(w).Encode(f.failure("api_error", turn.Text))
		return
	}
	turn.Calls = slices.Clone(turn.Calls)
	for i := range turn.Calls {
		turn.Calls[i].ID = fmt.Sprintf("call_%s_%d", r.number, i)
	}
	events := f.stream(r, turn)
	if turn.Cut || turn.Fails != "" {
		events = events[:len(events)-f.closing]
	}
	if turn.Fails != "" {
		events = append(events, f.failure(turn.Fails, turn.Text))
	}
	w.Header().Set("Content-Type", either(f.lines, "application/x-ndjson", "text/event-stream"))
	for _, event := range events {
		data, _ := json.Marshal(event) // a bad script fails its test
		if name, ok := event["type"]; ok {
			_, _ = fmt.Fprintf(w, "event: %s\n", name)
		}
		if event == nil {
			data = []byte("[DONE]")
		}
		_, _ = fmt.Fprintf(w, either(f.lines, "%s\n", "data: %s\n\n"), data)
		_ = http.NewResponseController(w).Flush()
	}
}

func unanswered(calls []string) error {
	if len(calls) > 0 {
		return refuse("No tool output found for the calls %v.", calls)
	}
	return nil
}

func uniqueNames(names gjson.Result) error {
	seen := map[string]bool{}
	for _, name := range names.Array() {
		if seen[name.String()] || !toolName.MatchString(name.String()) {
			return refuse("tools: names must be unique, and match %s: %s", toolName, name)
		}
		seen[name.String()] = true
	}
	return nil
}

var picture = regexp.MustCompile(`[A-Za-z0-9+/]{200}[A-Za-z0-9+/]+`)

// tokens counts one for four bytes, and a picture as a few hundred.
func tokens(text string) int {
	return len(picture.ReplaceAllLiteralString(text, strings.Repeat(".", 2000))) / 4
}

// textOf returns content that is a string, or the text of a list of parts.
func textOf(content gjson.Result) (text string) {
	if !content.IsArray() {
		return content.String()
	}
	for _, part := range content.Array() {
		text += part.Get("text").String()
	}
	return text
}

// halves splits text in two, as a stream would.
func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

func either(holds bool, ifSo, otherwise string) string {
	if holds {
		return ifSo
	}
	return otherwise
}
