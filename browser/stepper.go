package browser

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// gauge is where a scripted slider or spin button stands.
type gauge struct {
	Now float64  `json:"now"`
	Min *float64 `json:"min"`
	Max *float64 `json:"max"`
}

// step brings the focused slider or spin button to a number, or as near as its
// keys go. It learns how far each key moves it by pressing it once.
func (doc *document) step(ctx context.Context, text string) error {
	const rounds, maxPresses = 4, 500
	at, err := ask[gauge](ctx, doc, "typist.gauge")
	if err != nil {
		return err
	}
	want, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch inside := (at.Min == nil || want >= *at.Min) && (at.Max == nil || want <= *at.Max) && !math.IsNaN(want); {
	case (err != nil || !inside) && at.Min != nil && at.Max != nil:
		return &objection{"bad_value", fmt.Sprintf("takes a number from %v to %v.", *at.Min, *at.Max)}
	case err != nil || !inside:
		return &objection{"bad_value", "takes a number within its range."}
	}
	press := func(key string, times int) (moved float64, err error) {
		was := at.Now
		if err = doc.strike(ctx, key, times); err == nil {
			at, err = ask[gauge](ctx, doc, "typist.gauge")
		}
		return (at.Now - was) / float64(times), err
	}
	pairs := [][2]string{{"ArrowUp", "ArrowDown"}, {"ArrowRight", "ArrowLeft"}}
	if math.Abs(want-at.Now) > 50 {
		pairs = append([][2]string{{"PageUp", "PageDown"}}, pairs...)
	}
	for _, pair := range pairs {
		if math.Abs(want-at.Now) < 1e-9 {
			break
		}
		if want < at.Now {
			pair[0], pair[1] = pair[1], pair[0]
		}
		size, err := press(pair[0], 1)
		for range rounds {
			if err != nil || size == 0 {
				break
			}
			key, times := pair[0], math.Round((want-at.Now)/size)
			if times < 0 {
				key, times = pair[1], -times
			}
			if times == 0 {
				break
			}
			_, err = press(key, int(min(times, maxPresses)))
		}
		if err != nil || size != 0 && pair[0] != "PageUp" && pair[0] != "PageDown" {
			return err
		}
	}
	return nil
}
