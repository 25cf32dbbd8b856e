package yamlfile

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// Pairs yields the keys and values of a mapping in the file's order, and
// nothing for any other node.
func Pairs(n *Node) iter.Seq2[*Node, *Node] {
	return func(yield func(key, value *Node) bool) {
		for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// Fold returns the form in which keys are compared: lower case, with no
// spaces, hyphens or underscores.
func Fold(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

// Suggest returns the known word that word is likely a slip for, or "".
func Suggest(word string, known []string) string {
	const longest = 100 // the distance costs the product of the lengths
	word = Fold(word)
	letters := utf8.RuneCountInString(word)
	if letters > longest {
		return ""
	}
	best, least := "", min(letters/4+2, letters)
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(word, Fold(candidate)); distance < least {
			best, least = candidate, distance
		}
	}
	return best
}
