// Package keys turns key names and text into the events of a US keyboard.
package keys

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp/kb"

	"github.com/belay-host/belay/tool"
)

// Event is a key going down or up.
type Event = input.DispatchKeyEventParams

const (
	alt int64 = 1 << iota
	control
	meta
	shift

	maxStrokes = 50
)

// modifier returns the bit and the key of a modifier's name.
func modifier(name string) (int64, kb.Key) {
	switch strings.ToLower(name) {
	case "alt", "option":
		return alt, kb.Key{Key: "Alt", Code: "AltLeft", Windows: 18}
	case "control", "ctrl", "controlormeta", "mod":
		return control, kb.Key{Key: "Control", Code: "ControlLeft", Windows: 17}
	case "meta", "cmd", "command", "super", "win":
		return meta, kb.Key{Key: "Meta", Code: "MetaLeft", Windows: 91}
	case "shift":
		return shift, kb.Key{Key: "Shift", Code: "ShiftLeft", Windows: 16}
	}
	return 0, kb.Key{}
}

// Modifiers returns the protocol's bits for modifier names.
func Modifiers(names []string) (int64, error) {
	var bits int64
	for _, name := range names {
		bit, _ := modifier(strings.TrimSpace(name))
		if bit == 0 {
			return 0, tool.Fail("bad_key", "%.40q is no modifier. Use Control, Shift, Alt or Meta.", name)
		}
		bits |= bit
	}
	return bits, nil
}

// Parse reads strokes such as "Enter", "Control+s" or "ArrowDown ArrowDown Enter".
func Parse(text string) ([]Event, error) {
	if text == " " {
		text = "Space"
	}
	strokes := strings.Fields(strings.ReplaceAll(text, " + ", "+"))
	if len(strokes) == 0 || len(strokes) > maxStrokes {
		return nil, tool.Fail("bad_key", "give 1 to %d keys, such as Enter or Control+s.", maxStrokes)
	}
	var events []Event
	for _, s := range strokes {
		more, err := parseStroke(s)
		if err != nil {
			return nil, err
		}
		events = append(events, more...)
	}
	return events, nil
}

func parseStroke(text string) ([]Event, error) {
	var down, up []Event
	var held int64
	for {
		end := strings.IndexAny(text[1:], "+-") + 1
		bit, key := modifier(text[:end])
		if bit == 0 || end == len(text)-1 {
			break
		}
		pair := stroke(key, held|bit)
		pair[1].Modifiers = held
		down, up = append(down, pair[0]), append([]Event{pair[1]}, up...)
		held, text = held|bit, text[end+1:]
	}
	key, ok := named(text, held)
	if !ok {
		return nil, tool.Fail("bad_key", "%.40q is no key. Write one like Enter, Escape, ArrowDown, F2, a or Control+s; for text, use type.", text)
	}
	return append(append(down, stroke(key, held)...), up...), nil
}

func named(name string, held int64) (kb.Key, bool) {
	if r, size := utf8.DecodeRuneInString(name); size == len(name) && r != utf8.RuneError && unicode.IsGraphic(r) {
		if held&shift != 0 {
			r = shifted(r)
		} else if held != 0 {
			r = unicode.ToLower(r) // Control+S is how people write Control+s
		}
		return character(r), true
	}
	if bit, key := modifier(name); bit != 0 {
		return key, true
	}
	name = strings.ToLower(strings.ReplaceAll(name, "_", ""))
	if known, ok := map[string]string{
		"esc": "escape", "return": "enter", "del": "delete", "ins": "insert", "pgup": "pageup", "pgdn": "pagedown", "plus": "+",
		"up": "arrowup", "down": "arrowdown", "left": "arrowleft", "right": "arrowright", "spacebar": "space", "menu": "contextmenu",
	}[name]; ok {
		name = known
	}
	var best rune
	for r, key := range kb.Keys {
		if (strings.EqualFold(key.Key, name) || strings.EqualFold(key.Code, name) && !key.Shift) && (best == 0 || r < best) {
			best = r
		}
	}
	if best == 0 {
		return kb.Key{}, false
	}
	return *kb.Keys[best], true
}

func shifted(r rune) rune {
	for other := '!'; other <= '~'; other++ {
		if key := kb.Keys[other]; key != nil && key.Shift && key.Unmodified == string(r) {
			return other
		}
	}
	return unicode.ToUpper(r)
}

// character returns the key that types r. The table of keys gives letters such
// as č to keys that have no character, so only ASCII is looked up in it.
func character(r rune) kb.Key {
	if key := kb.Keys[r]; key != nil && r >= ' ' && r <= '~' {
		return *key
	}
	return kb.Key{Key: string(r), Text: string(r), Unmodified: string(r), Print: true}
}

// Typing returns the events that type r, or none if no key does.
func Typing(r rune) []Event {
	if r > 0xffff || !unicode.IsPrint(r) || unicode.Is(unicode.M, r) {
		return nil
	}
	return stroke(character(r), 0)
}

func stroke(key kb.Key, held int64) []Event {
	if key.Shift {
		held |= shift
	}
	down := Event{Type: "rawKeyDown", Modifiers: held, Key: key.Key, Code: key.Code, WindowsVirtualKeyCode: key.Windows}
	up := down
	up.Type = "keyUp"
	if key.Print && held&^shift == 0 {
		down.Type, down.Text, down.UnmodifiedText = "keyDown", key.Text, key.Unmodified
	}
	return []Event{down, up}
}
