package screen

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/belay-host/belay/tool"
)

// Check returns nil if an expectation holds, and otherwise an error that says what
// was found. Text is compared in any letter case and spacing, and may span
// elements, but not start within a word or end within a number. What the agent
// itself typed into a field other than the target does not count as text on the
// screen: a comment that was never sent is still in its box.
func Check(s *Screen, e tool.Expect, target *Node) error {
	var misses []string
	miss := func(format string, args ...any) { misses = append(misses, fmt.Sprintf(format, args...)) }
	if target != nil && s.Root != nil {
		if path := s.Root.pathTo(target.is); path != nil {
			target = path[len(path)-1]
		} else {
			target = nil
		}
	}
	typed := false // whether any value was left out
	counts := func(n *Node) bool {
		own := n != target && n.States.Has(Typed)
		typed = typed || own
		return !own
	}
	if e.Text != "" && !s.shows(e.Text, counts) {
		if typed && s.shows(e.Text, func(*Node) bool { return true }) {
			miss("%s is only in the field where it was typed", quote(e.Text, maxName))
		} else {
			miss("%s is not on the screen", quote(e.Text, maxName))
		}
	}
	if e.Gone != "" && s.shows(e.Gone, func(*Node) bool { return true }) {
		miss("%s is still on the screen", quote(e.Gone, maxName))
	}
	if plain, _ := url.PathUnescape(s.URL); !strings.Contains(s.URL, e.URL) && !strings.Contains(plain, e.URL) {
		miss("the address is %s, without %s", address(s.URL), quote(e.URL, maxName))
	}
	if !strings.Contains(fold(s.Title), fold(e.Title)) {
		miss("the title is %s, without %s", quote(s.Title, maxName), quote(e.Title, maxName))
	}
	switch {
	case e.Value == nil:
	case target == nil:
		miss("there is no target to read the value of")
	case target.States.Has(Secret | Payment):
		if *e.Value != "" || target.Value != "" {
			miss("the value of %s is a password, and is not compared", target.Describe())
		}
	case !hasValue(target, *e.Value):
		miss("the value of %s is %s, not %s", target.Describe(), quote(target.Value, maxProse), quote(*e.Value, maxProse))
	}
	if len(misses) == 0 {
		return nil
	}
	return unmet(strings.Join(misses, "; "))
}

type unmet string

func (u unmet) Error() string { return string(u) }

func hasValue(n *Node, want string) bool {
	switch n.Role {
	case "checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio":
		if n.States.Has(Checked) {
			return want == "true" || want == "checked" || want == "on"
		}
		return want == "false" || want == "unchecked" || want == "off"
	}
	return n.Value == strings.ReplaceAll(want, "\r\n", "\n")
}

// shows looks for text, in the values of only those fields that count.
func (s *Screen) shows(text string, counts func(*Node) bool) bool {
	want := []byte(fold(text))
	if s.Modal != nil && s.Modal.Node == nil && hasPhrase(appendFolded(nil, s.Modal.Text), want) {
		return true
	}
	// Where one element ends and the next begins there may or may not be a
	// space, so a match across elements is made without any.
	tight := bytes.ReplaceAll(want, []byte(" "), nil)
	var piece, tail []byte
	var starts []bool // for each byte of tail, whether a word starts there
	holds := func(text string) bool {
		if text == "" {
			return false
		}
		if piece = appendFolded(piece[:0], text); hasPhrase(piece, want) {
			return true
		}
		edge := len(tail)
		starts = starts[:edge]
		for i, c := range piece {
			if c != ' ' {
				tail, starts = append(tail, c), append(starts, i == 0 || !joins(piece[i-1], c))
			}
		}
		for at := range edge {
			if end := at + len(tight); starts[at] && bytes.HasPrefix(tail[at:], tight) && (end == len(tail) || starts[end] || !isDigit(tail[end]) || !isDigit(tail[end-1])) {
				return true
			}
		}
		kept := max(0, len(tail)-len(tight)+1)
		tail, starts = append(tail[:0], tail[kept:]...), append(starts[:0], starts[kept:]...)
		return false
	}
	if len(tight) == 0 {
		return true
	}
	if s.Root == nil {
		return false
	}
	gap := func() { tail = tail[:0] }
	// What was expected is mostly in view, and on a huge page that is little.
	if (reader{Offscreen, counts, holds, gap}).finds(s.Root) {
		return true
	}
	// Or it is nowhere, which is far quicker to see with no regard to words.
	if !(reader{0, counts, sieve(tight), gap}).finds(s.Root) {
		return false
	}
	gap()
	return reader{0, counts, holds, gap}.finds(s.Root)
}

// reader gives a tree's text to holds, in order, until that returns true.
type reader struct {
	skip   State
	counts func(*Node) bool // whether a field's value is text
	holds  func(string) bool
	gap    func() // something was left out here
}

func (r reader) finds(n *Node) bool {
	if n.States&r.skip != 0 || isListed(n) || n.States.Has(Unlisted) && n.Role == "option" {
		r.gap()
		return false
	}
	return r.holds(n.Name) || n.States.Has(Invalid) && r.holds(n.Hint) ||
		n.Value != "" && !n.States.Has(Secret|Payment) && r.counts(n) && r.holds(n.Value) ||
		slices.ContainsFunc(n.Children, r.finds)
}
