package event

import (
	"time"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Run is the stored state of a run.
type Run struct {
	ID      string        `json:"id"`
	Name    string        `json:"name"`
	Door    string        `json:"door"`
	Project string        `json:"project"`
	Person  string        `json:"person"`
	Agent   string        `json:"agent,omitempty"`
	Client  string        `json:"client,omitempty"`
	Status  string        `json:"status"`
	Control Control       `json:"control"`
	Policy  string        `json:"policy"`
	DryRun  bool          `json:"dry_run,omitempty"`
	Marks   []policy.Mark `json:"marks"`
	Causes  []Cause       `json:"causes"`
	Access  tool.Access   `json:"access"`
	Started time.Time     `json:"started_at"`
	Ended   time.Time     `json:"ended_at,omitzero"`
	Prompts int           `json:"prompts"`
}

// Cause is why a run has a mark: the first content from one site, file or plugin.
type Cause struct {
	Mark   policy.Mark `json:"mark"`
	Source string      `json:"source"`         // a URL without its query, a path or a plugin
	Site   string      `json:"site,omitempty"` // of a URL
	Run    string      `json:"run"`            // another run's id if inherited from the same client
	Event  int64       `json:"event"`          // its number in the ledger
	// Excised says that the client's next connection will not inherit this.
	Excised bool `json:"excised,omitempty"`
}

// Control says who may act in a run.
type Control string

// The states of control.
const (
	Agent     Control = "agent"
	Paused    Control = "paused"     // the agent may look, but not act
	TakenOver Control = "taken_over" // the person acts; the agent can neither act nor see
)

// RunStart opens a run. It holds the whole policy, so that the run's decisions
// can be replayed after the policy's file has changed.
type RunStart struct {
	Run
	Rules *policy.Policy `json:"rules"`
}

// RunEnd closes a run.
type RunEnd struct {
	Status string `json:"status"`
	Why    string `json:"why,omitempty"`
}

// Handover is a pause, a takeover or a resumption.
type Handover struct {
	From Control `json:"from"`
	To   Control `json:"to"`
}

// Sandbox is the start of one of a run's sandboxes.
type Sandbox struct {
	NotEnforced []string     `json:"not_enforced,omitempty"` // limits that this machine cannot apply
	Surface     tool.Surface `json:"surface"`
}

// Recording switches a run's recording on or off.
type Recording struct {
	On bool `json:"on"`
}

// Frame is a picture of a recording. It has no data, only an artifact.
type Frame struct{}
