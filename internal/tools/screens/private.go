package screens

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// private are the fields whose text is never stored.
const private = screen.Secret | screen.Payment

var errPrivateKeys = tool.Fail("bad_key", "characters are not pressed in a field for a password or a card. Use type, with a secret or with text.")

// guardKeys refuses characters for a private field, and withholds from the
// record those that may reach one after the focus has moved.
func (a *attempt) guardKeys(m *move) error {
	if m.Verb != "press" || !screen.Spells(m.Key) {
		return nil
	}
	strokes := screen.Strokes(m.Key)
	last := len(strokes) - 1
	for !screen.Spells(strokes[last]) {
		last--
	}
	// A page moves the focus by itself when a field is full, and Enter may bring up a new one.
	m.Secret = slices.ContainsFunc(strokes[:last], func(stroke string) bool { return !screen.Spells(stroke) })
	m.Secret = m.Secret || m.aim.Private
	inside := m.Node != nil && m.Node.States.Has(private) || m.aim.Node != nil && m.aim.Node.States.Has(private)
	for n := range a.before.Root.All() {
		if n.States.Has(private) {
			m.Secret = m.Secret || last > 0 || m.Point != nil || isWord(strokes[0])
			inside = inside || m.Node == nil && m.Point == nil && n.States.Has(screen.Focused)
		}
	}
	if inside {
		m.Secret = true
		return errPrivateKeys
	}
	return nil
}

// conceal keeps what is typed into a private field out of all that the host
// shows and stores.
func (a *attempt) conceal(m *move) {
	const shortestCard = 12 // a security code could be any year or price, so only its field gives it away
	n := m.aim.Node
	if m.Secret = n != nil && n.States.Has(private); !m.Secret {
		return
	}
	a.step.Run.Gate.Conceal(m.Text)
	if !n.States.Has(screen.Payment) {
		a.Secrets.Conceal(a.step.Run, m.Text)
		return
	}
	if digits := strings.NewReplacer(" ", "", "-", "").Replace(m.Text); len(digits) >= shortestCard {
		a.Secrets.Conceal(a.step.Run, m.Text)
		a.Secrets.Conceal(a.step.Run, digits)
	}
}

// isWord reports whether a stroke is more than one character: a key's name, or a password given to the wrong tool.
func isWord(stroke string) bool {
	return utf8.RuneCountInString(stroke) > 1 && !strings.EqualFold(stroke, "space")
}
