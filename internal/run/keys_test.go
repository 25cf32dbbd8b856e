package run

import "testing"

func TestCharacters(t *testing.T) {
	for key, want := range map[string]int{
		"a": 1, "é": 1, " ": 1, "Shift++": 1, "Shift + a": 1, "Digit1": 1, "p w Enter": 2,
		"Control+a": 0, "Control+Shift+z": 0, "Shift+Tab": 0, "Backspace": 0, "F2": 0, "": 0,
	} {
		if got := Characters(key); got != want {
			t.Errorf("%q: got %d, want %d", key, got, want)
		}
	}
}

func TestSpeltTextIsWithheld(t *testing.T) {
	for key, want := range map[string]string{"g i": "g i", "h u n t e r 2 Enter": "[redacted]"} {
		if got := withheld("press", map[string]any{"key": key})["key"]; got != want {
			t.Errorf("%q: got %q, want %q", key, got, want)
		}
	}
}
