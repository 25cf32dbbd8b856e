package ocr

import (
	"slices"

	"github.com/belay-host/belay/screen"
)

// Labels turns phrases into elements. A phrase keeps its ref for as long as it
// has the same text in the same place. The zero value is ready.
type Labels struct {
	last  map[Piece]*screen.Node
	nodes []*screen.Node
}

// Last returns the elements of the last call to Nodes.
func (l *Labels) Last() []*screen.Node { return slices.Clone(l.nodes) }

// Nodes returns an element for each piece, to be clicked in the middle of its box.
func (l *Labels) Nodes(pieces []Piece, refs *screen.Refs) []*screen.Node {
	nodes := make([]*screen.Node, len(pieces))
	now := make(map[Piece]*screen.Node, len(pieces))
	for i, piece := range pieces {
		if nodes[i] = l.last[piece]; nodes[i] == nil {
			nodes[i] = &screen.Node{Ref: refs.Next(), Role: "text", Name: piece.Text, Box: piece.Box, States: screen.Clickable}
		}
		now[piece] = nodes[i]
	}
	l.last, l.nodes = now, slices.Clone(nodes)
	return nodes
}
