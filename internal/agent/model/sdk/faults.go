package sdk

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/tool"
)

// apiError is a server's refusal, whether it came as a status or inside a stream.
type apiError struct {
	status        int
	code, message string
	after         time.Duration
	hasAfter      bool
}

// readError reads the shapes that servers give an error. Inside a stream there
// is no status, so status is 0 and the error's own name stands in for it.
func readError(status int, body string) *apiError {
	detail := gjson.Parse(body)
	for _, path := range []string{"0", "error"} {
		if inner := detail.Get(path); inner.IsObject() {
			detail = inner
		}
	}
	e := &apiError{status: status, message: cmp.Or(detail.Get("message").String(), detail.Get("error").String(), strings.TrimSpace(body))}
	e.code = strings.TrimSpace(detail.Get("code").String() + " " + detail.Get("type").String())
	if number := int(detail.Get("code").Int()); status == 0 && number >= http.StatusBadRequest && number < 600 {
		e.status = number
	}
	for _, named := range statuses {
		if e.status == 0 && named.code.MatchString(e.code) {
			e.status = named.status
		}
	}
	return e
}

// statuses gives the names of errors their status. The first that matches counts.
var statuses = []struct {
	code   *regexp.Regexp
	status int
}{
	{regexp.MustCompile(`api_key|authentication`), http.StatusUnauthorized},
	{regexp.MustCompile(`permission`), http.StatusForbidden},
	{regexp.MustCompile(`model_not_found|not_found_error`), http.StatusNotFound},
	{regexp.MustCompile(`request_too_large`), http.StatusRequestEntityTooLarge},
	{regexp.MustCompile(`rate_limit|quota|slow_down`), http.StatusTooManyRequests},
	{regexp.MustCompile(`server|overload|timeout|unavailable|api_error|^(error)?$`), http.StatusInternalServerError},
	{regexp.MustCompile(``), http.StatusBadRequest},
}

var tooLong = regexp.MustCompile(`(?i)too long|context[ _](length|window|size)|(available|maximum) context`)

func (e *apiError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.status, e.message) }

func (e *apiError) contextFull() bool {
	return e.status == http.StatusRequestEntityTooLarge || e.status != http.StatusTooManyRequests && tooLong.MatchString(e.code+" "+e.message)
}

// passing reports whether the same request may work later.
func (e *apiError) passing() bool {
	return !e.contextFull() && (e.status == http.StatusRequestTimeout || e.status == http.StatusConflict || e.status >= http.StatusInternalServerError && !e.unserved() ||
		e.status == http.StatusTooManyRequests && !strings.Contains(e.code, "insufficient_quota"))
}

// unserved reports whether the server has no such route, or no model of that name.
func (e *apiError) unserved() bool {
	return e.status == http.StatusNotFound || e.status == http.StatusMethodNotAllowed || e.status == http.StatusNotImplemented ||
		e.status == http.StatusBadRequest && noModel.MatchString(e.code+" "+e.message)
}

var noModel = regexp.MustCompile(`(?i)model.*(not.found|not exist)|(invalid|unknown|not a valid) model`)

// extra is a part of a request that most servers take, and some refuse. No list
// of models would stay true, so it is sent until it has been refused once.
type extra int

const (
	sealedReasoning extra = iota // refused by OpenAI's models that do not reason
	contextEditing               // by gateways in front of Anthropic's API
	maxTokens                    // by OpenAI's models that do, which take max_completion_tokens
	streamUsage                  // by servers that check every field
)

var extraNames = map[extra]*regexp.Regexp{
	sealedReasoning: regexp.MustCompile(`(?i)encrypted.content.*not supported|unsupported.*\binclude\b`),
	contextEditing:  regexp.MustCompile(`context.management|clear_tool_uses`),
	maxTokens:       regexp.MustCompile(`max_completion_tokens`),
	streamUsage:     regexp.MustCompile(`stream_options`),
}

// scrub returns err's text without the key, which some servers echo.
func (a *attempt) scrub(err error) string {
	text := err.Error()
	if a.Key != "" {
		text = strings.ReplaceAll(text, a.Key, "[key]")
	}
	return fmt.Sprintf("%.400s", text)
}

func (a *attempt) explain(err error) *tool.Refusal {
	reason, next := "model_unavailable", "Check that it is up, and try again."
	if e := a.refusal; e != nil && !e.passing() {
		switch {
		case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden:
			reason, next = "model_key_refused", "Store a valid key with `belay secret set`, and name it with --model-key."
		case e.contextFull():
			reason, next = "context_full", "Split the goal, or use a model with a larger context."
		case e.unserved():
			reason, next = "no_such_model", "Check --model, and that --model-url is the API's base (it often ends in /v1)."
		default:
			reason, next = "model_refused", "Check the model's name, its account, and that it can call tools."
		}
	}
	return &tool.Refusal{Outcome: tool.Error, Reason: reason, Message: fmt.Sprintf("%s at %s: %s. %s", a.Model, a.URL, strings.TrimSuffix(a.scrub(err), "."), next)}
}

// inStream notes an error that came inside a stream.
func (a *attempt) inStream(body string) error {
	a.refusal = readError(0, body)
	return a.refusal
}
