package sdk

import (
	"maps"

	"github.com/tidwall/gjson"
)

// reasoning gathers what servers of chat completions add to a message, and want
// back with it: DeepSeek's and Kimi's reasoning_content, vLLM's and Groq's
// reasoning, OpenRouter's reasoning_details, Gemini's extra_content. Each gets
// back only the fields that it sent, since some refuse the others'.
type reasoning object

func (r reasoning) add(delta gjson.Result) {
	for _, name := range []string{"reasoning_content", "reasoning"} {
		if part := delta.Get(name); part.Type == gjson.String {
			before, _ := r[name].(string)
			r[name] = before + part.String()
		}
	}
	if signed := delta.Get("extra_content"); signed.IsObject() {
		r["extra_content"] = signed.Value()
	}
	for _, part := range delta.Get("reasoning_details").Array() {
		if detail, ok := part.Value().(object); ok {
			details, _ := r["reasoning_details"].([]object)
			r["reasoning_details"] = join(details, detail)
		}
	}
}

// join adds a streamed detail. Text comes in pieces, with its signature in the
// last, and is signed as a whole.
func join(details []object, next object) []object {
	field := map[any]string{"reasoning.text": "text", "reasoning.summary": "summary"}[word(next["type"])]
	if field == "" || len(details) == 0 {
		return append(details, next)
	}
	last := details[len(details)-1]
	if word(last["type"]) != word(next["type"]) || word(last["index"]) != word(next["index"]) {
		return append(details, next)
	}
	before, _ := last[field].(string)
	more, _ := next[field].(string)
	maps.DeleteFunc(next, func(_ string, value any) bool { return value == nil || value == "" })
	maps.Copy(last, next)
	last[field] = before + more
	return details
}

// word returns a value that can be compared, whatever a server sent.
func word(value any) any {
	switch value.(type) {
	case string, float64:
		return value
	}
	return nil
}
