package gate

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCardsAreMaskedAnywhereInALongText(t *testing.T) {
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{"4111 1111 1111 1111", "4111111111111111", `"cvc": "123"`, "security_code=9876", "2026", "7", "é", " ", "&"}),
		rapid.Map(rapid.IntRange(1, 300), func(n int) string { return strings.Repeat("x", n) }),
	)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		if got, want := MaskCards(text), maskCards(text); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
