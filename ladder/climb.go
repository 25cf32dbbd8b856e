package ladder

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Reason says why a rung was passed over.
type Reason string

// The reasons.
const (
	None         Reason = "none" // the rung has no route to this action
	Unhealthy    Reason = "unhealthy"
	NotGranted   Reason = "not granted"
	Privacy      Reason = "privacy"
	NotDelivered Reason = "could not deliver"
)

// ErrNoEffect, in an error's chain, says that the action arrived and reading
// back showed that it did not take. Only an idempotent action moves on.
var ErrNoEffect = errors.New("no effect")

// ErrExhausted, in an error's chain, says that no route was left. The person
// is the next rung.
var ErrExhausted = errors.New("no rung could deliver")

// Route is one way to do an action.
type Route struct {
	Rung tool.Rung
	// Skip, when set, is why this route is not to be tried.
	Skip Reason
	// Try does the action. See [tool.ErrNotDelivered] and [ErrNoEffect].
	Try func(context.Context) error
}

// Pass is a rung that was passed over.
type Pass struct {
	Rung   tool.Rung `json:"rung"`
	Reason Reason    `json:"reason"`
	Detail string    `json:"detail,omitempty"`
}

// Choice is the rung that was tried last, and why each better one was not used.
type Choice struct {
	Rung       tool.Rung `json:"rung"`
	PassedOver []Pass    `json:"passed_over,omitempty"`
}

// Climb tries routes in order until one delivers.
//
// It moves on only when the action provably did not arrive, or when it is
// idempotent and did not take. Any other error ends the climb: a denial, a
// covered or stale target, and above all a write whose fate is unknown. When
// the last route tried had no effect, the error is that route's; when none
// delivered, it wraps [ErrExhausted].
func Climb(ctx context.Context, routes []Route, idempotent bool) (Choice, error) {
	var choice Choice
	var arrived Choice
	var noEffect error
	for _, route := range routes {
		if err := ctx.Err(); err != nil {
			return choice, err
		}
		pass := Pass{Rung: route.Rung, Reason: route.Skip}
		if route.Skip == "" {
			choice.Rung = route.Rung
			err := route.Try(ctx)
			if !movesOn(err, idempotent) {
				return choice, err
			}
			if errors.Is(err, ErrNoEffect) {
				arrived, noEffect = choice, err
			}
			pass.Reason, pass.Detail = NotDelivered, err.Error()
		}
		choice.PassedOver = append(choice.PassedOver, pass)
	}
	if noEffect != nil {
		return arrived, noEffect
	}
	choice.Rung = ""
	return choice, fmt.Errorf("%w (%s)", ErrExhausted, describe(choice.PassedOver))
}

func movesOn(err error, idempotent bool) bool {
	if r, ok := errors.AsType[*tool.Refusal](err); ok && r.Outcome != tool.Error {
		return false
	}
	if errors.Is(err, ErrNoEffect) {
		return idempotent
	}
	return errors.Is(err, tool.ErrNotDelivered)
}

func describe(passes []Pass) string {
	parts := make([]string, len(passes))
	for i, p := range passes {
		why := p.Detail
		if why == "" {
			why = string(p.Reason)
		}
		parts[i] = string(p.Rung) + ": " + why
	}
	return strings.Join(parts, "; ")
}

// Event returns what the ledger keeps of c.
func (c Choice) Event(capability, mode string) event.Rung {
	e := event.Rung{Rung: c.Rung, Capability: capability, Mode: mode}
	for _, p := range c.PassedOver {
		e.PassedOver = append(e.PassedOver, event.Pass{Rung: p.Rung, Reason: string(p.Reason), Detail: p.Detail})
	}
	return e
}
