package modeltest

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
)

// readOllama holds a request to the rules of Ollama's own API. Where the real
// one would drop the start of a prompt and answer all the same, this one refuses.
func readOllama(r *Request) error {
	if size := cmp.Or(int(r.Body.Get("options.num_ctx").Int()), 4096); tokens(r.Body.Raw) > min(size, Window) {
		if r.Body.Get("truncate").Type != gjson.False {
			return refuse("the prompt would have been cut to %d tokens", size)
		}
		return refuse("the prompt is longer than the context length currently available to the model")
	}
	return readTurns(r, func(_, call gjson.Result) error {
		if !call.Get("function.arguments").IsObject() {
			return refuse("cannot unmarshal string into Go struct field ToolCallFunction.arguments")
		}
		return nil
	})
}

func ollamaStream(_ Request, turn Turn) []object {
	lines := []object{{"message": object{"role": "assistant", "thinking": "Hm."}}}
	for _, part := range halves(turn.Text) {
		lines = append(lines, object{"message": object{"role": "assistant", "content": part}})
	}
	for _, call := range turn.Calls {
		if json.Valid([]byte(call.Input)) { // Ollama sends only the calls that it could parse
			function := object{"name": call.Name, "arguments": json.RawMessage(call.Input)}
			lines = append(lines, object{"message": object{"role": "assistant", "tool_calls": []object{{"id": call.ID, "function": function}}}})
		}
	}
	return append(lines, object{
		"done": true, "done_reason": either(turn.Truncated, "length", "stop"),
		"prompt_eval_count": InputTokens, "prompt_eval_cached_count": CachedTokens, "eval_count": OutputTokens,
	})
}

// readGemini reads a request to Google's API, which only the Gemini CLI speaks here.
func readGemini(r *Request) error {
	var open []string
	for _, part := range r.Body.Get("contents.#.parts|@flatten").Array() {
		if name := part.Get("functionCall.name"); name.Exists() {
			open = append(open, name.String())
		}
		if answer := part.Get("functionResponse"); answer.Exists() {
			i := slices.Index(open, answer.Get("name").String())
			if i < 0 {
				return refuse("Please ensure that function response turn comes immediately after a function call turn.")
			}
			open = slices.Delete(open, i, i+1)
			r.Results = append(r.Results, answer.Get("response.output").String()+answer.Get("response.error").String())
		}
	}
	return unanswered(open)
}

func geminiStream(_ Request, turn Turn) []object {
	parts := []object{{"text": turn.Text}}
	for _, call := range turn.Calls {
		parts = append(parts, object{"functionCall": object{"name": call.Name, "args": json.RawMessage(call.Input)}, "thoughtSignature": "c2VhbGVk"})
	}
	return []object{{
		"candidates":    []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens},
	}}
}
