package screen

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/belay-host/belay/tool"
)

const maxCandidates = 8

// labelled are the roles whose name stands beside them.
var labelled = []string{"textbox", "searchbox", "combobox", "listbox", "spinbutton", "slider", "checkbox", "radio", "switch"}

// Resolve returns the element that a target names. A name matches exactly,
// failing that in any letter case, and failing that as whole words of a longer
// name. Its refusals are stale_ref, ambiguous_target and no_such_target.
func (v *View) Resolve(s *Screen, t Target) (*Node, error) {
	switch {
	case t.Ref != "":
		return v.byRef(s, t.Ref)
	case t.Point != nil:
		return nil, tool.Fail("bad_target", "this needs an element, not a point. Give a ref, or a role and name.")
	}
	found := s.match(t)
	switch {
	case len(found) == 0:
		return nil, tool.Fail("no_such_target", "nothing here is %s.%s Take a snapshot.", t, v.suggest(s, t))
	case t.Nth > len(found):
		return nil, tool.Fail("no_such_target", "there is no %s: %s found. Take a snapshot.", t, plural(len(found), "element"))
	case t.Nth > 0:
		return found[t.Nth-1].Narrowed(t.Name), nil
	case len(found) > 1:
		return nil, tool.Fail("ambiguous_target", "%d elements are %s: %s. Give one's ref, or add its place, as in %s #2.",
			len(found), t, v.list(s, found), t)
	}
	return found[0].Narrowed(t.Name), nil
}

// Locator returns a target that names n without its ref, for use in a later run.
func (s *Screen) Locator(n *Node) string {
	t := Target{Role: n.Role, Name: cmp.Or(n.Part, n.label())}
	if t.Name == "" && !isRole(t.Role) {
		return n.Role + ` ""`
	}
	if found := s.match(t); len(found) > 1 {
		t.Nth = slices.IndexFunc(found, n.is) + 1
	}
	return t.String()
}

// match returns the nodes that fit a role and name best.
func (s *Screen) match(t Target) []*Node {
	fits := func(n *Node) bool {
		return !isListed(n) && (t.Role == "" || n.Role == t.Role || t.Role == "textbox" && n.Role == "searchbox")
	}
	var found []*Node
	for n := range s.Root.All() {
		if (t.Name == "" || n.label() == t.Name) && fits(n) {
			found = append(found, n)
		}
	}
	if len(found) == 0 && t.Name != "" {
		var partly []*Node
		var name []byte
		want := []byte(fold(strings.TrimSuffix(t.Name, "…")))
		for n := range s.Root.All() {
			if !fits(n) || len(want) == 0 {
				continue
			}
			name = bytes.TrimSpace(appendFolded(name[:0], n.label()))
			if bytes.Equal(name, want) {
				found = append(found, n)
			} else if hasWords(name, want) || strings.HasSuffix(t.Name, "…") && bytes.HasPrefix(name, want) {
				partly = append(partly, n)
			}
		}
		if len(found) == 0 {
			found = partly
		}
	}
	if s.Modal != nil && s.Modal.Node != nil && len(found) > 1 {
		found = prefer(found, s.Modal.Node.Contains)
	}
	found = prefer(found, func(n *Node) bool { return isControl(n.Role) || n.States.Has(Clickable) })
	if slices.ContainsFunc(found, func(n *Node) bool { return slices.Contains(labelled, n.Role) }) {
		found = prefer(found, func(n *Node) bool { return n.Role != "generic" }) // that is its label
	}
	if len(found) > 1 && !slices.ContainsFunc(found, func(n *Node) bool {
		return n.Role != "link" || n.URL == "" || n.URL != found[0].URL || strings.HasSuffix(n.URL, "#") || n.URL == s.URL
	}) && t.Nth == 0 {
		return found[:1] // links of one name to one address are one choice
	}
	if len(found) == 2 && t.Nth == 0 {
		return oneField(found[0], found[1])
	}
	return found
}

// oneField returns one of two nodes if they are the same field: a combobox and
// not its text, or the real radio button and not the styled one around it.
func oneField(outer, inner *Node) []*Node {
	switch {
	case !outer.Contains(inner):
	case outer.Role == "combobox" && inner.Role == "textbox":
		return []*Node{outer}
	case outer.Role == inner.Role && outer.Name == inner.Name && slices.Contains(labelled, outer.Role):
		return []*Node{inner}
	}
	return []*Node{outer, inner}
}

// prefer keeps the nodes that pass a test, if any do.
func prefer(nodes []*Node, test func(*Node) bool) []*Node {
	if !slices.ContainsFunc(nodes, test) {
		return nodes
	}
	return slices.DeleteFunc(nodes, func(n *Node) bool { return !test(n) })
}

// list names candidates, each with the words beside it.
func (v *View) list(s *Screen, nodes []*Node) string {
	var names []string
	refs := map[string]bool{}
	for _, n := range nodes[:min(len(nodes), maxCandidates)] {
		name := n.Describe()
		if n.Ref != "" {
			name += " [ref=" + n.Ref + "]"
			refs[n.Ref] = true
		}
		if m := meaningOf(s.Root.pathTo(n.is)); len(m.beside) > 0 && len(nodes) > 1 {
			name += " at " + m.context()
		}
		names = append(names, name)
	}
	if len(nodes) > maxCandidates {
		names = append(names, fmt.Sprintf("and %d more", len(nodes)-maxCandidates))
	}
	v.remember(s, refs)
	return strings.Join(names, ", ")
}

// suggest names elements that have the name but another role, or nearly the name.
func (v *View) suggest(s *Screen, t Target) string {
	if t.Name == "" {
		return ""
	}
	near := s.match(Target{Name: t.Name})
	want := fold(t.Name)
	for n := range s.Root.All() {
		if len(near) >= 3 {
			break
		}
		if extra := len(n.label()) - len(want); n.Ref != "" && extra >= -3 && extra <= 3 && !slices.Contains(near, n) &&
			levenshtein.ComputeDistance(fold(n.label()), want) <= min(2, len(want)/3) {
			near = append(near, n)
		}
	}
	if len(near) == 0 {
		return ""
	}
	return " Nearest: " + v.list(s, near[:min(len(near), 3)]) + "."
}
