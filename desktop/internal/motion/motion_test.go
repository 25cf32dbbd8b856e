package motion

import (
	"image"
	"image/draw"
	"testing"
	"time"

	"github.com/belay-host/belay/desktop/internal/atspi"
)

// drawing is a white picture with black boxes.
func drawing(boxes ...image.Rectangle) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, 200, 100))
	draw.Draw(img, img.Rect, image.White, image.Point{}, draw.Src)
	for _, box := range boxes {
		draw.Draw(img, box, image.Black, image.Point{}, draw.Src)
	}
	return img
}

func nothing(image.Point) bool { return false }

func TestCaretIsNoDifference(t *testing.T) {
	if got := Difference(drawing(), drawing(image.Rect(10, 10, 12, 28)), nothing); !got.Empty() {
		t.Errorf("a caret differs by %v", got)
	}
	if letter := image.Rect(10, 10, 18, 22); Difference(drawing(), drawing(letter), nothing) != letter {
		t.Error("a letter is no difference")
	}
}

func TestReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		drawn image.Rectangle
		want  bool
	}{
		"an outline": {image.Rect(0, 58, 200, 60), false},
		"far away":   {image.Rect(150, 0, 200, 100), false},
		"a letter":   {image.Rect(46, 44, 54, 56), true},
		"a dialog":   {image.Rect(0, 0, 200, 100), true},
	} {
		if Replaced(drawing(), drawing(c.drawn), image.Pt(50, 50), nothing) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}

func TestOnlyWhatKeepsChangingIsRestless(t *testing.T) {
	now := time.Unix(1e9, 0)
	tracker := NewTracker(func() time.Time { return now })
	clock, late := atspi.ID{Path: "/clock"}, atspi.ID{Path: "/late"}
	change := func(id atspi.ID) {
		now = now.Add(time.Second)
		tracker.Heard(atspi.Event{ID: id, Kind: "TextChanged"})
	}
	hand, result := image.Rect(10, 10, 20, 20), image.Rect(150, 70, 160, 80)

	tracker.Rest(drawing())
	if tracker.Unwatched() <= 0 {
		t.Error("a new app counts as watched")
	}
	change(late)
	change(clock)
	tracker.Sample(drawing(hand, result))
	change(clock)
	tracker.Sample(drawing(hand.Add(image.Pt(8, 0)), result))
	if moving := tracker.Moving(); !moving(hand.Min) || moving(result.Min) || tracker.Unwatched() != 0 {
		t.Errorf("moving: the hand %v, the late result %v", moving(hand.Min), moving(result.Min))
	}

	tracker.Act()
	for range 10 {
		change(clock)
	}
	if last, _ := tracker.Stirred(); !last.IsZero() || !tracker.Restless(clock) || tracker.Restless(late) {
		t.Errorf("stirred at %v; restless: the clock %v, the late result %v", last, tracker.Restless(clock), tracker.Restless(late))
	}
	if now = now.Add(memory); tracker.Restless(clock) {
		t.Error("a clock that has stopped is restless")
	}
}

func TestACaretIsNotRestlessWhileAClockTicks(t *testing.T) {
	now := time.Unix(1e9, 0)
	tracker := NewTracker(func() time.Time { return now })
	digit, caret := image.Rect(10, 10, 20, 20), image.Rect(150, 60, 152, 78)
	tracker.Rest(drawing())
	for _, shown := range [][]image.Rectangle{{digit, caret}, nil, {digit, caret}} {
		now = now.Add(time.Second / 2)
		tracker.Sample(drawing(shown...))
	}
	if moving := tracker.Moving(); !moving(digit.Min) || moving(caret.Min) {
		t.Errorf("moving: the digit %v, the caret %v", moving(digit.Min), moving(caret.Min))
	}
}
