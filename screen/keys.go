package screen

import (
	"regexp"
	"slices"
	"strings"
)

// command matches a stroke that enters no character: a shortcut, or a key that
// moves, deletes or confirms.
var command = regexp.MustCompile(`(?i)^(shift[+-])*((control|ctrl|alt|option|meta|cmd|command|super|controlormeta)[+-](\w+[+-])*(.|\w+)|` +
	`enter|return|tab|esc(ape)?|back_?space|del(ete)?|ins(ert)?|home|end|page_?(up|down)|pg(up|dn)|(arrow)?(up|down|left|right)|` +
	`f[0-9]{1,2}|(context)?menu|shift|control|ctrl|alt|meta)$`)

// Strokes splits what `press` is given into its keys.
func Strokes(key string) []string {
	if key == " " {
		return []string{"Space"}
	}
	return strings.Fields(strings.ReplaceAll(key, " + ", "+"))
}

// Spells reports whether what `press` is given may be a part of a password: it
// has a character, or a word that names no key.
func Spells(key string) bool {
	return slices.ContainsFunc(Strokes(key), func(stroke string) bool { return !command.MatchString(stroke) })
}
