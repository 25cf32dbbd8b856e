package gate

import (
	"sync"
	"time"

	"github.com/belay-host/belay/tool"
)

// Input is something that the agent pressed.
type Input struct {
	Step, Label string
	At          time.Time
}

// inputs is the newest [Input] of each surface, by which the proxy guesses at a request's cause.
type inputs struct{ last sync.Map }

// Input notes what the agent last pressed on a surface.
func (in *inputs) Input(surface tool.Surface, step, label string) {
	in.last.Store(surface, Input{step, label, time.Now()})
}

// LastInput returns what Input last noted.
func (in *inputs) LastInput(surface tool.Surface) (Input, bool) {
	last, _ := in.last.Load(surface)
	input, ok := last.(Input)
	return input, ok
}
