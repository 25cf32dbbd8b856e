package screen

import (
	"strings"

	"github.com/belay-host/belay/tool"
)

// View is one agent's knowledge of its surfaces. The zero value is ready.
type View struct{}

// Options select a part of a snapshot.
type Options struct {
	Root *Node  // only what is below this node
	Find string // only what matches these words
	Page int    // from 1; zero gives what is in view and what matters
}

// Resolve returns the element that a target names.
func (v *View) Resolve(s *Screen, t Target) (*Node, error) {
	for n := range s.Root.All() {
		if n.Ref != "" && (n.Ref == t.Ref || t.Ref == "" && n.Role == t.Role && fold(n.Name) == fold(t.Name)) {
			return n, nil
		}
	}
	return nil, tool.Fail("no_such_target", "nothing matches %s. Take a snapshot.", t)
}

// Snapshot returns a screen as text, one element a line.
func (v *View) Snapshot(s *Screen, _ Options) (string, error) {
	lines := []string{quote(s.Title, maxName) + " " + s.URL}
	for n := range s.Root.All() {
		lines = append(lines, "- "+n.Describe()+" [ref="+n.Ref+"]")
	}
	return strings.Join(lines, "\n"), nil
}

// Diff returns what changed between two captures.
func (v *View) Diff(before, after *Screen) (text string, changed bool) {
	a, _ := v.Snapshot(before, Options{})
	b, _ := v.Snapshot(after, Options{})
	return b, a != b
}

// Locator returns a target that names n by role and name.
func (s *Screen) Locator(n *Node) string { return n.Describe() }

// Check returns nil if an expectation holds, and otherwise what was found.
func Check(s *Screen, e tool.Expect, _ *Node) error {
	for n := range s.Root.All() {
		if strings.Contains(n.Name, e.Text) {
			return nil
		}
	}
	return tool.Fail("expectation_failed", "%q is not on the screen", e.Text)
}
