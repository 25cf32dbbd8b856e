package modeltest

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// readResponses holds a request to the rules of OpenAI's Responses API.
func readResponses(r *Request) error {
	if r.Body.Get("model").String() == Plain && strings.Contains(r.Body.Get("include").Raw, "encrypted_content") {
		return refuse("Encrypted content is not supported with this model.")
	}
	if err := uniqueNames(r.Body.Get("tools.#.name")); err != nil {
		return err
	}
	var open []string
	reasoned := map[string]bool{}
	for _, item := range r.Body.Get("input").Array() {
		switch kind, id := item.Get("type").String(), item.Get("call_id").String(); {
		case kind == "reasoning":
			if item.Get("encrypted_content").String() != "sealed" {
				return refuse("Item with id %q not found. Items are not persisted when `store` is set to false.", item.Get("id"))
			}
			reasoned[strings.TrimPrefix(item.Get("id").String(), "rs_")] = true
		case strings.HasSuffix(kind, "_call"):
			if turn, bound := strings.CutPrefix(item.Get("id").String(), "fc_after_"); bound && !reasoned[strings.Split(turn, "_")[0]] {
				return refuse("Item %q was provided without its required 'reasoning' item.", item.Get("id"))
			}
			open = append(open, id)
		case strings.HasSuffix(kind, "_call_output"):
			if !slices.Contains(open, id) {
				return refuse("No tool call found for function call output with call_id %s.", id)
			}
			open = slices.DeleteFunc(open, func(other string) bool { return other == id })
			if kind != "computer_call_output" {
				r.Results = append(r.Results, textOf(item.Get("output")))
			} else if !strings.HasPrefix(item.Get("output.image_url").String(), "data:image/") {
				return refuse("A computer call's output must be a screenshot.")
			}
		case strings.HasPrefix(item.Get("content").String(), "<untrusted"):
			r.Results = append(r.Results, item.Get("content").String())
		}
	}
	if tokens(r.Body.Raw) > Window {
		return refusal{code: "context_length_exceeded", message: "Your input exceeds the context window of this model.", inStream: true}
	}
	return unanswered(open)
}

func responsesStream(r Request, turn Turn) []object {
	events := []object{{"type": "response.created", "response": object{"id": "resp", "status": "in_progress"}}}
	var output []object
	add := func(item object) {
		output, events = append(output, item), append(events, object{"type": "response.output_item.done", "item": item})
	}
	prefix := "fc_"
	if r.Body.Get("model").String() != Plain {
		prefix = "fc_after_"
		add(object{"type": "reasoning", "id": "rs_" + r.number, "summary": []any{}, "encrypted_content": "sealed"})
	}
	message := func(content ...object) object {
		return object{"type": "message", "id": "msg_" + r.number, "role": "assistant", "content": append([]object{}, content...)}
	}
	events = append(events, object{"type": "response.output_item.added", "item": message()})
	for _, part := range halves(turn.Text) {
		events = append(events, object{"type": "response.output_text.delta", "item_id": "msg_" + r.number, "delta": part})
	}
	add(message(object{"type": "output_text", "text": turn.Text}))
	for _, call := range turn.Calls {
		item := object{"type": "function_call", "name": call.Name, "arguments": call.Input}
		if turn.Freeform {
			item = object{"type": "custom_tool_call", "name": call.Name, "input": call.Input}
		}
		if call.Toolset != "" {
			item = object{"type": "computer_call"}
			_ = json.Unmarshal([]byte(call.Input), &item) // a bad script fails its test
		}
		item["id"], item["call_id"] = prefix+strings.TrimPrefix(call.ID, "call_"), call.ID
		add(item)
	}
	status := either(turn.Truncated, "incomplete", "completed")
	return append(events, object{"type": "response." + status, "response": object{
		"id": "resp", "status": status, "output": output, "usage": object{
			"input_tokens": InputTokens, "input_tokens_details": object{"cached_tokens": CachedTokens},
			"output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
		},
	}})
}

// readChat holds a request to the rules of all the servers of chat completions at once.
func readChat(r *Request) error {
	if plain := r.Body.Get("model").String() == Plain; plain && r.Body.Get("max_tokens").Exists() {
		return refuse("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	} else if plain && r.Body.Get("stream_options").Exists() {
		return refuse("stream_options: Extra inputs are not permitted")
	}
	if err := uniqueNames(r.Body.Get("tools.#.function.name")); err != nil {
		return err
	}
	if size := tokens(r.Body.Raw); size > Window {
		return refuse("This model's maximum context length is %d tokens. However, you requested %d.", Window, size)
	}
	return readTurns(r, func(message, call gjson.Result) error {
		switch {
		case !json.Valid([]byte(call.Get("function.arguments").String())):
			return refuse("Invalid function arguments")
		case message.Get("reasoning_content").String() != "Hm.":
			return refuse("The `reasoning_content` in the thinking mode must be passed back to the API.")
		case message.Get("reasoning_details.#.[text,signature]").Raw != `[["Hm.","sealed"]]`:
			return refuse("Invalid `signature` in `thinking` block")
		case call.Get("extra_content.google.thought_signature").String() != "sealed":
			return refuse("Function call is missing a thought_signature.")
		}
		return nil
	})
}

// readTurns checks each call, and that its answer follows at once.
func readTurns(r *Request, check func(message, call gjson.Result) error) error {
	var open []string
	for _, message := range r.Body.Get("messages").Array() {
		if id := message.Get("tool_call_id").String(); message.Get("role").String() == "tool" {
			if len(open) == 0 || open[0] != id {
				return refuse("Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.")
			}
			open, r.Results = open[1:], append(r.Results, message.Get("content").String())
		} else if err := unanswered(open); err != nil {
			return err
		}
		for _, call := range message.Get("tool_calls").Array() {
			if err := check(message, call); err != nil {
				return err
			}
			open = append(open, call.Get("id").String())
		}
	}
	return unanswered(open)
}

// chatStream gives every call the index 0, as some local servers do.
func chatStream(_ Request, turn Turn) []object {
	var events []object
	add := func(delta object, finish any) {
		events = append(events, object{"id": "chat", "object": "chat.completion.chunk", "choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
	}
	for _, part := range halves("Hm.") {
		add(object{"role": "assistant", "reasoning_content": part, "reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": part, "signature": ""}}}, nil)
	}
	add(object{"reasoning_content": nil, "reasoning_details": []object{{"type": "reasoning.text", "index": 0, "signature": "sealed"}}}, nil)
	for _, part := range halves(turn.Text) {
		add(object{"content": part}, nil)
	}
	for _, call := range turn.Calls {
		parts, signed := halves(call.Input), object{"google": object{"thought_signature": "sealed"}}
		add(object{"tool_calls": []object{{"index": 0, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": parts[0]}, "extra_content": signed}}}, nil)
		add(object{"tool_calls": []object{{"index": 0, "function": object{"arguments": parts[1]}}}}, nil)
	}
	add(object{}, either(turn.Truncated, "length", either(len(turn.Calls) > 0, "tool_calls", "stop")))
	usage := object{"prompt_tokens": InputTokens, "prompt_tokens_details": object{"cached_tokens": CachedTokens}, "completion_tokens": OutputTokens}
	return append(events, object{"id": "chat", "choices": []any{}, "usage": usage}, nil)
}
