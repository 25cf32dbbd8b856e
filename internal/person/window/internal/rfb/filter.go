// Package rfb stands between a VNC viewer and a sandbox's display.
//
// A VNC server's own view-only switch can be lifted by any program on its
// display, so the host does not rely on it. [Filter] reads every message of the
// viewer's side of the protocol (RFC 6143), and passes on only those it knows
// to be harmless, and input while the person has control.
package rfb

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
)

// The viewer's messages.
const (
	setPixelFormat    = 0
	setEncodings      = 2
	updateRequest     = 3
	keyEvent          = 4
	pointerEvent      = 5
	cutText           = 6
	continuousUpdates = 150
	fence             = 248
	setDesktopSize    = 251
)

// headerSize is the length of each message up to its variable part.
var headerSize = map[byte]int{
	setPixelFormat: 20, setEncodings: 4, updateRequest: 10, keyEvent: 8, pointerEvent: 6,
	cutText: 8, continuousUpdates: 10, fence: 9, setDesktopSize: 8,
}

// withheld are extensions that the server is never offered, because they add
// other ways to send input.
var withheld = map[uint32]bool{
	0xfffffefe: true, // QEMU key events
	0xfffffecb: true, // xvp power control
	0xfffffec4: true, // extended mouse buttons
}

const maxCutText = 1 << 20

// Filter copies a viewer's messages to the server until either ends. It asks
// inControl about each key, pointer and clipboard message. A request to
// resize is always dropped, and a message it does not know is an error.
func Filter(server io.Writer, viewer io.Reader, inControl func() bool) error {
	in := bufio.NewReader(viewer)
	if err := handshake(server, in); err != nil {
		return err
	}
	for {
		message, err := read(in)
		if err != nil {
			return err
		}
		switch message[0] {
		case setDesktopSize:
			continue
		case setEncodings:
			message = withhold(message)
		case keyEvent, pointerEvent, cutText:
			if !inControl() {
				continue
			}
		}
		if _, err := server.Write(message); err != nil {
			return err
		}
	}
}

// handshake passes on version 3.8 with no authentication. It always asks to
// share the display, so that one viewer cannot throw out another.
func handshake(server io.Writer, in io.Reader) error {
	for _, step := range []struct{ want, send string }{{"RFB 003.008\n", "RFB 003.008\n"}, {"\x01", "\x01"}, {"", "\x01"}} {
		got := make([]byte, len(step.send))
		if _, err := io.ReadFull(in, got); err != nil {
			return err
		}
		if step.want != "" && string(got) != step.want {
			return fmt.Errorf("the viewer opened with %q where %q was due", got, step.want)
		}
		if _, err := io.WriteString(server, step.send); err != nil {
			return err
		}
	}
	return nil
}

func read(in *bufio.Reader) ([]byte, error) {
	kind, err := in.Peek(1)
	if err != nil {
		return nil, err
	}
	size, known := headerSize[kind[0]]
	if !known {
		return nil, fmt.Errorf("the viewer sent a message of unknown type %d", kind[0])
	}
	message := make([]byte, size)
	if _, err := io.ReadFull(in, message); err != nil {
		return nil, err
	}
	rest := 0
	switch message[0] {
	case setEncodings:
		rest = 4 * int(binary.BigEndian.Uint16(message[2:]))
	case cutText:
		length := binary.BigEndian.Uint32(message[4:])
		length = min(length, -length) // the extended clipboard negates its lengths
		if length > maxCutText {
			return nil, fmt.Errorf("the viewer's clipboard is over the limit of %d bytes", maxCutText)
		}
		rest = int(length)
	case fence:
		rest = int(message[8])
	case setDesktopSize:
		rest = 16 * int(message[6])
	}
	message = append(message, make([]byte, rest)...)
	_, err = io.ReadFull(in, message[size:])
	return message, err
}

func withhold(message []byte) []byte {
	out := []byte{setEncodings, 0, 0, 0}
	var count uint16
	for rest := message[4:]; len(rest) > 0; rest = rest[4:] {
		if !withheld[binary.BigEndian.Uint32(rest)] {
			out, count = append(out, rest[:4]...), count+1
		}
	}
	binary.BigEndian.PutUint16(out[2:], count)
	return out
}
