package screen

import "slices"

// Rested returns s with only those nodes [Restless] that have changed since an
// earlier capture. The others changed once and stopped, as a result does that
// comes late, so a diff tells of them.
func (s *Screen) Rested(earlier *Screen) *Screen {
	if s.Root == nil || earlier.Root == nil {
		return s
	}
	was := map[identity]*Node{}
	for n := range earlier.Root.All() {
		if n.States.Has(Restless) {
			was[identityOf(n)] = n
		}
	}
	var rest func(n *Node) *Node
	rest = func(n *Node) *Node {
		calm := *n
		calm.States &^= Restless
		old := was[identityOf(n)]
		stopped := old != nil && n.States.Has(Restless) && !differs(old, &calm) && (n != s.Root || s.Title == earlier.Title) &&
			slices.EqualFunc(old.Children, n.Children, func(a, b *Node) bool { return identityOf(a) == identityOf(b) })
		if !stopped {
			calm.States = n.States
		}
		calm.Children = make([]*Node, len(n.Children))
		for i, child := range n.Children {
			calm.Children[i] = rest(child)
		}
		if !stopped && slices.Equal(calm.Children, n.Children) {
			return n // captures share what has not changed
		}
		return &calm
	}
	rested := *s
	rested.Root = rest(s.Root)
	return &rested
}
