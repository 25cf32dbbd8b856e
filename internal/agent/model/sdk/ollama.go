package sdk

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/agent/model"
	"github.com/belay-host/belay/ledger/event"
)

type object = map[string]any

// ollama gets a turn from Ollama's own API. Its chat completions cannot set the
// size of the context, which on most machines is 4,096 tokens, and drop what
// does not fit without a word.
func (a *attempt) ollama(ctx context.Context) (*model.Turn, error) {
	var tools []object
	for _, t := range a.Tools {
		tools = append(tools, object{"type": "function", "function": object{"name": t.Name, "description": t.Description, "parameters": parameters(t.Input)}})
	}
	body, err := json.Marshal(object{
		"model": a.Model, "messages": a.ollamaMessages(), "tools": tools, "stream": true, "truncate": false, "shift": false,
		"options": object{"num_ctx": a.ollamaContext(), "num_predict": a.MaxOutput},
	})
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL+"/api/chat", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if req.Header.Set("Content-Type", "application/json"); a.Key != "" {
		req.Header.Set("Authorization", "Bearer "+a.Key)
	}
	resp, err := a.client().Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return a.ollamaTurn(json.NewDecoder(resp.Body))
}

// ollamaContext returns a size that the conversation fits. A new size makes
// Ollama load the model again, so it doubles, and never goes back.
func (a *attempt) ollamaContext() int64 {
	const least, toAnswer = 32 << 10, 8 << 10
	for a.session.context = max(a.session.context, least); a.session.context < a.Tokens()*4/3+toAnswer; {
		a.session.context *= 2
	}
	return a.session.context
}

func (a *attempt) ollamaTurn(lines *json.Decoder) (*model.Turn, error) {
	turn, thinking, calls := &model.Turn{Stop: model.Done}, "", []object{}
	for {
		var raw json.RawMessage
		if err := lines.Decode(&raw); errors.Is(err, io.EOF) {
			return nil, errCut
		} else if err != nil {
			return nil, err
		}
		line := gjson.ParseBytes(raw)
		if line.Get("error").Exists() {
			return nil, a.inStream(line.Raw)
		}
		text := line.Get("message.content").String()
		a.text(text)
		turn.Text, thinking = turn.Text+text, thinking+line.Get("message.thinking").String()
		for _, c := range line.Get("message.tool_calls").Array() {
			call := model.Call{
				ID:   cmp.Or(c.Get("id").String(), fmt.Sprintf("call_%d_%d", len(a.Messages), len(calls))),
				Name: c.Get("function.name").String(), Input: cmp.Or(c.Get("function.arguments").Raw, "{}"),
			}
			turn.Calls = append(turn.Calls, call)
			calls = append(calls, object{"id": call.ID, "function": object{"name": call.Name, "arguments": json.RawMessage(call.Input)}})
		}
		if !line.Get("done").Bool() {
			continue
		}
		if line.Get("done_reason").String() == "length" {
			turn.Stop = model.Truncated
		}
		cached := line.Get("prompt_eval_cached_count").Int()
		a.usage = event.Usage{Input: max(0, line.Get("prompt_eval_count").Int()-cached), CacheRead: cached, Output: line.Get("eval_count").Int()}
		var err error
		turn.Own, err = json.Marshal(object{"role": "assistant", "content": turn.Text, "thinking": thinking, "tool_calls": calls})
		return turn, err
	}
}

func (a *attempt) ollamaMessages() []any {
	messages, names := []any{object{"role": "system", "content": a.System}}, map[string]string{}
	for _, m := range a.Messages {
		if m.Own != nil {
			for _, call := range gjson.GetBytes(m.Own, "tool_calls").Array() {
				names[call.Get("id").String()] = call.Get("function.name").String()
			}
			messages = append(messages, m.Own)
			continue
		}
		var pictures []any // many models' templates show none in a tool's message
		for _, r := range m.Results {
			messages = append(messages, object{"role": "tool", "content": r.Text, "tool_call_id": r.ID, "tool_name": names[r.ID]})
			if r.Image != nil {
				pictures = append(pictures, object{"role": "user", "content": pictureFrom(r), "images": []string{encode(r.Image)}})
			}
		}
		if messages = append(messages, pictures...); m.Text != "" {
			messages = append(messages, object{"role": "user", "content": m.Text})
		}
	}
	return messages
}
