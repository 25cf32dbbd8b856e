// Package text reads and edits text files in the encoding they have.
//
// An edit is worked out on the decoded text and then spliced into the original
// bytes, so that every byte it does not mean to change stays as it was.
package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/belay-host/belay/internal/text/plaintext"
	"github.com/belay-host/belay/tool"
)

// detect words what [plaintext.Detect] finds for the file tools.
func detect(data []byte, stated string) (plaintext.Encoding, error) {
	e, err := plaintext.Detect(data, stated)
	switch {
	case errors.Is(err, plaintext.ErrBinary):
		err = tool.Fail("not_text", "The file is not text.")
	case errors.Is(err, plaintext.ErrUnknown):
		err = tool.Fail("unknown_encoding", "The file is not all UTF-8, and its encoding cannot be told. Call again with encoding, such as windows-1252, windows-1251, shift_jis, or utf-8 if it has only stray bytes.")
	}
	return e, err
}

// Decode returns a file's text for a search or a diff, or false if it is not
// text. If its encoding cannot be told, what is not UTF-8 is spelt as in \xe9.
func Decode(data []byte) (string, bool) {
	e, err := plaintext.Detect(data, "")
	if err == nil {
		return strings.TrimPrefix(e.Decode(data), "\ufeff"), true
	}
	var b strings.Builder
	for len(data) > 0 && errors.Is(err, plaintext.ErrUnknown) {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&b, `\x%02x`, data[0])
		} else {
			b.WriteRune(r)
		}
		data = data[size:]
	}
	return b.String(), b.Len() > 0
}

// A page starts at the first line end within slack bytes after a multiple of
// pageBytes, counted in UTF-8, so that any page of such a file is one read.
const (
	pageBytes = 18_000
	slack     = 2_000
	maxHead   = 8 << 20 // the bytes of a file that tell its encoding
)

// Page returns page n of a file, counting from 1, and how many it has. Stated
// is the file's encoding, or "".
func Page(file io.ReaderAt, size int64, n int, stated string) (content string, e plaintext.Encoding, pages int, err error) {
	head, err := io.ReadAll(io.NewSectionReader(file, 0, min(size, maxHead)))
	if size > maxHead {
		head = bytes.TrimRight(head, "\ufffd") // a letter that was cut in two
	}
	if err == nil {
		e, err = detect(head, stated)
	}
	if err != nil {
		return "", e, 0, err
	}
	var window []byte
	if start := int64(max(n, 1)-1) * pageBytes; e == plaintext.UTF8 {
		window, err = io.ReadAll(io.NewSectionReader(file, start, pageBytes+slack))
	} else {
		window, size, err = section(e.NewDecoder().Reader(io.NewSectionReader(file, 0, size)), start)
	}
	pages = int(max(1, (size-slack+pageBytes-1)/pageBytes))
	switch {
	case n < 1 || n > pages:
		return "", e, pages, tool.Fail("no_such_page", "The file has %d pages. Ask for one from 1 to %d.", pages, pages)
	case n < pages && len(window) > pageBytes:
		window = window[:pageBytes+boundary(window[pageBytes:])]
	}
	if n > 1 {
		window = window[boundary(window[:min(len(window), slack)]):]
	}
	return strings.TrimPrefix(strings.ToValidUTF8(string(window), "\ufffd"), "\ufeff"), e, pages, err
}

// section returns a page's worth of r from start, and the size of all of r.
func section(r io.Reader, start int64) (window []byte, size int64, err error) {
	before, skipErr := io.Copy(io.Discard, io.LimitReader(r, start))
	window, err = io.ReadAll(io.LimitReader(r, pageBytes+slack))
	after, restErr := io.Copy(io.Discard, r)
	return window, before + int64(len(window)) + after, errors.Join(skipErr, err, restErr)
}

// boundary returns where in data the next line starts, or else the next character.
func boundary(data []byte) int {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1
	}
	i := 0
	for i < min(len(data), 3) && !utf8.RuneStart(data[i]) {
		i++
	}
	return i
}
