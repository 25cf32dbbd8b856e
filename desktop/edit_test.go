package desktop

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unicode/utf8"
)

func TestChangesTouchOnlyWhatDiffers(t *testing.T) {
	got := changes("Rent is 975, due on Friday.", "Rent is 1080, due on Monday.")
	if want := []change{{8, 11, "1080"}, {20, 23, "Mon"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestChangesGiveTheNewText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (s string) {
		for range random.IntN(12) {
			s += []string{"a", "rope", " ", " ", "\n", "é", "è", "🧗", "日", ","}[random.IntN(10)]
		}
		return s
	}
	for range 2000 {
		from, to := text(), text()
		got := from
		for _, c := range slices.Backward(changes(from, to)) {
			if !utf8.ValidString(from[c.start:c.end]) || !utf8.ValidString(c.text) {
				t.Fatalf("%q to %q cuts a character: %v", from, to, c)
			}
			got = got[:c.start] + c.text + got[c.end:]
		}
		if got != to {
			t.Fatalf("%q became %q, want %q", from, got, to)
		}
	}
}

func TestTextInsideTheOldValueIsNotReadBack(t *testing.T) {
	for read, want := range map[string]bool{"mike": true, "Name: Mi ke|": true, "Gmikeolf": false, "mikeGolf": false, "ike": false} {
		if shows(read, "mike") != want {
			t.Errorf("%q: want %v", read, want)
		}
	}
}
