// Package text reads and edits text files in the encoding they have.
//
// An edit is worked out on the decoded text and then spliced into the original
// bytes, so that every byte it does not mean to change stays as it was.
package text

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/belay-host/belay/tool"
)

// Encoding is how a file spells its text.
type Encoding string

// The encodings.
const (
	UTF8    Encoding = "UTF-8"
	UTF16LE Encoding = "UTF-16LE"
	UTF16BE Encoding = "UTF-16BE"
	Western Encoding = "Windows-1252"
	Binary  Encoding = "binary"
)

// Detect returns the encoding of a file that starts with data, and the length of
// its byte order mark.
func Detect(data []byte) (e Encoding, mark int) {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return UTF16LE, 2
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return UTF16BE, 2
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return UTF8, 3
	case bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0:
		return Binary, 0
	}
	// A stray byte does not stop a file being UTF-8.
	good, bad := 0, 0
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size > 1 {
			good++
		} else if r == utf8.RuneError {
			bad++
		}
		data = data[size:]
	}
	if bad > good {
		return Western, 0
	}
	return UTF8, 0
}

// Decode returns a file's text, or false if it is not text.
func Decode(data []byte) (string, bool) {
	e, mark := Detect(data)
	if e == Binary {
		return "", false
	}
	return e.decode(data[mark:]), true
}

func (e Encoding) wide() bool { return e == UTF16LE || e == UTF16BE }

func (e Encoding) unit(data []byte) uint16 {
	if e == UTF16LE {
		return uint16(data[0]) | uint16(data[1])<<8
	}
	return uint16(data[1]) | uint16(data[0])<<8
}

func (e Encoding) decode(data []byte) string {
	switch {
	case e.wide():
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = e.unit(data[2*i:])
		}
		return string(utf16.Decode(units))
	case e == Western:
		var b strings.Builder
		for _, c := range data {
			b.WriteRune(charmap.Windows1252.DecodeByte(c))
		}
		return b.String()
	}
	return string(data)
}

// width returns how many bytes of the file a decoded part of it took.
func (e Encoding) width(part string) int {
	switch {
	case e.wide():
		n := 0
		for _, r := range part {
			n += 2 * utf16.RuneLen(r)
		}
		return n
	case e == Western:
		return utf8.RuneCountInString(part)
	}
	return len(part)
}

func (e Encoding) encode(out []byte, s string) ([]byte, error) {
	switch {
	case e.wide():
		for _, u := range utf16.Encode([]rune(s)) {
			if e == UTF16BE {
				u = u<<8 | u>>8
			}
			out = append(out, byte(u), byte(u>>8))
		}
	case e == Western:
		for _, r := range s {
			c, ok := charmap.Windows1252.EncodeRune(r)
			if !ok {
				return nil, tool.Fail("cannot_encode", "The file is in %s, which has no %q. Leave it out, or write the whole file anew with file_write.", e, r)
			}
			out = append(out, c)
		}
	default:
		out = append(out, s...)
	}
	return out, nil
}

// A page starts at the first line end within slack bytes after a multiple of
// pageBytes, so that any page of any file is found with one read.
const (
	pageBytes = 18_000
	slack     = 2_000
)

// Page returns page n of a file, counting from 1, and how many it has.
func Page(file io.ReaderAt, size int64, n int) (content string, e Encoding, pages int, err error) {
	read := func(from, length int64) []byte {
		data := make([]byte, max(0, min(length, size-from)))
		got, problem := file.ReadAt(data, from)
		if problem != nil && problem != io.EOF {
			err = problem
		}
		return data[:got]
	}
	e, mark := Detect(read(0, 64<<10))
	pages = int(max(1, (size-slack+pageBytes-1)/pageBytes))
	if e == Binary || err != nil {
		return "", e, pages, err
	}
	if n < 1 || n > pages {
		return "", e, pages, tool.Fail("no_such_page", "The file has %d pages. Ask for one from 1 to %d.", pages, pages)
	}
	from, to := int64(mark), size
	if at := int64(n-1) * pageBytes; n > 1 {
		from = at + e.boundary(read(at, slack))
	}
	if at := int64(n) * pageBytes; n < pages {
		to = at + e.boundary(read(at, slack))
	}
	return strings.ToValidUTF8(e.decode(read(from, to-from)), "\ufffd"), e, pages, err
}

// boundary returns where in data the next line starts, or else the next character.
func (e Encoding) boundary(data []byte) int64 {
	if e.wide() {
		for i := 0; i+1 < len(data); i += 2 {
			if e.unit(data[i:]) == '\n' {
				return int64(i + 2)
			}
		}
		if len(data) > 1 && e.unit(data)&0xfc00 == 0xdc00 {
			return 2
		}
		return 0
	}
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return int64(i + 1)
	}
	i := 0
	for i < min(len(data), 3) && !utf8.RuneStart(data[i]) {
		i++
	}
	return int64(i)
}
