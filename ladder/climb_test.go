package ladder_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/tool"
)

func route(rung tool.Rung, err error) ladder.Route {
	return ladder.Route{Rung: rung, Try: func(context.Context) error { return err }}
}

func ExampleClimb() {
	choice, err := ladder.Climb(context.Background(), []ladder.Route{
		{Rung: tool.API, Skip: ladder.NotGranted},
		route(tool.A11y, fmt.Errorf("the check box has no action: %w", tool.ErrNotDelivered)),
		route(tool.Pixel, nil),
	}, false)
	fmt.Println(choice.Rung, err)
	for _, pass := range choice.PassedOver {
		fmt.Println(pass.Rung, "-", pass.Reason)
	}
	// Output:
	// pixel <nil>
	// api - not granted
	// a11y - could not deliver
}

func TestWhatMovesTheClimbOn(t *testing.T) {
	for _, c := range []struct {
		name       string
		err        error
		idempotent bool
		want       tool.Rung
	}{
		{"not delivered", tool.ErrNotDelivered, false, tool.Pixel},
		{"a value that did not take", ladder.ErrNoEffect, true, tool.Pixel},
		{"a click with no effect", ladder.ErrNoEffect, false, tool.DOM},
		{"a covered target", tool.Fail("covered", "by a banner"), true, tool.DOM},
		{"an unknown fate", errors.New("timed out"), true, tool.DOM},
		{"a denial, though nothing arrived", errors.Join(tool.Deny("no", "no"), tool.ErrNotDelivered), true, tool.DOM},
	} {
		choice, _ := ladder.Climb(t.Context(), []ladder.Route{route(tool.DOM, c.err), route(tool.Pixel, nil)}, c.idempotent)
		if choice.Rung != c.want {
			t.Errorf("%s: ended on %q, want %q", c.name, choice.Rung, c.want)
		}
	}
}

func TestNoEffectIsNotExhaustion(t *testing.T) {
	routes := []ladder.Route{route(tool.DOM, ladder.ErrNoEffect), route(tool.Pixel, tool.ErrNotDelivered)}
	if choice, err := ladder.Climb(t.Context(), routes, true); choice.Rung != tool.DOM || !errors.Is(err, ladder.ErrNoEffect) {
		t.Errorf("got %q, %v", choice.Rung, err)
	}
	if _, err := ladder.Climb(t.Context(), routes[1:], true); !errors.Is(err, ladder.ErrExhausted) {
		t.Errorf("got %v", err)
	}
}

func TestWhatMayHaveArrivedIsNeverRepeated(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	results := []error{nil, tool.ErrNotDelivered, tool.ErrNotDelivered, ladder.ErrNoEffect, errors.New("unknown"), tool.Deny("no", "no")}
	for range 2000 {
		arrived := 0
		routes := make([]ladder.Route, rng.IntN(6))
		for i := range routes {
			err := results[rng.IntN(len(results))]
			routes[i] = ladder.Route{Rung: tool.Code, Try: func(context.Context) error {
				if !errors.Is(err, tool.ErrNotDelivered) {
					arrived++
				}
				return err
			}}
		}
		_, err := ladder.Climb(t.Context(), routes, false)
		if arrived > 1 || errors.Is(err, ladder.ErrExhausted) != (arrived == 0) {
			t.Fatalf("%d arrived, and the climb ended with %v", arrived, err)
		}
	}
}
