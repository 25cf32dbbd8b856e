// Package model asks a language model for its next turn, whoever serves it.
//
// A [Request] holds a whole conversation in a form that belongs to no vendor.
// The vendors' SDKs would double the size of `belay` and slow every command's
// start, so they live in a helper program, belay-model. A [Helper] runs it for
// the length of one goal and speaks to it in lines of JSON.
package model

import (
	"encoding/json"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Wire is an HTTP API's format.
type Wire string

// The wire formats.
const (
	Messages  Wire = "messages"  // Anthropic
	Responses Wire = "responses" // OpenAI
	Chat      Wire = "chat"      // OpenAI's chat completions, which most other servers speak
	Ollama    Wire = "ollama"
)

// Toolset is a vendor's own family of actions.
type Toolset string

// The toolsets.
const (
	Computer Toolset = "computer"
	Browser  Toolset = "browser"
)

// Endpoint is a model and where it is served.
type Endpoint struct {
	Wire  Wire   `json:"wire"`
	URL   string `json:"url"`
	Model string `json:"model"`
	Key   string `json:"key,omitempty"`
}

// Request asks for one turn.
type Request struct {
	Endpoint
	// Otherwise is what else the person may have meant, if Endpoint is not served.
	Otherwise []Endpoint `json:"otherwise,omitempty"`

	System    string    `json:"system"`
	Tools     []Tool    `json:"tools"`
	Toolset   Toolset   `json:"toolset,omitempty"`
	Messages  []Message `json:"messages"`
	MaxOutput int64     `json:"max_output"`
	CacheKey  string    `json:"cache_key"`
}

// Tokens estimates the size of the prompt.
func (r Request) Tokens() int64 {
	const bytesPerToken, picture = 4, 1500
	tools, _ := json.Marshal(r.Tools) // they are plain data
	size := len(r.System) + len(tools)
	for _, m := range r.Messages {
		size += len(m.Text) + len(m.Own)
		for _, result := range m.Results {
			if size += len(result.Text); result.Image != nil {
				size += picture * bytesPerToken
			}
		}
	}
	return int64(size / bytesPerToken)
}

// Tool is a function that the model may call.
type Tool struct {
	Name        string       `json:"name"`
	Description string       `json:"description"`
	Input       *tool.Schema `json:"input"`
}

// Message is the model's turn if Own is set, and otherwise what it is told.
type Message struct {
	Text    string   `json:"text,omitempty"`
	Results []Result `json:"results,omitempty"`
	// Own is the model's turn in its wire format, with whatever reasoning must
	// be handed back untouched.
	Own json.RawMessage `json:"own,omitempty"`
	// Rebased says that the history has been edited since the model made this turn.
	Rebased bool `json:"rebased,omitempty"`
}

// Call is the model's wish to use a tool, or an action of a [Toolset].
type Call struct {
	ID      string  `json:"id"`
	Toolset Toolset `json:"toolset,omitempty"`
	Name    string  `json:"name"`
	Input   string  `json:"input"` // JSON, unless the model got it wrong
}

// Result answers a [Call].
type Result struct {
	ID      string      `json:"id"`
	Toolset Toolset     `json:"toolset,omitempty"`
	Text    string      `json:"text"`
	Image   *tool.Image `json:"image,omitempty"`
	Failed  bool        `json:"failed,omitempty"`
	// Acknowledged holds the vendor's safety checks that the person accepted.
	Acknowledged json.RawMessage `json:"acknowledged,omitempty"`
}

// Stop is why a turn ended.
type Stop string

// The reasons.
const (
	Done      Stop = "done"
	Truncated Stop = "truncated" // its calls may be cut short
	Refused   Stop = "refused"
)

// Turn is what the model answered.
type Turn struct {
	Text  string          `json:"text"`
	Calls []Call          `json:"calls"`
	Own   json.RawMessage `json:"own"`
	Stop  Stop            `json:"stop"`
}

// Event is a line of the helper's answer. The last has Turn or Error.
type Event struct {
	Text  string        `json:"text,omitempty"`  // as it is written
	Retry string        `json:"retry,omitempty"` // why the turn starts again
	Usage event.Usage   `json:"usage,omitzero"`  // of one attempt, even a failed one
	Turn  *Turn         `json:"turn,omitempty"`
	Error *tool.Refusal `json:"error,omitempty"`
}
