package atspi

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"image"
	"net"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"
)

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"A1", "Z9", "AA10", "XFD1048576", "A0", "1A", "A01", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		if cell, ok := ParseAddress(address); ok && Address(cell) != address {
			t.Errorf("%q is read as %v, which is %q", address, cell, Address(cell))
		}
	})
}

func TestAddress(t *testing.T) {
	if cell, ok := ParseAddress("AB12"); !ok || cell != image.Pt(27, 11) {
		t.Errorf("AB12 is %v", cell)
	}
}

// peer plays an app: it accepts the connection, sends first, and answers each
// call with what answer returns. It hangs up on a nil answer.
func peer(t *testing.T, first []*dbus.Message, answer func(path Path, method string) []any) *App {
	ours, theirs := net.Pipe()
	go func() {
		defer theirs.Close()
		in := bufio.NewReader(theirs)
		for _, line := range []string{"REJECTED EXTERNAL\r\n", "OK 0123\r\n", ""} {
			_, _ = in.ReadString('\n')
			_, _ = theirs.Write([]byte(line))
		}
		for {
			call, err := dbus.DecodeMessage(in)
			if err != nil {
				return
			}
			path, _ := call.Headers[dbus.FieldPath].Value().(Path)
			method, _ := call.Headers[dbus.FieldMember].Value().(string)
			body := answer(path, method)
			if body == nil {
				return
			}
			for _, m := range append(first, &dbus.Message{Type: dbus.TypeMethodReply, Body: body, Headers: map[dbus.HeaderField]dbus.Variant{
				dbus.FieldReplySerial: dbus.MakeVariant(call.Serial()), dbus.FieldSignature: dbus.MakeVariant(dbus.SignatureOf(body...)),
			}}) {
				_ = m.EncodeTo(theirs, binary.LittleEndian)
			}
			first = nil
		}
	}()
	conn, err := connect(t.Context(), func(context.Context, string) (net.Conn, error) { return ours, nil }, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return &App{bus: &Bus{conn: conn}, conn: conn, name: ":1.1"}
}

type reference struct {
	App  string
	Path Path
}

func TestEndlessAndMistypedTreeIsBounded(t *testing.T) {
	bare := &dbus.Message{Type: dbus.TypeSignal, Headers: map[dbus.HeaderField]dbus.Variant{ // on which godbus would panic
		dbus.FieldPath: dbus.MakeVariant(Path("/")), dbus.FieldMember: dbus.MakeVariant("NameLost"),
		dbus.FieldInterface: dbus.MakeVariant("org.freedesktop.DBus"), dbus.FieldSender: dbus.MakeVariant("org.freedesktop.DBus"),
	}}
	app := peer(t, []*dbus.Message{bare}, func(path Path, method string) []any {
		switch method {
		case "GetChildren":
			return []any{[]reference{{"", path}, {"", rootPath}, {"", path + "/x"}}}
		case "GetState":
			return []any{[]uint32{uint32(Showing), 0}}
		case "GetAll":
			return []any{map[string]dbus.Variant{"ChildCount": dbus.MakeVariant(int32(3)), "Name": dbus.MakeVariant(7.5)}}
		}
		return []any{true}
	})
	root, err := app.Read(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	count, deepest := 0, root
	for o := range root.All() {
		count, deepest = count+1, o
	}
	if count != MaxDepth+1 || strings.Count(string(deepest.Path), "/x") != MaxDepth {
		t.Errorf("read %d objects, down to %s", count, deepest.Path)
	}
}

func TestAppThatHangsUpIsGone(t *testing.T) {
	app := peer(t, nil, func(Path, string) []any { return nil })
	if _, err := app.Read(t.Context(), nil); !errors.Is(err, ErrGone) {
		t.Errorf("got %v", err)
	}
}
