package event

import (
	"github.com/belay-host/belay/tool"
)

// Call is what the agent asked for. Typed text and characters pressed are left
// to the [Plan], since only their field tells whether they are a password.
type Call struct {
	Args   map[string]any `json:"args"`
	Tool   string         `json:"tool"`
	Within string         `json:"within,omitempty"` // the agent's own call, if this is a part of it
}

// Plan is what a step is about to do on a screen.
type Plan struct {
	Key    string  `json:"key,omitempty"`
	Masked bool    `json:"masked,omitempty"` // the text went into a secret field
	Target string  `json:"target,omitempty"`
	Text   *string `json:"text,omitempty"`
	To     string  `json:"to,omitempty"`
	Tool   string  `json:"tool"`
	URL    string  `json:"url,omitempty"`
	// Withheld says that the text or keys are left out, as a card number or a password may be among them.
	Withheld bool `json:"withheld,omitempty"`
}

// Transition is a step's move from one state of the ladder to the next.
type Transition struct {
	From string `json:"from"`
	To   string `json:"to"`
	Why  string `json:"why,omitempty"`
}

// Rung is the way in which a step was done.
type Rung struct {
	Rung       tool.Rung `json:"rung"`
	PassedOver []Pass    `json:"passed_over,omitempty"`
	Capability string    `json:"capability,omitempty"`
	Mode       string    `json:"mode,omitempty"` // background, foreground or simulated
}

// Pass says why a better rung was not used.
type Pass struct {
	Rung   tool.Rung `json:"rung"`
	Reason string    `json:"reason"`
	Detail string    `json:"detail,omitempty"`
}

// Evidence is the screen before or after a step. Its picture is an artifact.
type Evidence struct {
	Title string `json:"title"`
	URL   string `json:"url"`
	When  string `json:"when"` // before or after
}

// Readback is a look for the result of a capability's write.
type Readback struct {
	Capability string    `json:"capability"`
	Found      any       `json:"found"`
	Rung       tool.Rung `json:"rung"`
}

// Shell is a command that has ended.
type Shell struct {
	Changed     string `json:"changed"`
	Exit        int    `json:"exit"`
	Job         string `json:"job"`
	OutputBytes int    `json:"output_bytes"`
}

// Reply is what the agent was told.
type Reply struct {
	MS      int64        `json:"ms"`
	Outcome tool.Outcome `json:"outcome"`
	Reason  string       `json:"reason"`
	Rung    tool.Rung    `json:"rung"`
	Text    string       `json:"text"`
	Tool    string       `json:"tool"`
}
