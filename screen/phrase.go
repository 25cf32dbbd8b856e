package screen

import (
	"strings"
)

// Span is where a word starts and ends, as fractions of its phrase's width.
type Span struct{ From, To float64 }

// Narrowed returns n with the Box of just the words that spell part. A row of
// labels that stand close is read as one phrase, whose middle is another label.
// Its name stays whole, so the gate judges all that a click could mean.
func (n *Node) Narrowed(part string) *Node {
	words, want := strings.Fields(n.Name), []byte(fold(strings.TrimSuffix(part, "…")))
	if len(words) != len(n.Words) || len(want) == 0 {
		return n
	}
	for count := 1; count < len(words); count++ {
		for i := 0; i+count <= len(words); i++ {
			if hasWords([]byte(fold(strings.Join(words[i:i+count], " "))), want) {
				narrow, width := *n, float64(n.Box.Dx())
				narrow.Box.Min.X = n.Box.Min.X + int(n.Words[i].From*width)
				narrow.Box.Max.X = max(n.Box.Min.X+int(n.Words[i+count-1].To*width), narrow.Box.Min.X+1)
				narrow.Part, narrow.Words = part, nil
				return &narrow
			}
		}
	}
	return n
}
