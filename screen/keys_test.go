package screen

import "testing"

func TestSpells(t *testing.T) {
	for key, want := range map[string]bool{
		"a": true, "é": true, " ": true, "Shift++": true, "Shift + a": true, "Digit1": true, "p w Enter": true, "Tab ж": true, "hunter2": true,
		"Control+a": false, "Control+Shift+z": false, "Shift+Tab": false, "Backspace Enter": false, "F2": false, "": false,
	} {
		if got := Spells(key); got != want {
			t.Errorf("%q: got %v", key, got)
		}
	}
}
