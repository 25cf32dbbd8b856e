package rfb

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

const (
	hello   = "RFB 003.008\n\x01\x01"
	request = "\x03\x01\x00\x00\x00\x00\x05\x00\x03\x20"
	keyDown = "\x04\x01\x00\x00\x00\x00\x00a"
	keyUp   = "\x04\x00\x00\x00\x00\x00\x00a"
	press   = "\x05\x01\x00\x10\x00\x20"
	notify  = "\x06\x00\x00\x00\xff\xff\xff\xfc\x08\x00\x00\x01"
	paste   = "\x06\x00\x00\x00\x00\x00\x00\x02hi"
	resize  = "\xfb\x00\x01\x00\x01\x00\x01\x000123456789abcdef"
)

func TestFilter(t *testing.T) {
	for _, c := range []struct {
		name, in, want string
		control        int // how many input events arrive in control
		fails          bool
	}{
		{name: "watching", in: hello + keyDown + request + press + paste + resize + request, want: hello + request + request},
		{name: "in control", control: 9, in: hello + keyDown + keyUp + paste + press + resize, want: hello + keyDown + keyUp + paste + press},
		{name: "control ends", control: 2, in: hello + keyDown + press + press + keyDown, want: hello + keyDown + press},
		{name: "extended clipboard", control: 1, in: hello + notify + notify + request, want: hello + notify + request},
		{name: "exclusive viewer", in: hello[:13] + "\x00", want: hello},
		{name: "input extensions", in: hello + "\x02\x00\x00\x02\xff\xff\xfe\xfe\x00\x00\x00\x07", want: hello + "\x02\x00\x00\x01\x00\x00\x00\x07"},
		{name: "unknown message", control: 9, in: hello + "\xff\x00" + keyDown, want: hello, fails: true},
		{name: "old version", in: "RFB 003.003\n\x01" + keyDown, fails: true},
		{name: "huge clipboard", in: hello + "\x06\x00\x00\x00\x7f\xff\xff\xf0", want: hello, fails: true},
	} {
		var out strings.Builder
		err := Filter(&out, iotest.OneByteReader(strings.NewReader(c.in)), func() bool { c.control--; return c.control >= 0 })
		if out.String() != c.want || errors.Is(err, io.EOF) == c.fails {
			t.Errorf("%s: passed on %q, want %q; ended with %v", c.name, out.String(), c.want, err)
		}
	}
}

// FuzzWatchersSendNoInput checks the promise on what the server would parse.
func FuzzWatchersSendNoInput(f *testing.F) {
	f.Add([]byte(keyDown + request + press + paste + resize))
	f.Add([]byte("\xf8\x00\x00\x00\x00\x00\x00\x00\x08" + keyDown + "\x02\x00\x00\x02" + keyDown))
	f.Fuzz(func(t *testing.T, messages []byte) {
		var out bytes.Buffer
		_ = Filter(&out, io.MultiReader(strings.NewReader(hello), bytes.NewReader(messages)), func() bool { return false })
		for in := bufio.NewReader(bytes.NewReader(out.Bytes()[len(hello):])); ; {
			if _, err := in.Peek(1); err != nil {
				return
			}
			message, err := read(in)
			if err != nil || bytes.IndexByte([]byte{keyEvent, pointerEvent, cutText, setDesktopSize}, message[0]) >= 0 {
				t.Fatalf("passed on %q, error %v", message, err)
			}
		}
	})
}
