package x11

import (
	"bytes"
	"image"
	"io"
	"net"
	"slices"
	"testing"
)

func TestParseChord(t *testing.T) {
	for chord, want := range map[string][]Key{
		"a": {'a'}, "A": {'A'}, "+": {'+'}, "é": {0xe9}, "日": {unicodes | '日'}, "enter": {Enter}, "ArrowDown": {Down}, "F12": {f1 + 11},
		"Control+S": {Control, 's'}, "ctrl+Shift+Page_Down": {Control, Shift, 0xff56}, "Control++": {Control, '+'}, "Alt+KeyF": {Alt, 'f'},
		"": nil, "F0": nil, "Hyper+a": nil, "Control+": nil, "hello": nil, "\x00": nil,
	} {
		key, held, err := ParseChord(chord)
		if (err != nil) != (want == nil) || err == nil && !slices.Equal(append(held, key), want) {
			t.Errorf("%q gives %x+%x (%v), want %x", chord, held, key, err, want)
		}
	}
}

func TestSpells(t *testing.T) {
	for shortcut, want := range map[string]bool{"<Shift><Primary>s": true, "Ctrl+Shift+S": true, "<Primary>s": false, "": false} {
		if Spells(shortcut, 's', []Key{Control, Shift}) != want {
			t.Errorf("%q: want %v", shortcut, want)
		}
	}
}

func FuzzChord(f *testing.F) {
	for _, seed := range []string{"Control+s", "++", "Shift+", "f99", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, chord string) {
		if key, _, err := ParseChord(chord); err == nil && key == 0 {
			t.Errorf("%q is no key, and no error", chord)
		}
	})
}

type script struct {
	net.Conn
	says  io.Reader
	heard bytes.Buffer
	drawn []image.Rectangle
}

func (s *script) Read(p []byte) (int, error)  { return s.says.Read(p) }
func (s *script) Write(p []byte) (int, error) { return s.heard.Write(p) }
func (s *script) Drawn(r image.Rectangle)     { s.drawn = append(s.drawn, r) }
func (s *script) WindowsChanged()             {}

func TestGuard(t *testing.T) {
	const damageEvent = 91
	welcome, repaint, huge := make([]byte, 8), make([]byte, 32), make([]byte, 32)
	repaint[0], repaint[16], repaint[20], repaint[22] = damageEvent, 5, 10, 20
	huge[0], huge[7] = 1, 0x3f
	server := &script{says: bytes.NewReader(slices.Concat(welcome, repaint, huge))}
	g := newGuard(server, server, nil)
	g.damageEvent.Store(damageEvent)

	if _, err := g.Write([]byte("MIT-MAGIC-COOKIE-1 of the person's display")); err != nil || server.heard.Len() != 12 {
		t.Errorf("the greeting was %q (%v)", server.heard.String(), err)
	}
	if passed, err := io.ReadAll(g); len(passed) != len(welcome) || err == nil {
		t.Errorf("passed on %d bytes (%v); want the welcome, and then a refusal", len(passed), err)
	}
	if !slices.Equal(server.drawn, []image.Rectangle{image.Rect(5, 0, 15, 20)}) {
		t.Errorf("saw the repaints %v", server.drawn)
	}
}
