package modeltest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// readMessages holds a request to the rules of Anthropic's Messages API.
func readMessages(r *Request) error {
	body := r.Body
	switch {
	case r.Header.Get("Anthropic-Version") == "", body.Get("max_tokens").Int() < 1:
		return refuse("anthropic-version and max_tokens are required")
	case body.Get("messages.0.role").String() != "user":
		return refuse("messages: the first message must use the user role")
	case strings.Count(body.Raw, `"cache_control":{`) > 4:
		return refuse("A maximum of 4 blocks with cache_control may be provided")
	case strings.Count(body.Raw, `"type":"image"`) > 100:
		return refuse("too much media: at most 100 images")
	case body.Get("context_management").Exists() && (body.Get("model").String() == Plain || !strings.Contains(strings.Join(r.Header.Values("Anthropic-Beta"), ","), "context-management-")):
		return refuse("context_management: Extra inputs are not permitted")
	}
	if err := uniqueNames(body.Get("tools.#.name")); err != nil {
		return err
	}
	var open []string
	seal := sealOf(body)
	for i, message := range body.Get("messages").Array() {
		blocks := message.Get("content").Array()
		if len(blocks) == 0 {
			return refuse("messages.%d: all messages must have non-empty content", i)
		}
		var asked []string
		for j, block := range blocks {
			switch block.Get("type").String() {
			case "text":
				if strings.TrimSpace(block.Get("text").String()) == "" {
					return refuse("messages.%d: text content blocks must be non-empty", i)
				}
			case "thinking":
				// Claude Code edits its history in ways that the API allows it, and that this seal does not know.
				if block.Get("signature").String() != seal.String() && !strings.HasPrefix(r.Header.Get("User-Agent"), "claude-cli/") {
					return refuse("messages.%d.content.%d: Invalid `signature` in `thinking` block. The block is bound to a different conversation.", i, j)
				}
			case "tool_use":
				asked = append(asked, block.Get("id").String()+block.Get("toolset_name").String())
			case "tool_result":
				id := block.Get("tool_use_id").String() + block.Get("toolset_name").String()
				if !slices.Contains(open, id) || j > 0 && blocks[j-1].Get("type").String() != "tool_result" {
					return refuse("messages.%d.content.%d: a tool_result must lead the message after its tool_use", i, j)
				}
				if block.Get("is_error").Bool() && block.Get(`content.#(type=="image")`).Exists() {
					return refuse("messages.%d.content.%d: all content must be text if is_error is true", i, j)
				}
				open = slices.DeleteFunc(open, func(other string) bool { return other == id })
				r.Results = append(r.Results, textOf(block.Get("content")))
			}
		}
		if len(open) > 0 {
			return refuse("messages.%d: tool_use ids were found without tool_result blocks immediately after: %v", i, open)
		}
		open = asked
		seal.add(message)
	}
	r.seal = seal.String()
	if size := tokens(body.Raw) - cleared(r); size > Window {
		return refuse("prompt is too long: %d tokens > %d maximum", size, Window)
	}
	return unanswered(open)
}

// cleared returns the tokens that the API's context editing takes out.
func cleared(r *Request) int {
	edit := r.Body.Get(`context_management.edits.#(type=="clear_tool_uses_20250919")`)
	if !edit.Exists() || tokens(r.Body.Raw) < int(edit.Get("trigger.value").Int()) {
		return 0
	}
	return tokens(strings.Join(r.Results[:max(0, len(r.Results)-int(edit.Get("keep.value").Int()))], ""))
}

// seal stands for the prefix that a thinking block is bound to: the system
// prompt, the tools and the messages. Earlier thinking is no part of it.
type seal struct{ sum [sha256.Size]byte }

func sealOf(body gjson.Result) *seal {
	s := &seal{}
	s.mix(body.Get("system.#.text").Raw + body.Get("tools").Raw)
	return s
}

func (s *seal) mix(text string) { s.sum = sha256.Sum256(append(s.sum[:], text...)) }

func (s *seal) add(message gjson.Result) {
	for _, block := range message.Get("content").Array() {
		fields, ok := block.Value().(object)
		if !ok {
			fields = object{"type": "text", "text": block.String()}
		}
		if fields["type"] != "thinking" {
			delete(fields, "cache_control")
			canonical, _ := json.Marshal(fields) // it came from JSON
			s.mix(string(canonical))
		}
	}
}

func (s *seal) String() string { return fmt.Sprintf("sealed-%x", s.sum[:8]) }

// offByDefault are the browser's actions that a model knows only if they are enabled.
var offByDefault = []string{"javascript_exec", "file_upload", "read_console", "read_network"}

func messagesStream(r Request, turn Turn) []object {
	events := []object{{"type": "message_start", "message": object{
		"id": "msg_" + r.seal, "type": "message", "role": "assistant", "content": []any{}, "model": r.Body.Get("model").String(),
		"usage": object{"input_tokens": InputTokens - CachedTokens, "cache_read_input_tokens": CachedTokens, "output_tokens": 1},
	}}}
	index := 0
	block := func(start object, delta, field, text string, last ...object) {
		events = append(events, object{"type": "content_block_start", "index": index, "content_block": start})
		parts := halves(text)
		for _, part := range append([]object{{"type": delta, field: parts[0]}, {"type": delta, field: parts[1]}}, last...) {
			events = append(events, object{"type": "content_block_delta", "index": index, "delta": part})
		}
		events = append(events, object{"type": "content_block_stop", "index": index}, object{"type": "ping"})
		index++
	}
	block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", "Hm.", object{"type": "signature_delta", "signature": r.seal})
	block(object{"type": "text", "text": ""}, "text_delta", "text", turn.Text)
	for _, call := range turn.Calls {
		start := object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}
		if call.Toolset != "" {
			start["toolset_name"] = call.Toolset
			enabled := r.Body.Get(`tools.#(type%"` + string(call.Toolset) + `_toolset_*").configs.` + call.Name + ".enabled")
			if enabled.Type == gjson.False || !enabled.Bool() && slices.Contains(offByDefault, call.Name) {
				continue // the model was not offered it
			}
		}
		block(start, "input_json_delta", "partial_json", call.Input)
	}
	stop := either(turn.Truncated, "max_tokens", either(len(turn.Calls) > 0, "tool_use", "end_turn"))
	return append(events, object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}}, object{"type": "message_stop"})
}
