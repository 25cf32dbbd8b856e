package x11

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Key is an X keysym: what a key means, wherever it is on the keyboard.
type Key uint32

// The keys that Belay presses by itself.
const (
	BackSpace Key = 0xff08
	Tab       Key = 0xff09
	Enter     Key = 0xff0d
	Escape    Key = 0xff1b
	Home      Key = 0xff50
	Up        Key = 0xff52
	Down      Key = 0xff54
	End       Key = 0xff57
	Delete    Key = 0xffff
	Shift     Key = 0xffe1
	Control   Key = 0xffe3
	Alt       Key = 0xffe9
	Super     Key = 0xffeb

	capsLock Key = 0xffe5
	f1       Key = 0xffbe
	unicodes Key = 0x01000000
)

func (k Key) printable() bool { return k < 0xfe00 || k >= unicodes }

// Keys returns the keys that type text. Control characters other than tabs and
// line ends are left out.
func Keys(text string) (keys []Key) {
	for _, c := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case c == '\n' || c == '\r':
			keys = append(keys, Enter)
		case c == '\t':
			keys = append(keys, Tab)
		case unicode.IsControl(c):
		case c <= unicode.MaxLatin1:
			keys = append(keys, Key(c))
		default:
			keys = append(keys, unicodes|Key(c))
		}
	}
	return keys
}

// Modifier returns the modifier key with the given name.
func Modifier(name string) (Key, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "shift":
		return Shift, nil
	case "control", "ctrl", "controlormeta":
		return Control, nil
	case "alt", "option":
		return Alt, nil
	case "meta", "super", "cmd", "command", "win":
		return Super, nil
	}
	return 0, fmt.Errorf("%q is no modifier: use Control, Shift, Alt or Meta", name)
}

// ParseChord reads a key with its modifiers, such as Control+Shift+s.
func ParseChord(chord string) (key Key, held []Key, err error) {
	for {
		name, rest, found := strings.Cut(chord, "+")
		if !found || name == "" || rest == "" {
			break
		}
		modifier, err := Modifier(name)
		if err != nil {
			return 0, nil, err
		}
		held, chord = append(held, modifier), rest
	}
	if utf8.RuneCountInString(chord) == 1 {
		if len(held) > 0 { // Control+S is Control+s; Shift is always spelt out
			chord = strings.ToLower(chord)
		}
		if keys := Keys(chord); len(keys) == 1 {
			return keys[0], held, nil
		}
	}
	if key, ok := named(strings.ToLower(strings.ReplaceAll(strings.TrimSpace(chord), "_", ""))); ok {
		return key, held, nil
	}
	return 0, nil, fmt.Errorf("%q is no key: use one character, or a name such as Enter, Escape, Tab, ArrowDown, PageUp or F5", chord)
}

func named(name string) (Key, bool) {
	if digits, ok := strings.CutPrefix(name, "f"); ok {
		n, err := strconv.Atoi(digits)
		return f1 + Key(n-1), err == nil && n >= 1 && n <= 24
	}
	for _, family := range []string{"key", "digit"} {
		if rest, ok := strings.CutPrefix(name, family); ok && len(rest) == 1 && rest[0] > ' ' && rest[0] < unicode.MaxASCII {
			return Key(rest[0]), true
		}
	}
	if modifier, err := Modifier(name); err == nil {
		return modifier, true
	}
	key, ok := map[string]Key{
		"enter": Enter, "return": Enter, "tab": Tab, "escape": Escape, "esc": Escape, "backspace": BackSpace,
		"delete": Delete, "del": Delete, "insert": 0xff63, "home": Home, "end": End, "pageup": 0xff55, "pagedown": 0xff56,
		"left": 0xff51, "up": Up, "right": 0xff53, "down": Down, "space": ' ', "plus": '+', "minus": '-', "equal": '=',
		"contextmenu": 0xff67, "menu": 0xff67,
	}[strings.TrimPrefix(name, "arrow")]
	return key, ok
}

// IsFunction reports whether the key is one of F1 to F24.
func (k Key) IsFunction() bool { return k >= f1 && k < f1+24 }

// Spells reports whether a toolkit's spelling of a shortcut, such as
// <Primary><Shift>s or Ctrl+Shift+S, is the key with just those held.
func Spells(shortcut string, key Key, held []Key) bool {
	chord := strings.NewReplacer("<Primary>", "Control+", "<", "", ">", "+").Replace(shortcut)
	spelt, speltHeld, err := ParseChord(chord)
	return err == nil && spelt == key && slices.Equal(slices.Sorted(slices.Values(held)), slices.Sorted(slices.Values(speltHeld)))
}
