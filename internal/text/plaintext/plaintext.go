// Package plaintext turns bytes into text. It is the one place that asks what a
// file's encoding is, and the answer is a library's (wlynxg/chardet).
package plaintext

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wlynxg/chardet"
	"github.com/wlynxg/chardet/lookup"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/belay-host/belay/tool"
)

// What [Detect] cannot read. The caller says how its user states an encoding.
var (
	ErrBinary  = errors.New("not text")
	ErrUnknown = errors.New("the encoding cannot be told")
)

// Encoding is how a file spells its text.
type Encoding struct {
	encoding.Encoding
	Name string
	// Doubtful is set where nothing spoke against Windows-1252. A few letters in
	// another encoding pass for that too, so the caller says that it guessed.
	Doubtful bool
}

// UTF8 keeps bytes as they are, valid or not.
var UTF8 = Encoding{Encoding: encoding.Nop, Name: "UTF-8"}

const (
	western = "Windows-1252"
	sure    = 0.8     // the library scores Windows-1252 at 0.73 at most, so that is exempt
	even    = 0.5     // from which Windows-1252 fits too
	sample  = 8 << 10 // bytes that the library is shown: it takes 0.4 ms for each KB
)

// spellings are the names that the library or Windows uses, and no registry knows.
var spellings = map[string]string{"cp932": "Shift_JIS", "cp949": "EUC-KR", "cp936": "GBK", "cp950": "Big5", "gb2312": "GB18030", "iso-8859-1": western}

// Named returns the encoding that a person or an agent has stated.
func Named(name string) (Encoding, error) {
	name = strings.TrimSpace(name)
	name = cmp.Or(spellings[strings.ToLower(name)], name)
	e, err := htmlindex.Get(name)
	if canonical, _ := htmlindex.Name(e); err == nil && canonical == "utf-8" {
		return UTF8, nil
	} else if err != nil || e == encoding.Replacement {
		e, _ = lookup.LookupEncoding(name) // nil if there is none
	}
	if e == nil {
		return Encoding{}, tool.Fail("bad_encoding", "No encoding is named %.40q. Use a name such as utf-8, windows-1252, windows-1251, shift_jis, gbk or euc-kr.", name)
	}
	return Encoding{Encoding: e, Name: name}, nil
}

// Detect returns the encoding that is stated or, if that is "", the one that data is in.
func Detect(data []byte, stated string) (Encoding, error) {
	if stated != "" {
		return Named(stated)
	}
	hasZero := bytes.IndexByte(data[:min(len(data), sample)], 0) >= 0
	if !hasZero && utf8.Valid(data) {
		return UTF8, nil
	}
	first := slices.IndexFunc(data, func(b byte) bool { return b == 0 || b >= utf8.RuneSelf })
	data = data[max(0, first-sample/16)&^1:] // ASCII tells nothing
	data = data[:min(len(data), sample)]
	// The library weighs no encoding of two-byte letters until it has seen four.
	guesses := chardet.DetectAll(bytes.Repeat(slices.Concat(data, []byte("\n\n")), 4))
	// It gives all Western prose about 0.5 for Turkish.
	guesses = slices.DeleteFunc(guesses, func(g chardet.Result) bool { return g.Language == "Turkish" && g.Confidence < sure })
	best := append(guesses, chardet.Result{})[0]
	e, err := Named(strings.Replace(best.Charset, "x-mac-cyrillic", "Windows-1251", 1)) // its name for much of that
	e.Doubtful = best.Confidence < sure
	rival := func(g chardet.Result) bool {
		return g.Confidence > even && (g.Charset == western || g.Charset == "ISO-8859-1")
	}
	switch {
	case hasZero && (e.Doubtful || e == UTF8 || !strings.HasPrefix(e.Name, "UTF-")):
		return Encoding{}, ErrBinary
	case err != nil, e == UTF8, best.Encoding == "Johab", e.Name != western && (e.Doubtful || slices.ContainsFunc(guesses, rival)):
		return Encoding{}, ErrUnknown
	case e.Doubtful && bytes.ContainsFunc(data, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }):
		return Encoding{}, ErrUnknown // part of it is UTF-8
	}
	return e, nil
}

// Decode returns data as UTF-8, with its byte order mark if it has one.
func (e Encoding) Decode(data []byte) string {
	decoded, _ := e.NewDecoder().Bytes(data) // decoders replace what they cannot read
	return string(decoded)
}
