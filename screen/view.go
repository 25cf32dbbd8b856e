package screen

import (
	"slices"
	"strings"
	"sync"

	"github.com/belay-host/belay/tool"
)

// maxRemembered refs are kept, and as many older ones.
const maxRemembered = 10_000

// View is one agent's knowledge of its surfaces: what each ref meant when the
// agent last saw it. The zero value is ready, and safe to share.
type View struct {
	mu          sync.Mutex
	seen, older map[string]meaning
	acted       string // the ref that was resolved last
}

// meaning is what an element stood for. Pages recycle elements, so a "Delete"
// button also means the row that it is in.
type meaning struct {
	role, name, url string
	beside          []string // the first words around it
	inRecord        bool     // those words are of a row or a list item
}

// meaningOf reads the last node of a path from the root.
func meaningOf(path []*Node) meaning {
	const reach, pieces = 5, 4
	n := path[len(path)-1]
	m := meaning{role: n.Role, name: n.label(), url: n.URL}
	if n.Name == "" && n.States.Has(Invalid) {
		m.name = "" // the hint is a passing complaint
	}
	if isRecord(n.Role) {
		m.beside, m.inRecord = prose(n, nil, pieces), true
		return m
	}
	if !isControl(n.Role) && !n.States.Has(Clickable) {
		return m
	}
	around := path[max(1, len(path)-1-reach):max(1, len(path)-1)]
	for _, parent := range slices.Backward(around) {
		if isRecord(parent.Role) {
			m.beside, m.inRecord = prose(parent, n, pieces), true
			return m
		}
	}
	for _, parent := range slices.Backward(around) {
		if m.beside = prose(parent, n, pieces); len(m.beside) > 0 {
			break
		}
	}
	return m
}

func (m meaning) String() string { return (&Node{Role: m.role, Name: m.name}).Describe() }

func (m meaning) context() string { return quote(strings.Join(m.beside, " "), 80) }

// walk visits each node with its path from the root, until visit returns false.
func walk(path []*Node, visit func(path []*Node) bool) bool {
	if !visit(path) {
		return false
	}
	for _, c := range path[len(path)-1].Children {
		if !walk(append(path, c), visit) {
			return false
		}
	}
	return true
}

func (s *Screen) walk(visit func(path []*Node) bool) {
	if s.Root != nil {
		walk(append(make([]*Node, 0, 128), s.Root), visit)
	}
}

// remember notes what the refs mean, as the agent is about to read them.
func (v *View) remember(s *Screen, refs map[string]bool) {
	left := len(refs)
	if left == 0 {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.seen == nil || len(v.seen) > maxRemembered {
		v.seen, v.older = map[string]meaning{}, v.seen
	}
	s.walk(func(path []*Node) bool {
		if ref := path[len(path)-1].Ref; ref != "" && refs[ref] {
			v.seen[ref] = meaningOf(path)
			left--
		}
		return left > 0
	})
}

// follow accepts that the words beside an element change when the agent acts on
// it, as a count does beside its "+".
func (v *View) follow(s *Screen) {
	v.mu.Lock()
	defer v.mu.Unlock()
	was, ok := v.seen[v.acted]
	if !ok || len(was.beside) == 0 {
		return
	}
	if path := s.Root.pathTo(func(n *Node) bool { return n.Ref == v.acted }); path != nil {
		was.beside = meaningOf(path).beside
		v.seen[v.acted] = was
	}
}

// byRef returns the element with a ref, if it still means what the agent saw.
func (v *View) byRef(s *Screen, ref string) (*Node, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	was, seen := v.seen[ref]
	if !seen {
		was, seen = v.older[ref]
	}
	path := s.Root.pathTo(func(n *Node) bool { return n.Ref == ref })
	switch {
	case path == nil && seen:
		return nil, tool.Fail("stale_ref", "%s was %s, which is no longer there. Take a snapshot.", ref, was)
	case path == nil:
		return nil, tool.Fail("no_such_target", "there is no %s here. Take a snapshot.", ref)
	}
	n := path[len(path)-1]
	if seen {
		now := meaningOf(path)
		switch {
		case was.role != now.role || was.name != now.name && !n.IsTerminal() && (n.Name != "" || was.name != "" && now.name != ""):
			return nil, tool.Fail("stale_ref", "%s was %s and is now %s. Take a snapshot.", ref, was, now)
		case was.url != now.url && n.Role == "link":
			return nil, tool.Fail("stale_ref", "%s, %s, now leads to %s. Take a snapshot.", ref, now, address(now.url))
		case recycled(s, n, was, now):
			return nil, tool.Fail("stale_ref", "%s was %s at %s and is now at %s. Take a snapshot.", ref, was, was.context(), now.context())
		}
	}
	v.acted = ref
	return n, nil
}

// recycled reports whether an element has come to stand for another of several
// like things: the words that lead its row changed, or its row's words have
// moved to one of its twins.
func recycled(s *Screen, n *Node, was, now meaning) bool {
	if len(was.beside) == 0 || len(now.beside) == 0 || slices.Equal(was.beside, now.beside) {
		return false
	}
	led := was.beside[0] != now.beside[0]
	found := led && was.inRecord
	s.walk(func(path []*Node) bool {
		if twin := path[len(path)-1]; !found && twin != n && twin.Role == n.Role && twin.label() == n.label() {
			found = led || slices.Equal(meaningOf(path).beside, was.beside)
		}
		return !found
	})
	return found
}
