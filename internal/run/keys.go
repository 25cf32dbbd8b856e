package run

import (
	"regexp"
	"strings"
)

// character matches a stroke that enters one, written as itself or by its key's name.
var character = regexp.MustCompile(`(?i)^(shift[+-])*(.|(key|digit|numpad).|space(bar)?|plus|minus|equal|comma|period|(back)?(slash|quote)|semicolon|bracket(left|right))$`)

// Characters counts the strokes of a `press` key that enter a character.
// Shortcuts, and keys that move or delete, enter none.
func Characters(key string) (count int) {
	if key == " " {
		return 1
	}
	for stroke := range strings.FieldsSeq(strings.ReplaceAll(key, " + ", "+")) {
		if character.MatchString(stroke) {
			count++
		}
	}
	return count
}
