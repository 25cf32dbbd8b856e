package modeltest

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

type object = map[string]any

type format struct {
	history func(body gjson.Result) (asked, answered, results []string)
	stream  func(Turn) []object
	closing int // events that say that the turn is whole
}

func formats() map[string]format {
	return map[string]format{
		"/v1/messages":         {messagesHistory, messagesStream, 1},
		"/v1/responses":        {responsesHistory, responsesStream, 1},
		"/v1/chat/completions": {chatHistory, chatStream, 3},
	}
}

// halves splits text in two, as a stream would.
func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

func either(truncated bool, ifSo, otherwise string) string {
	if truncated {
		return ifSo
	}
	return otherwise
}

func messagesHistory(body gjson.Result) (asked, answered, results []string) {
	for _, block := range body.Get("messages.#.content|@flatten").Array() {
		switch block.Get("type").String() {
		case "tool_use":
			asked = append(asked, block.Get("id").String()+block.Get("toolset_name").String())
		case "tool_result":
			answered = append(answered, block.Get("tool_use_id").String()+block.Get("toolset_name").String())
			results = append(results, block.Get("content.0.text").String())
		}
	}
	return asked, answered, results
}

func messagesStream(turn Turn) []object {
	events := []object{{"type": "message_start", "message": object{
		"id": "msg", "type": "message", "role": "assistant", "content": []any{},
		"usage": object{"input_tokens": InputTokens - CachedTokens, "cache_read_input_tokens": CachedTokens, "output_tokens": 1},
	}}}
	index := 0
	block := func(start object, delta, field, text string) {
		events = append(events, object{"type": "content_block_start", "index": index, "content_block": start})
		for _, part := range halves(text) {
			events = append(events, object{"type": "content_block_delta", "index": index, "delta": object{"type": delta, field: part}})
		}
		events = append(events, object{"type": "content_block_stop", "index": index}, object{"type": "ping"})
		index++
	}
	block(object{"type": "thinking", "thinking": "", "signature": "sealed"}, "thinking_delta", "thinking", "Hm.")
	block(object{"type": "text", "text": ""}, "text_delta", "text", turn.Text)
	for _, call := range turn.Calls {
		start := object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}
		if call.Toolset != "" {
			start["toolset_name"] = call.Toolset
		}
		block(start, "input_json_delta", "partial_json", call.Input)
	}
	stop := either(turn.Truncated, "max_tokens", either(len(turn.Calls) > 0, "tool_use", "end_turn"))
	return append(events, object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}}, object{"type": "message_stop"})
}

func responsesHistory(body gjson.Result) (asked, answered, results []string) {
	for _, item := range body.Get("input").Array() {
		switch kind, id := item.Get("type").String(), item.Get("call_id").String(); {
		case strings.HasSuffix(kind, "_call"):
			asked = append(asked, id)
		case kind == "function_call_output":
			answered, results = append(answered, id), append(results, either(item.Get("output").IsArray(), item.Get("output.0.text").String(), item.Get("output").String()))
		case kind == "computer_call_output" && strings.HasPrefix(item.Get("output.image_url").String(), "data:image/"):
			answered = append(answered, id)
		case strings.HasPrefix(item.Get("content").String(), "<untrusted"):
			results = append(results, item.Get("content").String())
		}
	}
	return asked, answered, results
}

func responsesStream(turn Turn) []object {
	events := []object{{"type": "response.created", "response": object{"id": "resp", "status": "in_progress"}}}
	for _, part := range halves(turn.Text) {
		events = append(events, object{"type": "response.output_text.delta", "item_id": "msg", "delta": part})
	}
	output := []object{
		{"type": "reasoning", "id": "rs", "summary": []any{}, "encrypted_content": "sealed"},
		{"type": "message", "id": "msg", "role": "assistant", "content": []object{{"type": "output_text", "text": turn.Text}}},
	}
	for _, call := range turn.Calls {
		item := object{"type": "function_call", "name": call.Name, "arguments": call.Input}
		if call.Toolset != "" {
			item = object{"type": "computer_call"}
			_ = json.Unmarshal([]byte(call.Input), &item) // a bad script fails its test
		}
		item["id"], item["call_id"] = "item_"+call.ID, call.ID
		output, events = append(output, item), append(events, object{"type": "response.output_item.done", "item": item})
	}
	status := either(turn.Truncated, "incomplete", "completed")
	return append(events, object{"type": "response." + status, "response": object{
		"id": "resp", "status": status, "output": output,
		"usage": object{"input_tokens": InputTokens, "input_tokens_details": object{"cached_tokens": CachedTokens}, "output_tokens": OutputTokens},
	}})
}

func chatHistory(body gjson.Result) (asked, answered, results []string) {
	for _, message := range body.Get("messages").Array() {
		for _, call := range message.Get("tool_calls").Array() {
			asked = append(asked, call.Get("id").String())
		}
		if message.Get("role").String() == "tool" {
			answered, results = append(answered, message.Get("tool_call_id").String()), append(results, message.Get("content").String())
		}
	}
	return asked, answered, results
}

// chatStream gives every call the index 0, as some local servers do.
func chatStream(turn Turn) []object {
	var events []object
	add := func(delta object, finish any) {
		events = append(events, object{"id": "chat", "object": "chat.completion.chunk", "choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
	}
	for _, part := range halves(turn.Text) {
		add(object{"role": "assistant", "content": part}, nil)
	}
	for _, call := range turn.Calls {
		parts := halves(call.Input)
		add(object{"tool_calls": []object{{"index": 0, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": parts[0]}}}}, nil)
		add(object{"tool_calls": []object{{"index": 0, "function": object{"arguments": parts[1]}}}}, nil)
	}
	add(object{}, either(turn.Truncated, "length", either(len(turn.Calls) > 0, "tool_calls", "stop")))
	usage := object{"prompt_tokens": InputTokens, "prompt_tokens_details": object{"cached_tokens": CachedTokens}, "completion_tokens": OutputTokens}
	return append(events, object{"id": "chat", "choices": []any{}, "usage": usage}, nil)
}
