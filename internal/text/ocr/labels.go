package ocr

import (
	"slices"

	"github.com/belay-host/belay/screen"
)

// Labels turns phrases into elements. A phrase keeps its ref for as long as it
// has the same text in much the same place. The zero value is ready.
type Labels struct{ last []*screen.Node }

// Nodes returns an element for each piece, to be clicked in the middle of its box.
func (l *Labels) Nodes(pieces []Piece, refs *screen.Refs) []*screen.Node {
	nodes := make([]*screen.Node, len(pieces))
	for i, piece := range pieces {
		nodes[i] = &screen.Node{Role: "text", Name: piece.Text, Box: piece.Box, Words: piece.Words, States: screen.Clickable}
		same := slices.IndexFunc(l.last, func(n *screen.Node) bool { return n.Name == piece.Text && n.Box.Overlaps(piece.Box) })
		if same < 0 {
			nodes[i].Ref = refs.Next()
			continue
		}
		nodes[i].Ref = l.last[same].Ref
		l.last = slices.Delete(l.last, same, same+1)
	}
	l.last = nodes
	return l.Last()
}

// Last returns the elements of the last call to Nodes.
func (l *Labels) Last() []*screen.Node { return slices.Clone(l.last) }
