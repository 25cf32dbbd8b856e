// Package sdk turns a [model.Request] into a streamed call through a vendor's
// official SDK. Only belay-model imports it.
//
// A turn counts only once its stream has ended properly. One that is cut, goes
// silent or meets a passing fault is asked for again, which is safe because no
// tool runs before the turn is whole.
package sdk

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/agent/model"
	"github.com/belay-host/belay/tool"
)

const (
	attempts   = 6
	firstPause = 400 * time.Millisecond
	longPause  = time.Minute
	silence    = 10 * time.Minute // a local model can take this long over a prompt
	maxAnswer  = 64 << 20         // bytes of one stream
)

var errCut = errors.New("the stream ended before the turn did")

// Serve answers each request on in with events on out, until in ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	requests := make(chan model.Request)
	go func() { // reads ahead, so that a turn ends when the host goes
		for lines := json.NewDecoder(in); ; {
			var req model.Request
			if err := lines.Decode(&req); err != nil {
				cancel(err)
				return
			}
			requests <- req
		}
	}()
	defer cancel(nil)
	events := json.NewEncoder(out)
	for {
		select {
		case req := <-requests:
			Ask(ctx, req, func(e model.Event) {
				if err := events.Encode(e); err != nil {
					cancel(err)
				}
			})
		case <-ctx.Done():
			if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
				return err
			}
			return nil
		}
	}
}

// attempt is one try at a turn.
type attempt struct {
	model.Request
	text  func(string)
	usage model.Usage

	alive   *time.Timer
	refusal *httpError
}

// Ask gets one turn. The last event that it emits has the turn or an error.
func Ask(ctx context.Context, req model.Request, emit func(model.Event)) {
	for try, pause := 1, firstPause; ; try, pause = try+1, 2*pause {
		a := &attempt{Request: req, text: func(s string) {
			if s != "" {
				emit(model.Event{Text: s})
			}
		}}
		turn, err := a.run(ctx)
		if err == nil {
			emit(model.Event{Turn: turn, Usage: a.usage})
			return
		}
		wait := pause + rand.N(pause/4) //nolint:gosec // jitter needs no secrecy
		if a.refusal != nil {
			err = a.refusal
			if a.refusal.hasAfter {
				wait = a.refusal.after
			}
		}
		if try == attempts || wait > longPause || ctx.Err() != nil || a.refusal != nil && !a.refusal.passing() {
			emit(model.Event{Error: a.explain(err), Usage: a.usage})
			return
		}
		emit(model.Event{Retry: a.scrub(err), Usage: a.usage})
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}

func (a *attempt) run(ctx context.Context) (*model.Turn, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a.alive = time.AfterFunc(silence, func() { cancel(errors.New("it went silent")) })
	defer a.alive.Stop()
	switch a.Wire {
	case model.Messages:
		return a.messages(ctx)
	case model.Responses:
		return a.responses(ctx)
	default:
		return a.chat(ctx)
	}
}

// client follows no redirect: the key is for one host.
func (a *attempt) client() *http.Client {
	return &http.Client{Transport: a, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// RoundTrip notes a refusal in the same way for every SDK, and bounds a stream.
func (a *attempt) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		resp.Body = &watched{ReadCloser: http.MaxBytesReader(nil, resp.Body, maxAnswer), alive: a.alive}
		return resp, nil
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<16)) // the status is enough
	a.refusal = &httpError{status: resp.StatusCode, message: strings.TrimSpace(string(body))}
	for _, path := range []string{"error", "error.message"} {
		if text := gjson.GetBytes(body, path); text.Type == gjson.String {
			a.refusal.message = text.String()
		}
	}
	a.refusal.code = gjson.GetBytes(body, "error.code").String()
	if seconds, err := strconv.ParseFloat(resp.Header.Get("Retry-After"), 64); err == nil {
		a.refusal.after, a.refusal.hasAfter = time.Duration(min(seconds, 1e6)*float64(time.Second)), true
	}
	return nil, a.refusal
}

type watched struct {
	io.ReadCloser
	alive *time.Timer
}

func (w *watched) Read(p []byte) (int, error) {
	w.alive.Reset(silence)
	return w.ReadCloser.Read(p)
}

type httpError struct {
	status        int
	code, message string
	after         time.Duration
	hasAfter      bool
}

func (e *httpError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.status, e.message) }

func (e *httpError) passing() bool {
	return e.status == http.StatusRequestTimeout || e.status == http.StatusConflict || e.status >= http.StatusInternalServerError ||
		e.status == http.StatusTooManyRequests && e.code != "insufficient_quota"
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
		text := strings.ToLower(e.code + " " + e.message)
		switch {
		case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden:
			reason, next = "model_key_refused", "Store a valid key with `belay secret set`, and name it with --model-key."
		case e.status == http.StatusNotFound:
			reason, next = "no_such_model", "Check --model, and that --model-url is the API's base (it often ends in /v1)."
		case e.status == http.StatusRequestEntityTooLarge, strings.Contains(text, "too long"), strings.Contains(text, "context"):
			reason, next = "context_full", "Split the goal, or use a model with a larger context."
		default:
			reason, next = "model_refused", "Check the model's name, its account, and that it can call tools."
		}
	}
	return &tool.Refusal{Outcome: tool.Error, Reason: reason, Message: fmt.Sprintf("%s at %s: %s. %s", a.Model, a.URL, strings.TrimSuffix(a.scrub(err), "."), next)}
}

func encode(image *tool.Image) string { return base64.StdEncoding.EncodeToString(image.Data) }

func dataURL(image *tool.Image) string { return "data:" + image.MediaType + ";base64," + encode(image) }

// parameters returns a tool's schema as the SDKs take it.
func parameters(s *tool.Schema) map[string]any {
	properties := s.Properties
	if properties == nil {
		properties = map[string]*tool.Schema{}
	}
	return map[string]any{"type": "object", "properties": properties, "required": append([]string{}, s.Required...)}
}
